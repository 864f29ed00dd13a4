#include "hasten/order.hpp"

#include "algorithms/order/order.hpp"
#include "api/checks.hpp"
#include "api/front.hpp"
#include "api/session.hpp"
#include "core/sparse.hpp"

namespace hasten {
namespace {

Table checked_input(Session& session, const Table& X, Doubles shares) {
  require(std::ranges::all_of(shares, [](double share) { return share >= 0 && share <= 1; }),
          "each quantile must be from 0 to 1");
  const Table input = session.input(X);
  require_finite(session.backend().statistics->all_finite(input, true));
  return input;
}

}  // namespace

Matrix quantiles(const Context& context, const Table& X, Doubles shares) {
  Session session(context);
  const Table input = checked_input(session, X, shares);
  OrderKernels& kernels = *session.backend().order;
  return algorithms::interpolate(
      X.is_sparse() ? kernels.select_in_rows(Transposed(context, X.sparse()).view(), shares)
                    : kernels.select(input.dense(), shares),
      shares);
}

Matrix quantiles_of_rows(const Context& context, const CsrView& X, Doubles shares) {
  Session session(context);
  const Table input = checked_input(session, X, shares);
  return algorithms::interpolate(session.backend().order->select_in_rows(input.sparse(), shares),
                                 shares);
}

double pairwise_sum(const Context& context, Doubles values, Doubles weights) {
  require_size_or_empty(weights, std::ssize(values), "the weights");
  return algorithms::pairwise_sum(context, values, weights);
}

double roc_area(const Context& context, std::span<const bool> is_positive, const DenseView& scores,
                Doubles weights, double false_positive_limit) {
  require_parameter(scores, std::ssize(is_positive), 1, "the scores");
  require_weights(weights, scores.rows);
  require(std::ranges::all_of(weights, [](double weight) { return weight >= 0; }),
          "the weights must not be negative");
  require(false_positive_limit > 0 && false_positive_limit <= 1,
          "the limit on false positives must be above zero and at most one");
  Context on_host = context;
  on_host.device = {};
  require_finite(open_backend(on_host).statistics->all_finite(scores, false));
  return algorithms::roc_area(context, is_positive, scores, weights, false_positive_limit);
}

}  // namespace hasten
