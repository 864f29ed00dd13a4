#include "algorithms/linear/margin_newton.hpp"

#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// A row's dual, in units of its cost, is its error beyond epsilon over `width_`, kept within its
/// range. That is the slope of the squared loss if the width is a half. The other loss's corners
/// are rounded over the width, about an error that the last round's dual shifts.
class MarginNewton {
 public:
  MarginNewton(Backend& backend, const Table& X, MarginSystem& system, const Margins& margins,
               bool is_dual)
      : backend_(backend),
        X_(X),
        system_(system),
        margins_(margins),
        is_dual_(is_dual),
        ranges_{{margins.lowest(-1), margins.highest(-1)}, {margins.lowest(1), margins.highest(1)}},
        rows_(X.rows()),
        chunks_(chunks_by_cost(rows_, 8)),
        w_(X.columns() + 1),
        errors_(margins.targets),
        anchors_(rows_),
        duals_(rows_),
        is_curved_(rows_),
        pulled_(w_.size()) {
    system.begin(margins.costs);
  }

  MarginFit run() {
    const Phase phase(backend_.context, "iterations", margins_.iteration_limit);
    margins_.is_squared ? minimize(phase) : minimize_in_rounds(phase);
    return {std::move(w_), iterations_};
  }

 private:
  struct Response {
    double dual;
    int is_curved;
  };

  /// Without branches, which the rows' classes and errors would make unpredictable.
  [[nodiscard]] Response response(Index i, double error) const {
    const double shifted = error + width_ * anchors_[i];
    const double excess = std::abs(shifted) - margins_.epsilon;
    const double free = std::copysign((excess + std::abs(excess)) / 2, shifted) * steepness_;
    const auto [lowest, highest] = ranges_[static_cast<std::size_t>(margins_.targets[i] > 0)];
    const double dual = std::min(std::max(free, lowest), highest);
    return {dual, int{free >= lowest} & int{free <= highest} & int{excess >= 0}};
  }

  void set_width(double width) {
    width_ = width;
    steepness_ = 1 / width;
  }

  /// Brings the duals, the curved rows and the gradient up to date with the errors.
  void respond() {
    std::vector<double> changes(rows_);
    parallel_for(backend_.context, chunks_, [&](Range part, int) {
      for (Index i = part.first; i < part.end(); ++i) {
        const Response own = response(i, errors_[i]);
        changes[i] = margins_.costs[i] * (own.dual - std::exchange(duals_[i], own.dual));
        is_curved_[i] = static_cast<char>(own.is_curved & int{margins_.costs[i] > 0});
      }
    });
    // The first pass is over all rows, so that it shows any value that is not finite.
    if (gradient_.empty() || 4 * std::ranges::count(changes, 0.0) < 3 * rows_) {
      add_scaled(pulled_, biased_transposed_times(backend_, X_, margins_.bias, changes));
    } else {
      std::vector<Index> changed;
      for (Index i = 0; i < rows_; ++i) {
        if (changes[i] != 0) changed.push_back(i);
      }
      const ChosenRows chosen(backend_, {X_}, changes, changed);
      for (const Block& part : pass_over(chosen.blocks()))
        add_scaled(pulled_, biased_transposed_times(backend_, part.X, margins_.bias, part.weights));
    }
    gradient_ = w_;
    add_scaled(gradient_, pulled_, -1);
    if (!std::isfinite(dot(gradient_, gradient_))) throw NonFiniteInput();
  }

  /// The root of the objective's slope along a step, which rises piece by piece.
  [[nodiscard]] double search_line(Doubles step, Doubles moves, double fall) const {
    const double along = dot(step, w_);
    const double squares = dot(step, step);
    double low = 0;
    double high = HUGE_VAL;
    double length = 1;
    for (int tries = 0; tries < 60; ++tries) {
      double slope = along + length * squares;
      double curvature = squares;
      ordered_reduce(
          backend_.context, chunks_,
          [&](Range part, int) {
            std::pair<double, double> sums;
            for (Index i = part.first; i < part.end(); ++i) {
              const Response own = response(i, errors_[i] - length * moves[i]);
              const double move = margins_.costs[i] * moves[i];
              sums.first += move * own.dual;
              sums.second += move * moves[i] * static_cast<double>(own.is_curved);
            }
            return sums;
          },
          [&](std::pair<double, double> sums) {
            slope -= sums.first;
            curvature += steepness_ * sums.second;
          });
      (slope > 0 ? high : low) = length;
      if (std::abs(slope) <= 1e-2 * fall || high - low <= 1e-4 * low) return length;
      length -= slope / curvature;
      if (!(length > low && length < high)) length = low > 0 ? std::sqrt(low * high) : high / 8;
    }
    return low;
  }

  /// Takes a step, unless it would gain no more than `enough`, or only rounding.
  bool advance(const Phase& phase, double accuracy, double enough = 0) {
    system_.set_curved(is_curved_);
    const std::vector<double> step = system_.step(gradient_, steepness_, accuracy);
    const double fall = -dot(step, gradient_);
    if (!std::isfinite(fall)) throw NonFiniteInput();
    const double before = std::exchange(last_fall_, fall);
    if (iterations_ == 0) first_fall_ = fall;
    if (fall <= enough || (fall <= 1e-18 * first_fall_ && fall > before / 4)) return false;
    const std::vector<double> moves = biased_times(backend_, X_, margins_.bias, step);
    const double length = search_line(step, moves, fall);
    add_scaled(w_, step, length);
    backend_.factors->add_scaled(errors_, moves, -length);
    respond();
    phase.reached(++iterations_);
    return length > 0;
  }

