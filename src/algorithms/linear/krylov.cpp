#include "algorithms/linear/krylov.hpp"

#include <cmath>

#include "algorithms/statistics/underflow.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

/// The Golub-Kahan bidiagonalisation: βu = Av - αu, and αv = Aᵀu - βv.
struct Bidiagonal {
  const Design& design;
  Matrix u;
  Matrix v;
  double alpha = 0;
  double beta = 0;

  void finish_step() {
    beta = std::sqrt(design.row_dot(u.values(), u.values()));
    if (!(beta > 0)) return;
    scale(u.values(), 1 / beta);
    const Matrix before = std::exchange(v, design.transposed_times(u));
    add_scaled(v.values(), before.values(), -beta);
    alpha = std::sqrt(dot(v.values(), v.values()));
    if (alpha > 0) scale(v.values(), 1 / alpha);
  }

  void advance() {
    const Matrix before = std::exchange(u, design.times(v.view()));
    add_scaled(u.values(), before.values(), -alpha);
    finish_step();
  }
};

/// The paper's running estimate of |x|, from a second sequence of rotations.
struct SolutionNorm {
  double cosine = -1;
  double sine = 0;
  double last = 0;
  double squares = 0;

  double next(double rho, double theta, double phi) {
    const double diagonal = -cosine * rho;
    const double side = phi - sine * rho * last;
    const double norm = std::sqrt(squares + (side / diagonal) * (side / diagonal));
    const double length = std::hypot(diagonal, theta);
    cosine = diagonal / length;
    sine = theta / length;
    last = side / length;
    squares += last * last;
    return norm;
  }
};

}  // namespace

KrylovResult solve_by_lsqr(const KrylovProblem& problem) {
  constexpr double epsilon = 0x1p-52;
  constexpr double largest_condition = 1e8;
  const Index columns = problem.design.columns();
  const Index limit = problem.iteration_limit > 0 ? problem.iteration_limit : 2 * columns;
  const Phase phase(problem.design.backend().context, "iterations", limit);
  const double damping = std::sqrt(problem.penalty);
  const double tolerance = std::max(problem.tolerance, epsilon / 2);
  KrylovResult result{Matrix(1, columns)};
  Bidiagonal process{problem.design, problem.design.targets({problem.target, 1}),
                     Matrix(1, columns)};
  process.finish_step();
  const double target_norm = process.beta;
  Matrix direction = process.v;
  double rho_bar = process.alpha;
  double phi_bar = process.beta;
  double matrix_squares = 0;
  double inverse_squares = 0;
  double damped_squares = 0;
  SolutionNorm solution_norm;
  result.converged = process.alpha * process.beta == 0;
  while (!result.converged && result.iterations < limit) {
    const double alpha = process.alpha;
    process.advance();
    if (process.beta > 0)
      matrix_squares += alpha * alpha + process.beta * process.beta + problem.penalty;
    if (damping > 0) {
      const double length = std::hypot(rho_bar, damping);
      damped_squares += std::pow(damping / length * phi_bar, 2);
      phi_bar *= rho_bar / length;
      rho_bar = length;
    }
    const double rho = std::hypot(rho_bar, process.beta);
    const double cosine = rho_bar / rho;
    const double sine = process.beta / rho;
    const double theta = sine * process.alpha;
    const double phi = cosine * phi_bar;
    rho_bar = -cosine * process.alpha;
    phi_bar *= sine;
    inverse_squares += dot(direction.values(), direction.values()) / (rho * rho);
    add_scaled(result.coefficients.values(), direction.values(), phi / rho);
    scale(direction.values(), -theta / rho);
    add_scaled(direction.values(), process.v.values());

    const double matrix_norm = std::sqrt(matrix_squares);
    const double residual = std::sqrt(phi_bar * phi_bar + damped_squares);
    const double gradient = process.alpha * std::abs(sine * phi);
    const double reach = target_norm + matrix_norm * solution_norm.next(rho, theta, phi);
    result.converged = residual <= tolerance * reach ||
                       gradient <= tolerance * (matrix_norm * residual + epsilon) ||
                       !(matrix_norm * std::sqrt(inverse_squares) < largest_condition);
    phase.reached(++result.iterations);
  }
  return result;
}

KrylovResult solve_by_conjugate_gradient(const KrylovProblem& problem) {
  const Design& A = problem.design;
  const Context& context = A.backend().context;
  const auto rows = static_cast<Index>(total_rows(context, A.blocks()));
  const bool is_wide = A.columns() > rows;
  const Index limit =
      problem.iteration_limit > 0 ? problem.iteration_limit : 10 * std::min(rows, A.columns());
  const Phase phase(context, "iterations", limit);
  const auto inner = [&](const Matrix& a, const Matrix& b) {
    return is_wide ? A.row_dot(a.values(), b.values()) : dot(a.values(), b.values());
  };
  Matrix residual = is_wide ? A.targets({problem.target, 1})
                            : A.misfit(Matrix(1, A.columns()).view(), problem.target).correlations;
  if (!is_wide) require_squarable(largest_magnitude(residual.values()));
  Matrix direction = residual;
  KrylovResult result{Matrix(1, residual.columns())};
  double squares = inner(residual, residual);
  const double enough = std::pow(std::max(problem.tolerance, 1e-15), 2) * squares;
  while (squares > 0 && squares >= enough && result.iterations < limit) {
    Matrix image =
        is_wide ? A.times(A.transposed_times(direction).view()) : A.gram_times(direction.view());
    add_scaled(image.values(), direction.values(), problem.penalty);
    const double curvature = inner(direction, image);
    if (!(curvature > 0)) break;
    add_scaled(result.coefficients.values(), direction.values(), squares / curvature);
    add_scaled(residual.values(), image.values(), -squares / curvature);
    const double before = std::exchange(squares, inner(residual, residual));
    scale(direction.values(), squares / before);
    add_scaled(direction.values(), residual.values());
    phase.reached(++result.iterations);
  }
  result.converged = squares <= enough || result.iterations < limit;
  if (is_wide) result.coefficients = A.transposed_times(std::move(result.coefficients));
  return result;
}

}  // namespace hasten::algorithms
