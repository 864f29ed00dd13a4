// Statistics that depend on the order of values. They cover this rank's rows alone.
#pragma once

#include "hasten/context.hpp"
#include "hasten/matrix.hpp"

namespace hasten {

/// A row for each share, from zero to one, of exact quantiles with NumPy's linear interpolation.
/// NaN counts as missing, and a column with no values gets NaN. Throws `NonFiniteInput` on
/// infinity.
Matrix quantiles(const Context& context, const Table& X, Doubles shares);

/// The same for each row of X: the quantiles of the columns of a CSC matrix.
Matrix quantiles_of_rows(const Context& context, const CsrView& X, Doubles shares);

/// The area under the ROC curve up to a rate of false positives, in which tied scores make a slope.
/// `scores` is one column in host memory, and weights are not negative. The result is NaN if either
/// class has no weight. Runs on the CPU, and throws `NonFiniteInput`.
double roc_area(const Context& context, std::span<const bool> is_positive, const DenseView& scores,
                Doubles weights = {}, double false_positive_limit = 1);

}  // namespace hasten
