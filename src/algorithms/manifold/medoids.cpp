#include "algorithms/manifold/hierarchy.hpp"
#include "algorithms/neighbors/reduced.hpp"
#include "core/phase.hpp"
#include "kernels/manifold.hpp"

namespace hasten::algorithms {

std::vector<Index> medoids(Backend& backend, const PointSet& points, std::span<const Index> offsets,
                           Doubles weights) {
  const Phase phase(backend.context, "medoids");
  const Measure measure = measure_of(points.metric);
  std::vector<double> sums(points.X.rows());
  backend.manifolds->measure_groups(
      points, offsets, [&](Index row, Index group, std::span<double> distances) {
        distances[row - offsets[group]] = 0;
        double sum = 0;
        for (Index k = 0; k < std::ssize(distances); ++k)
          sum += restored(measure, distances[k]) * weights[offsets[group] + k];
        sums[row] = sum;
      });
  std::vector<Index> found(offsets.size() - 1);
  for (std::size_t group = 0; group < found.size(); ++group) {
    found[group] =
        std::min_element(sums.begin() + offsets[group], sums.begin() + offsets[group + 1]) -
        sums.begin();
  }
  return found;
}

}  // namespace hasten::algorithms
