// Statistics of columns, summed in float64, over the blocks of all ranks.
#pragma once

#include <vector>

#include "hasten/blocks.hpp"
#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

/// One value per column. NaN counts as missing; a column with no values has NaN statistics.
struct Summary {
  std::vector<double> count;  ///< The total weight of the values present.
  std::vector<double> minimum;
  std::vector<double> maximum;
  std::vector<double> sum;
  std::vector<double> mean;
  std::vector<double> variance;  ///< Divided by `count`.
};

/// Extremes ignore the weights. Throws `NonFiniteInput` on infinity.
Summary summarize(const Context& context, Blocks blocks);

/// The same for each row of X, with one weight per column: the column statistics of a CSC matrix.
/// It covers this rank alone.
Summary summarize_rows(const Context& context, const CsrView& X, Doubles weights = {});

/// Updates `count`, `mean` and `variance` of `summary` to cover the rows behind `earlier` too.
void merge_moments(Summary& summary, Doubles earlier_count, Doubles earlier_mean,
                   Doubles earlier_variance);

/// Throws `NonFiniteInput` on infinity, and on NaN unless it is allowed.
void check_finite(const Context& context, const Table& X, bool allow_nan = false);

struct Covariance {
  std::vector<double> mean;
  Matrix covariance;
};

/// Sums in float64, and divides by the row count less `ddof`. A given `center` replaces the mean.
Covariance covariance(const Context& context, Blocks blocks, Doubles center = {}, double ddof = 0);

/// The correlations that a covariance matrix implies; NaN for a constant column.
Matrix correlation(const Matrix& covariance);

/// The pseudo-inverse of a symmetric matrix. Eigenvalues up to `cutoff` times the largest are zero.
Matrix pseudo_inverse(const Context& context, Matrix symmetric, double cutoff);

/// out[i] = (X[i] - center) precision (X[i] - center)ᵀ, computed in float64. `out` has one column.
void squared_mahalanobis(const Context& context, const DenseView& X, Doubles center,
                         const DenseView& precision, const MutableDenseView& out);

}  // namespace hasten
