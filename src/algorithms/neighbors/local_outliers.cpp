#include "algorithms/neighbors/local_outliers.hpp"

#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "hasten/errors.hpp"
#include "hasten/matrix.hpp"

namespace hasten::algorithms {

LocalOutliers local_outliers(const Context& context, std::span<const Index> rows,
                             const DenseView& distances, const DenseView& radii,
                             const DenseView& densities) {
  const Index queries = distances.rows;
  const Index count = distances.columns;
  const Chunks runs = chunks_by_cost(queries, 8 * count);
  LocalOutliers found{std::vector<double>(queries), std::vector<double>(queries)};
  // The radii are often the last column of a table, which takes a cache line for each.
  const Matrix packed = queries * count > 2 * radii.rows ? Matrix(radii) : Matrix();
  const DenseView radius_of = packed.rows() > 0 ? packed.view() : radii;
  parallel_for(context, runs, [&](Range run, int) {
    for (Index query = run.first; query < run.end(); ++query) {
      double sum = 0;
      for (Index k = 0; k < count; ++k) {
        const Index row = rows[query * count + k];
        if (row < 0 || row >= radii.rows) throw InvalidInput("a neighbour's row is out of range");
        sum += std::max(value_at(distances, query, k), value_at(radius_of, row, 0));
      }
      // scikit-learn's guard against rows with more duplicates than neighbours.
      found.densities[query] = 1 / (sum / static_cast<double>(count) + 1e-10);
    }
  });
  const DenseView density_of =
      densities.rows > 0 ? densities : as_row(found.densities).transposed();
  parallel_for(context, runs, [&](Range run, int) {
    for (Index query = run.first; query < run.end(); ++query) {
      double sum = 0;
      for (const Index row : rows.subspan(query * count, count))
        sum += value_at(density_of, row, 0);
      found.factors[query] = sum / static_cast<double>(count) / found.densities[query];
    }
  });
  return found;
}

}  // namespace hasten::algorithms
