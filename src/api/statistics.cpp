#include "hasten/statistics.hpp"

#include "algorithms/statistics/covariance.hpp"
#include "algorithms/statistics/moments.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {

Summary summarize(const Context& context, Blocks blocks) {
  Session session(context);
  const auto placed = session.input(blocks, nullptr);
  return algorithms::summary_of(context, algorithms::column_moments(session.backend(), placed));
}

Summary summarize_rows(const Context& context, const CsrView& X, Doubles weights) {
  require_weights(weights, X.columns);
  Session session(context);
  const CsrView input = session.input(X).sparse();
  return algorithms::summary_of(context, session.backend().statistics->row_moments(input, weights));
}

void merge_moments(Summary& summary, Doubles earlier_count, Doubles earlier_mean,
                   Doubles earlier_variance) {
  const Index columns = std::ssize(summary.count);
  require_size(summary.mean, columns, "the mean");
  require_size(summary.variance, columns, "the variance");
  require_size(earlier_count, columns, "the earlier count");
  require_size(earlier_mean, columns, "the earlier mean");
  require_size(earlier_variance, columns, "the earlier variance");
  const auto moments_of = [](double count, double mean, double variance) {
    return count == 0 ? Moments{}
                      : Moments{.weight = count, .origin = mean, .squares = variance * count};
  };
  for (Index j = 0; j < columns; ++j) {
    Moments column = moments_of(earlier_count[j], earlier_mean[j], earlier_variance[j]);
    column.merge(moments_of(summary.count[j], summary.mean[j], summary.variance[j]));
    if (column.weight == 0) continue;
    summary.count[j] = column.weight;
    summary.mean[j] = column.mean();
    summary.variance[j] = column.squares / column.weight;
  }
}

void check_finite(const Context& context, const Table& X, bool allow_nan) {
  Session session(context);
  require_finite(session.backend().statistics->all_finite(session.input(X), allow_nan));
}

Covariance covariance(const Context& context, Blocks blocks, Doubles center, double ddof) {
  require_size_or_empty(center, first_of(blocks).X.columns(), "the centre");
  Session session(context);
  const auto placed = session.input(blocks, require_no_weights);
  require(algorithms::total_rows(context, placed) > 0, "X has no rows");
  return algorithms::covariance(session.backend(), placed, center, ddof);
}

Matrix correlation(const Matrix& covariance) {
  require_shape(covariance.view(), covariance.rows(), covariance.rows(), "the covariance matrix");
  return algorithms::correlation(covariance);
}

Matrix pseudo_inverse(const Context& context, Matrix symmetric, double cutoff) {
  require(symmetric.rows() > 0, "the matrix is empty");
  require_shape(symmetric.view(), symmetric.rows(), symmetric.rows(), "the matrix");
  require_finite(all_finite(symmetric.values()));
  Session session(context);
  return algorithms::pseudo_inverse(session.backend(), std::move(symmetric), cutoff);
}

void squared_mahalanobis(const Context& context, const DenseView& X, Doubles center,
                         const DenseView& precision, const MutableDenseView& out) {
  require_size_or_empty(center, X.columns, "the centre");
  require_parameter(precision, X.columns, X.columns, "the precision matrix");
  require_shape(out, X.rows, 1, "the output");
  Session session(context);
  const DenseView input = session.input(X).dense();
  require_finite(
      session.backend().products->quadratic_form(input, center, precision, session.output(out)));
  session.finish();
}

}  // namespace hasten
