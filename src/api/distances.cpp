#include "hasten/distances.hpp"

#include "algorithms/distances/pairwise.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {

void pairwise_distances(const Context& context, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out) {
  const Table other = Y.value_or(X);
  require_columns(other, X.columns());
  require(std::max(X.rows(), other.rows()) < Index{1} << 31, "there must be fewer than 2^31 rows");
  require(X.is_sparse() == other.is_sparse(), "X and Y must both be sparse or both be dense");
  require(!X.is_sparse() || metric.kind <= Dissimilarity::squared_euclidean ||
              metric.kind == Dissimilarity::manhattan || metric.kind == Dissimilarity::cosine,
          "sparse tables have Euclidean, Manhattan and cosine distances only");
  require(metric.p > 0 && std::isfinite(metric.p), "p must be positive and finite");
  require_shape(out, X.rows(), other.rows(), "the output");
  Session session(context);
  const Table rows = session.input(X);
  const auto columns = Y ? std::optional(session.input(*Y)) : std::nullopt;
  algorithms::pairwise_distances(session.backend(), rows, columns, metric, session.output(out));
  session.finish();
}

}  // namespace hasten
