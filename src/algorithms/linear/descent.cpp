#include "algorithms/linear/descent.hpp"

#include <cfloat>
#include <numeric>

#include "algorithms/linear/extrapolation.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// Marsaglia's xorshift, as scikit-learn seeds and reduces it.
Index next_place(std::uint32_t& state, Index count) {
  if (state == 0) state = 1;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return (state & 0x7fffffff) % count;
}

/// The length of value(place) over a column's places, one for each target.
template <class Value>
double length_at(Index j, Index targets, Index columns, const Value& value) {
  if (targets == 1) return std::abs(value(j));
  double squares = 0;
  for (Index k = 0; k < targets; ++k) squares += value(k * columns + j) * value(k * columns + j);
  return std::sqrt(squares);
}

class Descender {
 public:
  Descender(const Context& context, std::span<Residuals* const> residuals, std::span<double> w,
            const Descent& descent)
      : context_(context),
        residuals_(residuals),
        first_(*residuals[0]),
        targets_(std::ssize(residuals)),
        columns_(std::ssize(w) / targets_),
        w_(w),
        descent_(descent),
        penalty_(descent.penalty),
        random_(descent.seed.value_or(0)),
        active_(columns_),
        correlations_(w.size()),
        slopes_(targets_) {
    std::iota(active_.begin(), active_.end(), 0);
    if (is_start_wild()) std::ranges::fill(w_, 0);
    for (Index k = 0; k < targets_; ++k) {
      for (const Index j : active_) {
        if (at(k, j) != 0) residuals[k]->move(j, at(k, j));
      }
    }
    mean_cost_ = cost_of(active_) / std::max<Index>(columns_, 1);
  }

  DescentResult run() {
    Index sweeps = 0;
    // Without a dual, small columns have small slopes however much they could gain.
    const bool has_only_slopes = penalty_.positive && penalty_.l1 == 0 && penalty_.l2 == 0;
    if (descent_.checks_start && !has_only_slopes &&
        is_close(descent_.opening_share * descent_.allowed_gap))
      return {gap_, sweeps};
    for (bool looks = false;
         !(looks && (is_close(descent_.allowed_gap) || sweeps == descent_.sweep_limit));) {
      if (descent_.hurries && sweeps > 0) settle_support();
      if (descent_.extrapolates) extrapolate(active_);
      looks = sweep(active_, descent_.seed.has_value());
      looks |= ++sweeps == descent_.sweep_limit;
      looks |= descent_.ends_sooner && active_.size() <= 1;
    }
    return {gap_, sweeps};
  }

 private:
  [[nodiscard]] double& at(Index target, Index j) const { return w_[target * columns_ + j]; }

  [[nodiscard]] double length(Index j) const {
    return length_at(j, targets_, columns_, [&](Index place) { return w_[place]; });
  }

  /// Whether the targets would be lost in the rounding of the start's residuals.
  [[nodiscard]] bool is_start_wild() const {
    double largest = 0;
    for (const Index j : active_)
      largest = std::max(largest, length(j) * std::sqrt(first_.column_squares(j)));
    return largest > 1e8 * std::sqrt(descent_.target_squares);
  }

  [[nodiscard]] Index cost_of(const std::vector<Index>& members) const {
    Index cost = 0;
    for (const Index j : members) cost += first_.cost(j);
    return cost;
  }

  void set(Index target, Index j, double value) {
    double& own = at(target, j);
    if (value != own) residuals_[target]->move(j, value - own);
    own = value;
  }

  struct Extent {
    double largest = 0;
    double largest_step = 0;

    void add(double before, double after) {
      largest_step = std::max(largest_step, std::abs(after - before));
      largest = std::max(largest, std::abs(after));
    }
  };

  void update(Index j, Extent& extent) {
    const double squares = first_.column_squares(j);
    const double slope = first_.correlation(j) + w_[j] * squares;
    const double excess = penalty_.pull(slope) - penalty_.l1;
    const double value =
        excess > 0 && squares > 0 ? std::copysign(excess, slope) / (squares + penalty_.l2) : 0;
    extent.add(w_[j], value);
    set(0, j, value);
  }

  void update_together(Index j, Extent& extent) {
    const double squares = first_.column_squares(j);
    for (Index k = 0; k < targets_; ++k)
      slopes_[k] = residuals_[k]->correlation(j) + at(k, j) * squares;
    const double pull = std::sqrt(dot(slopes_, slopes_));
    const double share =
        pull > penalty_.l1 && squares > 0 ? (1 - penalty_.l1 / pull) / (squares + penalty_.l2) : 0;
    for (Index k = 0; k < targets_; ++k) {
      extent.add(at(k, j), share * slopes_[k]);
      set(k, j, share * slopes_[k]);
    }
  }

  /// Returns whether the coefficients all but stayed.
  bool sweep(const std::vector<Index>& members, bool is_random) {
    const Index count = std::ssize(members);
    Extent extent;
    for (Index turn = 0; turn < count; ++turn) {
      if (++steps_ % 1024 == 0) checkpoint(context_);
      const Index j = members[is_random ? next_place(random_, count) : turn];
      targets_ == 1 ? update(j, extent) : update_together(j, extent);
    }
    return extent.largest == 0 || extent.largest_step <= descent_.tolerance * extent.largest;
  }

  void settle_support() {
    std::vector<Index> support;
    std::ranges::copy_if(active_, std::back_inserter(support),
                         [&](Index j) { return length(j) != 0; });
    const Index cheaper = cost_of(active_) / (cost_of(support) + 1);
    if (cheaper < 2 && !descent_.extrapolates) return;
    extrapolation_.forget();
    const Index most = descent_.extrapolates ? std::max<Index>(4 * cheaper, 18) : 4 * cheaper;
    for (Index left = most; left > 0 && !sweep(support, false); --left) {
      if (descent_.extrapolates) extrapolate(support);
    }
    extrapolation_.forget();
  }

