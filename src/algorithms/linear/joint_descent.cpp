#include "algorithms/linear/joint_descent.hpp"

#include <cmath>

#include "algorithms/libsvm_shuffle.hpp"
#include "core/parallel.hpp"

namespace hasten::algorithms {
namespace {

/// A row's duals sum to zero. That of its own class is at most its cost, and the others at most
/// zero.
class JointRows {
 public:
  JointRows(const HostRows& rows, const JointProblem& problem, Matrix& w)
      : rows_(rows),
        problem_(problem),
        w_(w),
        duals_(std::ssize(problem.labels), problem.classes),
        is_open_(duals_.values().size(), 1),
        open_(problem.classes),
        sorted_(problem.classes) {}

  void open_all() { std::ranges::fill(is_open_, 1); }

  void prefetch(Index soon, Index later) const {
    rows_.prefetch(soon, later);
    __builtin_prefetch(duals_.row(later).data());
    __builtin_prefetch(&is_open_[later * problem_.classes]);
  }

  /// Returns the row's violation before the step, or a negative number if it has none to take.
  double step(Index i) {
    const double curvature = rows_.squares[i];
    if (curvature == 0) return 0;
    const std::span<Open> open = still_open(i);
    if (open.size() <= 1) return -1;
    const double violation = std::ranges::max(open, {}, &Open::slope).slope - lowest_;
    if (violation <= 1e-12) return 0;
    // A projection on the simplex: the duals that leave their bounds end with one slope.
    const auto at_bound = [&](const Open& own) {
      return own.slope + curvature * (own.bound - duals_(i, own.label));
    };
    const auto sorted = std::span(sorted_).first(open.size());
    std::ranges::transform(open, sorted.begin(), at_bound);
    std::ranges::sort(sorted, std::greater());
    double total = sorted[0] - curvature * problem_.costs[i];
    double count = 1;
    for (std::size_t k = 1; k < sorted.size() && total < count * sorted[k]; ++k) {
      total += sorted[k];
      ++count;
    }
    for (const Open& own : open) {
      const double dual = own.bound + std::min((total / count - at_bound(own)) / curvature, 0.0);
      const double change = dual - std::exchange(duals_(i, own.label), dual);
      if (std::abs(change) >= 1e-12) rows_.add(i, change, w_.row(own.label).data());
    }
    return violation;
  }

 private:
  struct Open {
    Index label;
    double bound;
    double slope;
  };

  /// Closes the classes whose duals press on their bounds.
  std::span<Open> still_open(Index i) {
    char* is_open = &is_open_[i * problem_.classes];
    const auto label = static_cast<Index>(problem_.labels[i]);
    std::size_t count = 0;
    lowest_ = HUGE_VAL;
    for (Index k = 0; k < problem_.classes; ++k) {
      if (is_open[k] == 0) continue;
      const Open own = open_[count++] = {k, k == label ? problem_.costs[i] : 0,
                                         rows_.dot(i, w_.row(k).data()) + (k == label ? 0 : 1)};
      if (duals_(i, k) < own.bound) lowest_ = std::min(lowest_, own.slope);
    }
    std::size_t kept = 0;
    for (const Open own : std::span(open_).first(count)) {
      if (duals_(i, own.label) == own.bound && own.slope < lowest_)
        is_open[own.label] = 0;
      else
        open_[kept++] = own;
    }
    return std::span(open_).first(kept);
  }

  const HostRows& rows_;
  const JointProblem& problem_;
  Matrix& w_;
  Matrix duals_;
  std::vector<char> is_open_;
  std::vector<Open> open_;
  std::vector<double> sorted_;
  double lowest_ = 0;  ///< Of the slopes of the duals that may rise.
};

}  // namespace

Index descend_jointly(const Context& context, const HostRows& rows, const JointProblem& problem,
                      std::vector<std::int32_t> order, RandomState& random, Matrix& w) {
  constexpr Index ahead = 2;
  JointRows joint(rows, problem, w);
  // All rows come back each time that those still open have halved their violation.
  double milestone = std::max(10 * problem.tolerance, 1.0);
  bool has_all = true;
  Index sweeps = 0;
  for (Index active = std::ssize(order), steps = 0; sweeps < problem.iteration_limit;) {
    shuffle(random, std::span(order).first(active));
    double largest = 0;
    for (Index s = 0; s < active;) {
      if (++steps % 1024 == 0) checkpoint(context);
      if (s + 2 * ahead < active) joint.prefetch(order[s + ahead], order[s + 2 * ahead]);
      const double violation = joint.step(order[s]);
      largest = std::max(largest, violation);
      if (violation < 0)
        std::swap(order[s], order[--active]);
      else
        ++s;
    }
    ++sweeps;
    if (largest < problem.tolerance && has_all) break;
    has_all = largest < milestone;
    if (!has_all) continue;
    active = std::ssize(order);
    joint.open_all();
    milestone = std::max(milestone / 2, problem.tolerance);
  }
  return sweeps;
}

}  // namespace hasten::algorithms
