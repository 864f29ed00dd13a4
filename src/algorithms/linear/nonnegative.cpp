#include "algorithms/linear/nonnegative.hpp"

#include <cmath>

#include "algorithms/linear/normal_equations.hpp"
#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// One target. Products with AᵀA come from its matrix, or from A if that is empty.
class ActiveSet {
 public:
  ActiveSet(const NormalEquations& normal, Index target, double penalty)
      : normal_(normal),
        target_(target),
        penalty_(penalty),
        w_(normal.design.columns()),
        lengths_(w_.size()) {
    for (Index j = 0; j < std::ssize(w_); ++j)
      lengths_[j] = std::sqrt(has_gram() ? normal.gram(j, j) : normal.design.column_squares()[j]);
  }

  std::vector<double> solve() {
    const double noise = 1e-14 * std::sqrt(normal_.target_squares[target_]);
    for (Index round = 0; round < 10 * std::ssize(w_); ++round) {
      checkpoint(normal_.design.backend().context);
      std::vector<double> pull = descent();
      for (const Index j : free_) pull[j] = 0;
      for (Index j = 0; j < std::ssize(w_); ++j) pull[j] *= pull[j] > noise * lengths_[j] ? 1 : 0;
      if (!release_strongest(pull)) break;
      while (!move_towards(minimum())) {
      }
    }
    if (!free_.empty() && factor_.amplification() > 1e4) correct();
    return std::move(w_);
  }

 private:
  [[nodiscard]] bool has_gram() const { return normal_.gram.rows() > 0; }

  [[nodiscard]] std::vector<double> gram_times(Doubles vector) const {
    const Design& A = normal_.design;
    std::vector<double> image(vector.size());
    if (!has_gram()) add_scaled(image, A.gram_times(as_row(vector)).values());
    for (Index j = 0; has_gram() && j < std::ssize(vector); ++j) {
      if (vector[j] != 0) A.backend().factors->add_scaled(image, normal_.gram.row(j), vector[j]);
    }
    add_scaled(image, vector, penalty_);
    return image;
  }

  [[nodiscard]] std::vector<double> descent() const {
    std::vector<double> pull = gram_times(w_);
    scale(pull, -1);
    add_scaled(pull, normal_.correlations.row(target_));
    return pull;
  }

  [[nodiscard]] std::vector<double> free_part(Doubles values) const {
    std::vector<double> part(free_.size());
    std::ranges::transform(free_, part.begin(), [&](Index j) { return values[j]; });
    return part;
  }

  [[nodiscard]] std::vector<double> minimum() const {
    std::vector<double> values = free_part(normal_.correlations.row(target_));
    factor_.solve(values);
    return values;
  }

  /// Passes over columns that rounding alone makes attractive.
  bool release_strongest(std::vector<double>& pull) {
    for (auto best = std::ranges::max_element(pull); *best > 0;
         best = std::ranges::max_element(pull)) {
      *best = 0;
      free_.push_back(best - pull.begin());
      std::vector<double> unit(w_.size());
      unit[free_.back()] = 1;
      if (factor_.append(free_part(gram_times(unit)))) {
        if (minimum().back() > 0) return true;
        factor_.remove(std::ssize(free_) - 1);
      }
      free_.pop_back();
    }
    return false;
  }

  /// Returns whether it got there. If not, the coefficients that fell to zero are bound again.
  bool move_towards(Doubles goal) {
    double share = 1;
    Index blocking = -1;
    for (Index i = 0; i < std::ssize(goal); ++i) {
      const double now = w_[free_[i]];
      if (goal[i] < 0 && now / (now - goal[i]) <= share) {
        share = now / (now - goal[i]);
        blocking = i;
      }
    }
    for (Index i = std::ssize(goal) - 1; i >= 0; --i) {
      double& value = w_[free_[i]];
      value = blocking < 0 ? goal[i] : value + share * (goal[i] - value);
      if (i != blocking && value > 0) continue;
      value = 0;
      factor_.remove(i);
      free_.erase(free_.begin() + i);
    }
    return blocking < 0;
  }

  /// Wins back from true residuals the digits that the normal equations lose.
  void correct() {
    for (int round = 0; round < 3; ++round) {
      Matrix pull = normal_.design.misfit(as_row(w_), target_).correlations;
      add_scaled(pull.values(), w_, -penalty_);
      std::vector<double> goal = free_part(pull.values());
      factor_.solve(goal);
      add_scaled(goal, free_part(w_));
      move_towards(goal);
    }
  }

  const NormalEquations& normal_;
  Index target_;
  double penalty_;
  std::vector<double> w_;
  std::vector<double> lengths_;
  std::vector<Index> free_;
  Cholesky factor_;
};

}  // namespace

LinearFit solve_nonnegative(Backend& backend, Blocks blocks,
                            const LeastSquaresParameters& parameters) {
  const Index columns = blocks.front().X.columns();
  const bool gram_is_large =
      static_cast<double>(columns) > std::max(2 * total_rows(backend.context, blocks), 2048.0);
  const NormalEquations normal =
      gram_is_large ? without_gram(backend, blocks, parameters.fits_intercept)
                    : normal_equations(backend, blocks, DType::float64, parameters.fits_intercept);
  LinearFit fit{Matrix(normal.correlations.rows(), columns)};
  for (Index k = 0; k < fit.coefficients.rows(); ++k)
    fit.coefficients.set_row(k, ActiveSet(normal, k, value_or(parameters.penalties, k, 0)).solve());
  fit.intercepts = normal.design.intercepts(fit.coefficients);
  return fit;
}

}  // namespace hasten::algorithms
