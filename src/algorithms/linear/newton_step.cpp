#include "algorithms/linear/newton_step.hpp"

#include <cmath>

#include "algorithms/linear/newton_system.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {
namespace {

/// Ones for the parameters that may move. More coefficients than rows would make the Hessian
/// singular, so those at zero set out a few at a time, the steepest first.
Matrix free_parameters(const LogLoss& loss, const Matrix& point, const Matrix& slopes) {
  const auto rows = static_cast<Index>(total_rows(loss.backend().context, loss.blocks()));
  Matrix free(slopes.rows(), slopes.columns());
  for (Index k = 0; k < free.rows(); ++k) {
    std::vector<Index> drawn;
    for (Index j = 0; j < loss.columns(); ++j) {
      if (loss.l1(j) == 0 || point(k, j) != 0)
        free(k, j) = 1;
      else if (slopes(k, j) != 0)
        drawn.push_back(j);
    }
    const Index count = std::min<Index>(std::ssize(drawn), std::max<Index>(rows / 2, 16));
    std::ranges::nth_element(drawn, drawn.begin() + count, {},
                             [&](Index j) { return std::pair(-std::abs(slopes(k, j)), j); });
    for (const Index j : std::span(drawn).first(count)) free(k, j) = 1;
    const Index last = loss.columns();
    const bool stays = loss.l1(last) > 0 && point(k, last) == 0 && slopes(k, last) == 0;
    free(k, last) = loss.fits_intercept() && !stays ? 1 : 0;
  }
  return free;
}

/// A coefficient at zero whose step would go uphill is held there, and the rest solved again.
Matrix step_within(LogLoss& loss, const Matrix& point, const Matrix& slopes, Matrix free,
                   double damping, double accuracy) {
  NewtonSystem system(loss, damping);
  for (int round = 0;; ++round) {
    Matrix step = system.solve(slopes, free, accuracy);
    double held = 0;
    for (Index k = 0; k < free.rows(); ++k) {
      for (Index j = 0; j < free.columns(); ++j) {
        if (point(k, j) != 0 || !(step(k, j) * slopes(k, j) > 0) || loss.l1(j) == 0) continue;
        held += step(k, j) * step(k, j);
        free(k, j) = step(k, j) = 0;
      }
    }
    if (round == 8 || held <= 1e-3 * dot(step.values(), step.values())) return step;
  }
}

/// The given columns, and the intercepts.
Matrix part_of(const Matrix& all, std::span<const Index> members) {
  Matrix part(all.rows(), std::ssize(members) + 1);
  for (Index k = 0; k < all.rows(); ++k) {
    for (Index a = 0; a < std::ssize(members); ++a) part(k, a) = all(k, members[a]);
    part.row(k).back() = all.row(k).back();
  }
  return part;
}

}  // namespace

Matrix newton_step(LogLoss& loss, const Matrix& point, const Matrix& slopes, double damping,
                   double accuracy) {
  Backend& backend = loss.backend();
  const Block& block = *loss.blocks().data();
  Matrix free = free_parameters(loss, point, slopes);
  std::vector<Index> members;
  for (Index j = 0; j < loss.columns(); ++j) {
    Index k = 0;
    while (k < free.rows() && free(k, j) == 0) ++k;
    if (k < free.rows()) members.push_back(j);
  }
  if (block.X.is_sparse() || !is_whole(backend.context, loss.blocks()) || members.empty() ||
      8 * std::ssize(members) > loss.columns())
    return step_within(loss, point, slopes, std::move(free), damping, accuracy);

  // The other coefficients are zero and stay so, and a copy of these few columns is the same
  // problem.
  const Workspace columns(backend, std::ssize(members), block.X.rows(), block.X.dtype());
  backend.memory->gather_rows(block.X.dense().transposed(), members, columns.view());
  const Block narrow{columns.view().transposed(), block.weights, block.targets};
  LogLoss smaller = loss.on(narrow);
  const Iterate start = smaller.evaluate(part_of(point, members));
  const Matrix part = step_within(smaller, start.parameters, part_of(slopes, members),
                                  part_of(free, members), damping, accuracy);
  Matrix step(slopes.rows(), slopes.columns());
  for (Index k = 0; k < step.rows(); ++k) {
    for (Index a = 0; a < std::ssize(members); ++a) step(k, members[a]) = part(k, a);
    step.row(k).back() = part.row(k).back();
  }
  return step;
}

}  // namespace hasten::algorithms
