#include "algorithms/linear/newton_system.hpp"

#include <cmath>

#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// Whether the scatter costs no more than the products that it saves.
bool suits_scatter(const Context& context, Blocks blocks) {
  const Table& X = blocks.front().X;
  const double limit = X.is_sparse() ? 128 : std::clamp(total_rows(context, blocks), 128.0, 1024.0);
  return static_cast<double>(X.columns()) <= limit;
}

}  // namespace

NewtonSystem::NewtonSystem(LogLoss& loss, double damping) : loss_(loss) {
  Backend& backend = loss.backend();
  const Blocks blocks = loss.blocks();
  const bool has_gram_kernel = !blocks.front().X.is_sparse() || backend.context.device.is_host();
  if (has_gram_kernel && suits_scatter(backend.context, blocks)) {
    const bool keeps_all = !is_streamed(blocks);
    std::vector<std::vector<double>> curvatures(keeps_all ? blocks.size() : 1);
    std::vector<Block> curved = derived(blocks, loss.columns(), [&](Index b, const Block& block) {
      return Block{block.X, curvatures[keeps_all ? b : 0] = loss.rows(b, block).curvatures()};
    });
    if (keeps_all) std::ranges::transform(curved, curved.begin(), loaded);
    Scatter found = scatter(backend, curved, DType::float64);
    weight_ = found.rows;
    means_ = std::move(found.mean);
    scatter_ = std::move(found.matrix);
    for (Index j = 0; j < loss.columns(); ++j) diagonal_.push_back(scatter_(j, j));
  } else {
    for (const Moments& column : merged_moments(backend.context, std::ssize(blocks), [&](Index b) {
           return loss.rows(b, loaded(blocks[b])).curved_moments();
         })) {
      weight_ = std::max(weight_, column.weight);
      means_.push_back(column.mean());
      diagonal_.push_back(std::max(column.squares, 0.0));
    }
  }
  weight_ /= loss.total_weight();
  scale(scatter_.values(), 1 / loss.total_weight());
  for (Index j = 0; j < loss.columns(); ++j) {
    const double spread = diagonal_[j] / loss.total_weight();
    const double level = weight_ * means_[j] * means_[j];
    // A constant column has no spread, and its gradient is rounding in proportion to its level.
    const double size = spread > 1e-24 * level ? spread : level > 0 ? 1e6 * level : 1;
    added_.push_back(damping * size);
    diagonal_[j] = spread + loss.l2(j) + added_.back();
  }
}

NewtonSystem::Inverse NewtonSystem::inverse_for(Doubles free) const {
  const Index last = loss_.columns();
  Inverse inverse;
  for (Index j = 0; j < last; ++j) {
    if (free[j] != 0) inverse.members.push_back(j);
  }
  const auto& members = inverse.members;
  if (scatter_.rows() > 0) {
    Matrix part(std::ssize(members), std::ssize(members));
    for (Index a = 0; a < part.rows(); ++a) {
      for (Index b = 0; b < a; ++b) part(a, b) = scatter_(members[a], members[b]);
      part(a, a) = diagonal_[members[a]] * (1 + 1e-12);
    }
    Cholesky factor(loss_.backend().context, std::move(part));
    if (factor.exists()) inverse.factor = std::move(factor);
  }
  for (const Index j : members) inverse.solved_means.push_back(means_[j]);
  solve_centred(inverse, inverse.solved_means);
  inverse.intercept_curvature = free[last] != 0 ? weight_ + loss_.l2(last) : 0;
  const double left =
      free[last] != 0 ? weight_ * loss_.l2(last) / inverse.intercept_curvature : weight_;
  double along = 0;
  for (std::size_t a = 0; a < members.size(); ++a)
    along += means_[members[a]] * inverse.solved_means[a];
  inverse.mean_curvature = left / (1 + left * along);
  return inverse;
}

void NewtonSystem::solve_centred(const Inverse& inverse, std::span<double> values) const {
  if (inverse.factor) return inverse.factor->solve(values);
  for (std::size_t a = 0; a < values.size(); ++a) values[a] /= diagonal_[inverse.members[a]];
}

// The intercept is eliminated, and Sherman and Morrison's formula takes what it leaves of the
// means.
void NewtonSystem::precondition(const Inverse& inverse, std::span<double> values) const {
  const auto& members = inverse.members;
  const double intercept =
      inverse.intercept_curvature > 0 ? values.back() / inverse.intercept_curvature : 0;
  std::vector<double> part(members.size());
  for (std::size_t a = 0; a < members.size(); ++a)
    part[a] = values[members[a]] - weight_ * intercept * means_[members[a]];
  const double along = dot(part, inverse.solved_means);
  solve_centred(inverse, part);
  add_scaled(part, inverse.solved_means, -inverse.mean_curvature * along);
  for (std::size_t a = 0; a < members.size(); ++a) values[members[a]] = part[a];
  if (inverse.intercept_curvature > 0)
    values.back() = intercept - weight_ / inverse.intercept_curvature * dot(means_, values);
}

Matrix NewtonSystem::times(const Matrix& direction, const Matrix& free) {
  Matrix image = loss_.hessian_product(direction);
  for (Index k = 0; k < image.rows(); ++k) {
    for (Index j = 0; j < loss_.columns(); ++j) image(k, j) += added_[j] * direction(k, j);
    for (Index j = 0; j < image.columns(); ++j) image(k, j) *= free(k, j);
  }
  return image;
}

Matrix NewtonSystem::solve(const Matrix& gradient, const Matrix& free, double accuracy) {
  const Index scores = gradient.rows();
  std::vector<Inverse> inverses;
  std::vector<std::size_t> chosen(scores);
  for (Index k = 0; k < scores; ++k) {
    if (k == 0 || !std::ranges::equal(free.row(k), free.row(k - 1)))
      inverses.push_back(inverse_for(free.row(k)));
    chosen[k] = inverses.size() - 1;
  }
  const auto preconditioned = [&](Matrix values) {
    for (Index k = 0; k < scores; ++k) precondition(inverses[chosen[k]], values.row(k));
    return values;
  };
  Matrix residual = gradient;
  for (Index i = 0; i < std::ssize(free.values()); ++i) residual.data()[i] *= -free.data()[i];
  Matrix direction = preconditioned(residual);
  if (scores == 1 && inverses[0].factor) return direction;

  Matrix step(scores, gradient.columns());
  double size = dot(residual.values(), direction.values());
  const double enough = accuracy * accuracy * size;
  // Where a step is cheap, there are enough for classes whose curvatures differ widely.
  const double cost = total_rows(loss_.backend().context, loss_.blocks()) *
                      static_cast<double>(step.values().size());
  const auto most_steps = static_cast<Index>(std::clamp(1e9 / cost, 250.0, 5000.0));
  for (Index count = 0; count < most_steps && size > enough; ++count) {
    checkpoint(loss_.backend().context);
    const Matrix image = times(direction, free);
    const double curvature = dot(direction.values(), image.values());
    // Less than this is rounding along a direction in which the objective is flat.
    if (!(curvature > 1e-13 * size)) return count > 0 ? step : direction;
    add_scaled(step.values(), direction.values(), size / curvature);
    add_scaled(residual.values(), image.values(), -size / curvature);
    const Matrix solved = preconditioned(residual);
    const double before = std::exchange(size, dot(residual.values(), solved.values()));
    scale(direction.values(), size / before);
    add_scaled(direction.values(), solved.values());
  }
  return step;
}

}  // namespace hasten::algorithms