  /// What liblinear holds to its tolerance, from the rows' violations of the dual's conditions.
  [[nodiscard]] double dual_measure(Doubles violations) const {
    double total = 0;
    for (Index i = 0; i < rows_; ++i) {
      const double own = margins_.costs[i] > 0 ? std::abs(violations[i]) : 0;
      total = margins_.is_regression ? total + own : std::max(total, 2 * own);
    }
    return total;
  }

  /// A regression's is relative to the errors after one step, as liblinear's is to its first sweep.
  [[nodiscard]] double dual_unit() const {
    if (!margins_.is_regression) return 1;
    std::vector<double> excess = errors_;
    for (double& error : excess) error = std::max(std::abs(error) - margins_.epsilon, 0.0);
    return std::max(dual_measure(excess), 1e-6 * dual_measure(margins_.targets));
  }

  /// Under a high cost, the gradient can be small beside the first while the objective still falls.
  [[nodiscard]] bool has_little_to_gain() const {
    double objective = dot(w_, w_) / 2;
    for (Index i = 0; i < rows_; ++i) objective += margins_.costs[i] * duals_[i] * duals_[i] / 4;
    return std::min(last_fall_, dot(gradient_, gradient_)) <= margins_.tolerance * objective;
  }

  void minimize(const Phase& phase) {
    set_width(0.5);
    respond();
    const auto measure = [&] {
      return is_dual_ ? dual_measure(biased_times(backend_, X_, margins_.bias, gradient_))
                      : std::sqrt(dot(gradient_, gradient_));
    };
    double size = measure();
    double enough = is_dual_ ? 0 : margins_.tolerance * size;
    double accuracy = 0.1;
    // It goes on a little beyond the rule, so as to end nearer than another solver.
    for (bool was_close = false; iterations_ < margins_.iteration_limit;) {
      const bool is_close = size <= enough;
      if (is_close && iterations_ + 1 == margins_.iteration_limit) return;
      if (is_close && (was_close || size <= enough / 10) && has_little_to_gain()) return;
      if (!advance(phase, accuracy)) return;
      // A rough step leaves out the directions in which only the penalty curves.
      if (is_close) accuracy = std::max(accuracy / 10, 1e-4);
      if (is_dual_ && iterations_ == 1) enough = margins_.tolerance * dual_unit();
      was_close = is_close;
      size = measure();
    }
  }

  [[nodiscard]] double first_width() const {
    const double mean = sum(errors_) / static_cast<double>(rows_);
    double spread = 0;
    for (const double error : errors_) spread += std::abs(error - mean);
    spread = std::max(spread / static_cast<double>(rows_), 1e-3 * std::abs(mean));
    return margins_.is_regression && spread > 0 ? spread : 1;
  }

  /// What the objective of a round gives up for being smooth.
  [[nodiscard]] double rounding_cost() const {
    return width_ * ordered_sum(backend_.context, chunks_, [&](Range part, int) {
             double total = 0;
             for (Index i = part.first; i < part.end(); ++i)
               total += margins_.costs[i] * (duals_[i] - anchors_[i]) * (duals_[i] - anchors_[i]);
             return total;
           });
  }

  void minimize_in_rounds(const Phase& phase) {
    constexpr int most_rounds = 200;
    const double widest = first_width();
    double enough = 0;
    set_width(widest);
    for (int round = 0; round < most_rounds; ++round) {
      respond();
      last_fall_ = HUGE_VAL;
      // The first round's duals are far from their anchors wherever it is.
      const double share = round == 0 ? 1e-3 : 1e-2;
      while (iterations_ < margins_.iteration_limit &&
             advance(phase, 0.01, share * rounding_cost())) {
      }
      if (round == 0) enough = margins_.tolerance * dual_unit();
      add_scaled(anchors_, duals_, -1);
      const double size = width_ * dual_measure(anchors_);
      if (size <= enough || iterations_ == margins_.iteration_limit) return;
      anchors_ = duals_;
      set_width(std::max(width_ / 4, 1e-7 * widest));
    }
  }

  Backend& backend_;
  const Table& X_;
  MarginSystem& system_;
  const Margins& margins_;
  bool is_dual_;
  std::pair<double, double> ranges_[2];  ///< Of the duals of negative targets, and of positive.
  Index rows_;
  Chunks chunks_;
  std::vector<double> w_;
  std::vector<double> errors_;  ///< Each target less its score.
  std::vector<double> anchors_;
  std::vector<double> duals_;
  std::vector<char> is_curved_;
  std::vector<double> pulled_;  ///< Σ cost × dual × row
  std::vector<double> gradient_;
  double width_ = 0;
  double steepness_ = 0;
  double first_fall_ = 0;
  double last_fall_ = HUGE_VAL;
  Index iterations_ = 0;
};

}  // namespace

MarginFit solve_by_newton(Backend& backend, const Table& X, MarginSystem& system,
                          const Margins& margins, bool is_dual) {
  return MarginNewton(backend, X, system, margins, is_dual).run();
}

}  // namespace hasten::algorithms
