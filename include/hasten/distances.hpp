// Whole matrices of distances, by SciPy's and scikit-learn's definitions.
#pragma once

#include <optional>

#include "hasten/context.hpp"
#include "hasten/view.hpp"

namespace hasten {

enum class Dissimilarity : std::uint8_t {
  // These two come from products and norms, as scikit-learn's do. The next ones subtract.
  euclidean,
  squared_euclidean,
  summed_squares,
  manhattan,
  chebyshev,
  minkowski,
  /// Over the columns that neither row has NaN in, scaled up to all; NaN if there are none.
  nan_euclidean,
  cosine,       ///< A row of zeros is at a distance of one from every other.
  correlation,  ///< NaN for a constant row.
  canberra,
  bray_curtis,
  hamming,
  // For tables of zeros and ones.
  dice,
  jaccard,
  rogers_tanimoto,
  russell_rao,
  sokal_sneath,
  yule
};

struct PairMetric {
  Dissimilarity kind = Dissimilarity::euclidean;
  double p = 2;  ///< Minkowski's power: positive and finite.
};

/// out(i, j) is the distance from row i of X to row j of Y. With no Y it is X, and the result is
/// symmetric, with zeros on its diagonal. Sparse tables serve for the first two kinds and
/// `cosine`, and for `manhattan` if both are. Sums are in float64, but for cosines of float32
/// tables into a float32 `out`. Throws `NonFiniteInput`, also for values whose sums could overflow.
void pairwise_distances(const Context& context, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out);

}  // namespace hasten
