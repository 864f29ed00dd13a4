#include "backends/gpu/tuned.hpp"

namespace hasten::gpu {

Index tuned_gram(Queue& /*queue*/, GramJob<float, double> /*job*/) { return 0; }
Index tuned_gram(Queue& /*queue*/, GramJob<double, double> /*job*/) { return 0; }

std::unique_ptr<Filter> tuned_filter(Queue& /*queue*/, const DenseView& /*X*/,
                                     const ClusteringSetup& /*setup*/) {
  return nullptr;
}

TunedPanel tuned_panel(Queue& /*queue*/, const PanelView<float>& /*panel*/) { return {}; }
void tuned_sieve(Queue& /*queue*/, const SieveJob& /*job*/, std::span<const TilePair> /*pairs*/,
                 const OpenList& /*open*/) {}

}  // namespace hasten::gpu