  [[nodiscard]] ResidualNorms norms() const {
    ResidualNorms total;
    for (Index k = 0; k < targets_; ++k) {
      const ResidualNorms own = residuals_[k]->norms(w_.subspan(k * columns_, columns_));
      total.squares += own.squares;
      total.with_target += own.with_target;
    }
    return total;
  }

  /// Less the penalty on the other columns.
  [[nodiscard]] double objective(const std::vector<Index>& members) const {
    double total = norms().squares / 2;
    for (const Index j : members) total += length(j) * (penalty_.l1 + penalty_.l2 * length(j) / 2);
    return total;
  }

  void extrapolate(const std::vector<Index>& members) {
    std::vector<double> now;
    now.reserve(members.size() * targets_);
    for (const Index j : members) {
      for (Index k = 0; k < targets_; ++k) now.push_back(at(k, j));
    }
    const std::vector<double> guess = extrapolation_.add(context_, now);
    if (guess.empty()) return;
    const auto go_to = [&](const double* values) {
      for (const Index j : members) {
        for (Index k = 0; k < targets_; ++k) set(k, j, *values++);
      }
    };
    const double before = objective(members);
    go_to(guess.data());
    if (!(objective(members) < before)) go_to(now.data());
  }

  /// If not, it drops the coefficients that the gap proves to be zero.
  bool is_close(double allowed_gap) {
    parallel_for(context_, chunks_by_cost(columns_, mean_cost_ * targets_), [&](Range part, int) {
      for (Index k = 0; k < targets_; ++k) {
        for (Index j = part.first; j < part.end(); ++j)
          correlations_[k * columns_ + j] = residuals_[k]->correlation(j);
      }
    });
    const Gap gap = duality_gap(penalty_, w_, correlations_, norms(), targets_);
    const bool is_rounding = steps_ > 0 && std::abs(gap.value) <= 2 * DBL_EPSILON * gap.objective;
    gap_ = descent_.ends_sooner && is_rounding ? 0 : gap.value;
    if (!(gap_ > allowed_gap)) return true;
    if (penalty_.l1 == 0 || !descent_.screens) return false;
    // A gap that rounding made too small would drop a coefficient that belongs.
    const double radius = std::sqrt(2 * (gap_ + 8 * DBL_EPSILON * gap.objective)) / penalty_.l1;
    const auto slope = [&](Index place) { return correlations_[place] - penalty_.l2 * w_[place]; };
    const auto dropped = std::erase_if(active_, [&](Index j) {
      const double squares = first_.column_squares(j);
      const double dual =
          length_at(j, targets_, columns_, slope) / std::max(penalty_.l1, gap.largest_pull);
      const bool is_zero = squares == 0 || (1 - dual) / std::sqrt(squares + penalty_.l2) > radius;
      for (Index k = 0; is_zero && k < targets_; ++k) set(k, j, 0);
      return is_zero;
    });
    if (dropped > 0) extrapolation_.forget();
    return false;
  }

  const Context& context_;
  std::span<Residuals* const> residuals_;
  Residuals& first_;
  Index targets_;
  Index columns_;
  std::span<double> w_;
  const Descent& descent_;
  Penalty penalty_;
  std::uint32_t random_;
  std::vector<Index> active_;
  std::vector<double> correlations_;
  std::vector<double> slopes_;
  Extrapolation extrapolation_;
  Index mean_cost_ = 0;
  Index steps_ = 0;
  double gap_ = 0;
};

}  // namespace

Gap duality_gap(const Penalty& penalty, Doubles w, Doubles correlations, ResidualNorms norms,
                Index targets) {
  const Index columns = std::ssize(w) / targets;
  const auto slope = [&](Index place) { return correlations[place] - penalty.l2 * w[place]; };
  double magnitudes = 0;
  double largest_pull = 0;
  for (Index j = 0; j < columns; ++j) {
    magnitudes += length_at(j, targets, columns, [&](Index place) { return w[place]; });
    largest_pull = std::max(largest_pull, targets == 1 ? penalty.pull(slope(j))
                                                       : length_at(j, targets, columns, slope));
  }
  double squared_pulls = 0;
  bool is_feasible = true;
  for (std::size_t j = 0; j < w.size(); ++j) {
    is_feasible &= !penalty.positive || w[j] >= 0;
    const bool is_held = penalty.positive && (penalty.l2 > 0 || w[j] == 0) && correlations[j] < 0;
    squared_pulls += is_held ? 0 : correlations[j] * correlations[j];
  }
  if (!is_feasible) return {HUGE_VAL, largest_pull};
  if (penalty.l1 == 0 && penalty.l2 == 0) return {squared_pulls, largest_pull};
  const double squares = norms.squares + penalty.l2 * dot(w, w);
  if (penalty.l1 == 0) {
    return {(squares + norms.squares + squared_pulls / penalty.l2) / 2 - norms.with_target,
            largest_pull, squares / 2};
  }
  const double share = std::min(penalty.l1 / largest_pull, 1.0);
  return {squares * (1 + share * share) / 2 + penalty.l1 * magnitudes - share * norms.with_target,
          largest_pull, squares / 2 + penalty.l1 * magnitudes};
}

DescentResult descend(const Context& context, std::span<Residuals* const> residuals,
                      std::span<double> w, const Descent& descent) {
  return Descender(context, residuals, w, descent).run();
}

DescentResult descend(const Context& context, Residuals& residuals, std::span<double> w,
                      const Descent& descent) {
  Residuals* const only[] = {&residuals};
  return descend(context, only, w, descent);
}

}  // namespace hasten::algorithms
