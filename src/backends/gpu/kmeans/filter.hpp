// The first of two steps to a row's nearest centre: cheap arithmetic and a proven margin, which
// leave either one centre or a shortlist to be settled in the wide type.
#pragma once

#include "backends/gpu/queue.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::gpu {

inline constexpr std::int32_t undecided = -1;

/// In no order. A `count` of zero stands for every centre.
struct alignas(16) Shortlist {
  static constexpr int capacity = 31;

  std::uint16_t count;
  std::uint16_t centers[capacity];
};

class Filter : public Interface {
 public:
  virtual void set_centers(const Matrix& centers) = 0;
  /// For each of `rows`, which start at a multiple of 256: its label, or `undecided` and a
  /// shortlist.
  /// `earlier` has their last labels, which are negative at first, or is null.
  virtual void run(Range rows, const std::int32_t* earlier, std::int32_t* labels,
                   Shortlist* shortlists) = 0;
  /// The time that a row takes, in plain multiplications.
  [[nodiscard]] virtual Index row_cost() const = 0;
};

std::unique_ptr<Filter> make_filter(Queue& queue, const DenseView& X, const ClusteringSetup& setup);

}  // namespace hasten::gpu
