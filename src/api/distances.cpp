#include "hasten/distances.hpp"

#include "algorithms/distances/pairwise.hpp"
#include "api/checks.hpp"
#include "api/front.hpp"
#include "api/session.hpp"

namespace hasten {

void pairwise_distances(const Context& context, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out) {
  const Table other = Y.value_or(X);
  require_columns(other, X.columns());
  require(std::max(X.rows(), other.rows()) < Index{1} << 31, "there must be fewer than 2^31 rows");
  const bool multiplies =
      metric.kind <= Dissimilarity::squared_euclidean || metric.kind == Dissimilarity::cosine;
  require(multiplies || X.is_sparse() == other.is_sparse(),
          "for this metric, X and Y must both be sparse or both be dense");
  require(multiplies || !X.is_sparse() || metric.kind == Dissimilarity::manhattan,
          "sparse tables have Euclidean, Manhattan and cosine distances only");
  require(metric.p > 0 && std::isfinite(metric.p), "p must be positive and finite");
  require_shape(out, X.rows(), other.rows(), "the output");
  Session session(context);
  const Table rows = session.input(X);
  const auto columns = Y ? std::optional(session.input(*Y)) : std::nullopt;
  algorithms::pairwise_distances(session.backend(), rows, columns, metric, session.output(out));
  session.finish();
}

void squares_to_rows(const Context& context, const Table& X, const DenseView& Y,
                     std::span<const std::int32_t> rows, std::span<double> squares) {
  require_parameter(Y, Y.rows, X.columns(), "Y");
  require(X.is_sparse() || X.dense().device.is_host(), "X must be in host memory");
  require(std::ssize(rows) == X.rows() && squares.size() == rows.size(),
          "each row of X needs a row of Y, and room for its distance");
  require(std::ranges::all_of(rows, [&](Index row) { return row >= 0 && row < Y.rows; }),
          "a row number is out of range");
  algorithms::squares_to_rows(context, X, Matrix(Y), rows, squares);
}

}  // namespace hasten
