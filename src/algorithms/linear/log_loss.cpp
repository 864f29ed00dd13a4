#include "algorithms/linear/log_loss.hpp"

#include "collective/collective.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {

LogLoss::LogLoss(Backend& backend, Blocks blocks, const LogisticParameters& parameters,
                 const LogisticSetup& setup)
    : LogLoss(backend, blocks, parameters, [&backend, setup](const Block& block) {
        return backend.linear->logistic_rows(block, setup);
      }) {}

LogLoss::LogLoss(Backend& backend, Blocks blocks, const LogisticParameters& parameters,
                 OpenRows open)
    : backend_(backend),
      blocks_(blocks),
      parameters_(parameters),
      open_(std::move(open)),
      weight_(algorithms::total_weight(backend.context, blocks)),
      rows_(blocks.size()) {}

LogisticRows& LogLoss::open(Index number, const Block& block) {
  const bool is_fetched = bool(blocks_[number].fetch);
  std::unique_ptr<LogisticRows>& rows = is_fetched ? fetched_ : rows_[number];
  if (is_fetched) rows.reset();
  if (!rows) rows = open_(block);
  return *rows;
}

LogisticRows& LogLoss::rows(Index number, const Block& block) {
  LogisticRows& rows = open(number, block);
  if (blocks_[number].fetch) rows.evaluate(evaluated_);
  return rows;
}

double LogLoss::share(Index column) const {
  if (column < columns()) return 1;
  return parameters_.intercept_scaling > 0 ? 1 / parameters_.intercept_scaling : 0;
}

void LogLoss::finish(Matrix& sums, const Matrix& point) const {
  sum_over_ranks(backend_.context, sums.values());
  scale(sums.values(), 1 / weight_);
  const Index last = columns();
  for (Index k = 0; k < sums.rows(); ++k) {
    backend_.factors->add_scaled(sums.row(k), point.row(k).first(last), l2(0));
    sums(k, last) = fits_intercept() ? sums(k, last) + l2(last) * point(k, last) : 0;
  }
}

Iterate LogLoss::evaluate(Matrix parameters) {
  if (is_streamed(blocks_)) evaluated_ = parameters;
  const auto sums_of = [&](Index b) { return open(b, loaded(blocks_[b])).evaluate(parameters); };
  LossSums total = sums_of(0);
  for (Index b = 1; b < std::ssize(blocks_); ++b) {
    const LossSums part = sums_of(b);
    total.loss += part.loss;
    add_scaled(total.gradient.values(), part.gradient.values());
  }
  finish(total.gradient, parameters);
  double value = sum_over_ranks(backend_.context, total.loss) / weight_;
  const Index last = columns();
  for (Index k = 0; k < parameters.rows(); ++k) {
    const Doubles w = parameters.row(k).first(last);
    value += l2(0) * backend_.factors->dot(w, w) / 2;
    value += l2(last) * parameters(k, last) * parameters(k, last) / 2;
  }
  return {std::move(parameters), value, std::move(total.gradient)};
}

void LogLoss::add_penalty(Iterate& point, double sign) const {
  for (Index k = 0; k < point.parameters.rows(); ++k) {
    for (Index j = 0; j <= columns(); ++j) {
      const double slope = sign * l2(j) * point.parameters(k, j);
      point.gradient(k, j) += slope;
      point.value += slope * point.parameters(k, j) / 2;
    }
  }
}

Matrix LogLoss::hessian_product(const Matrix& direction) {
  const auto product_of = [&](Index b) {
    return rows(b, loaded(blocks_[b])).hessian_product(direction);
  };
  Matrix total = product_of(0);
  for (Index b = 1; b < std::ssize(blocks_); ++b)
    add_scaled(total.values(), product_of(b).values());
  finish(total, direction);
  return total;
}

}  // namespace hasten::algorithms
