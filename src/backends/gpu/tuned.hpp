// Specialisations for one vendor's hardware. Each may decline, and the portable kernel then runs.
#pragma once

#include "backends/gpu/gram.hpp"
#include "backends/gpu/kmeans/filter.hpp"
#include "backends/gpu/neighbors/sieve.hpp"

namespace hasten::gpu {

/// Returns how many of the first rows it took.
Index tuned_gram(Queue& queue, GramJob<float, double> job);
Index tuned_gram(Queue& queue, GramJob<double, double> job);

std::unique_ptr<Filter> tuned_filter(Queue& queue, const DenseView& X,
                                     const ClusteringSetup& setup);

/// For the Euclidean bound. Whether it declines depends on the device and the depth alone.
TunedPanel tuned_panel(Queue& queue, const PanelView<float>& panel);
/// For panels that `tuned_panel` took. The pairs are in device memory, and the list's gap is 4.
void tuned_sieve(Queue& queue, const SieveJob& job, std::span<const TilePair> pairs,
                 const OpenList& open);

}  // namespace hasten::gpu
