#include "algorithms/linear/margin_system.hpp"

#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {

MarginSystem::MarginSystem(Backend& backend, const Table& X, double bias)
    : backend_(backend), X_(X), bias_(bias), has_gram_(suits_gram(X)), copy_(backend) {}

bool MarginSystem::suits_gram(const Table& X) {
  const Index size = X.columns();
  if (size <= 128) return true;
  if (!X.is_sparse()) return size <= 1024 && X.rows() >= (size <= 512 ? size : 2 * size);
  return size <= 512 && size * size <= 4 * X.sparse().stored() && values_per_row(X) <= 128;
}

void MarginSystem::begin(Doubles costs) {
  costs_ = costs;
  is_curved_.assign(costs.size(), 0);
  if (has_gram_) gram_ = Matrix(X_.columns() + 1, X_.columns() + 1);
  if (has_gram_ || !diagonal_.empty()) return;
  for (const Moments& column : backend_.statistics->moments(X_, {}))
    diagonal_.push_back(column.squares_about(0) / column.weight);
  diagonal_.push_back(bias_ * bias_);
}

void MarginSystem::add_rows(std::span<const Index> rows, double sign) {
  const Index last = X_.columns();
  const ChosenRows chosen(backend_, {X_}, costs_, rows);
  for (const Block& block : pass_over(chosen.blocks())) {
    const Gram part = backend_.products->gram(block.X, {}, DType::float64, {{}, block.weights});
    for (Index j = 0; j < last; ++j) add_scaled(gram_.row(j), part.products.row(j), sign);
    add_scaled(gram_.row(last), part.sums, sign * bias_);
    gram_(last, last) += sign * bias_ * bias_ * sum(block.weights);
  }
}

void MarginSystem::set_curved(const std::vector<char>& is_curved) {
  std::vector<Index> come;
  std::vector<Index> gone;
  curved_.clear();
  for (Index i = 0; i < X_.rows(); ++i) {
    if (is_curved[i] != 0) curved_.push_back(i);
    if (is_curved[i] != is_curved_[i]) (is_curved[i] != 0 ? come : gone).push_back(i);
  }
  is_curved_ = is_curved;
  if (!has_gram_) return;
  const bool is_whole = std::ssize(curved_) == X_.rows();
  if (is_whole && std::ranges::equal(costs_, whole_costs_)) {
    gram_ = whole_gram_;
  } else if (come.size() + gone.size() < curved_.size()) {
    add_rows(come, 1);
    add_rows(gone, -1);
  } else {
    std::ranges::fill(gram_.values(), 0);
    add_rows(curved_, 1);
    if (!is_whole) return;
    whole_costs_.assign(costs_.begin(), costs_.end());
    whole_gram_ = gram_;
  }
}

std::vector<double> MarginSystem::step_by_factor(Doubles gradient, double steepness) const {
  if (!std::isfinite(steepness * trace(gram_))) throw NonFiniteInput();
  std::vector<double> step(gradient.begin(), gradient.end());
  scale(step, -1);
  // Beside huge columns that depend on each other, the identity is lost to rounding.
  for (int round = 0; round < 8; ++round) {
    const double damping = round == 0 ? 0 : std::pow(100.0, round - 7);
    Matrix matrix = gram_;
    scale(matrix.values(), steepness);
    for (Index j = 0; j < matrix.rows(); ++j)
      matrix(j, j) = std::abs(matrix(j, j)) * (1 + damping) + 1;
    const Cholesky factor(backend_.context, std::move(matrix));
    if (!factor.exists()) continue;
    factor.solve(step);
    break;
  }
  return step;
}

std::vector<double> MarginSystem::step_by_products(Doubles gradient, double steepness,
                                                   double accuracy) {
  constexpr Index most_steps = 500;
  // The whole diagonal would spread the many eigenvalues that are one (Hsia, Chiang and Lin, 2018).
  constexpr double diagonal_share = 0.01;
  FactorKernels& kernels = *backend_.factors;
  const Table rows = copy_.take(X_, curved_);
  std::vector<double> weights = values_at(costs_, curved_);
  scale(weights, steepness);
  std::vector<double> inverses = diagonal_;
  const double weight = diagonal_share * sum(weights);
  for (double& value : inverses) value = 1 / (1 + weight * value);

  std::vector<double> step(gradient.size());
  std::vector<double> direction(gradient.size());
  std::vector<double> solved(gradient.size());
  std::vector<double> residual(gradient.begin(), gradient.end());
  double enough = 0;
  double size = 0;
  for (Index count = 0; count < most_steps; ++count) {
    checkpoint(backend_.context);
    std::ranges::transform(residual, inverses, solved.begin(), std::multiplies());
    const double before = std::exchange(size, kernels.dot(residual, solved));
    if (count == 0) enough = accuracy * accuracy * size;
    if (!(size > enough)) break;
    kernels.add_scaled(solved, direction, count == 0 ? 0 : size / before);
    direction.swap(solved);
    std::vector<double> image = biased_gram_times(backend_, rows, bias_, weights, direction);
    kernels.add_scaled(image, direction, 1);
    const double length = size / kernels.dot(direction, image);
    kernels.add_scaled(step, direction, -length);
    kernels.add_scaled(residual, image, -length);
  }
  return step;
}

std::vector<double> MarginSystem::step(Doubles gradient, double steepness, double accuracy) {
  return has_gram_ ? step_by_factor(gradient, steepness)
                   : step_by_products(gradient, steepness, accuracy);
}

}  // namespace hasten::algorithms
