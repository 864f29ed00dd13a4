#include "algorithms/svm/dual.hpp"

#include "core/constants.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Keeps the variables with the highest scores above a floor.
class Highest {
 public:
  Highest(Index count, double floor) : count_(count), floor_(floor) { kept_.reserve(2 * count); }

  void offer(double score, Index variable) {
    if (!(score > floor_)) return;
    kept_.emplace_back(score, variable);
    if (std::ssize(kept_) == 2 * count_) trim();
  }
  /// The highest first.
  std::vector<std::int32_t> finish() {
    if (std::ssize(kept_) > count_) trim();
    std::ranges::sort(kept_, std::greater());
    std::vector<std::int32_t> variables(kept_.size());
    std::ranges::transform(kept_, variables.begin(), [](const auto& kept) { return kept.second; });
    return variables;
  }

 private:
  void trim() {
    std::ranges::nth_element(kept_, kept_.begin() + count_ - 1, std::greater());
    kept_.resize(count_);
    floor_ = kept_.back().first;
  }

  Index count_;
  double floor_;
  std::vector<std::pair<double, std::int32_t>> kept_;
};

/// Lookups in place of branches, which could not be predicted.
double rising_pull(const Dual& dual, Index v) {
  static constexpr double penalties[] = {-infinity, 0};
  return dual.pulls[v] + penalties[static_cast<int>(dual.can_rise(v))];
}

double falling_pull(const Dual& dual, Index v) {
  static constexpr double penalties[] = {infinity, 0};
  return dual.pulls[v] + penalties[static_cast<int>(dual.can_fall(v))];
}

}  // namespace

std::vector<Range> Dual::groups() const {
  if (first_group == size()) return {{0, size()}};
  return {{0, first_group}, {first_group, size() - first_group}};
}

void Dual::add(std::int32_t place, double value, double pull, double low, double high) {
  places.push_back(place);
  values.push_back(value);
  pulls.push_back(pull);
  lows.push_back(low);
  highs.push_back(high);
}

Dual Dual::subset(Places variables) const {
  Dual part;
  for (const Index v : variables) part.add(places[v], values[v], pulls[v], lows[v], highs[v]);
  part.first_group = std::ranges::lower_bound(variables, first_group) - variables.begin();
  return part;
}

Extremes extremes_of(const Dual& dual, Range group) {
  Extremes extremes{-infinity, infinity};
  bool finite = true;
  for (Index v = group.first; v < group.end(); ++v) {
    extremes.rising = std::max(extremes.rising, rising_pull(dual, v));
    extremes.falling = std::min(extremes.falling, falling_pull(dual, v));
    finite &= std::abs(dual.pulls[v]) < infinity;
  }
  if (!finite) throw NonFiniteInput();
  return extremes;
}

double intercept_of(const Dual& dual, Range group) {
  double total = 0;
  double free = 0;
  for (Index v = group.first; v < group.end(); ++v) {
    if (!dual.can_rise(v) || !dual.can_fall(v)) continue;
    total += dual.pulls[v];
    ++free;
  }
  const Extremes extremes = extremes_of(dual, group);
  return free > 0 ? total / free : (extremes.rising + extremes.falling) / 2;
}

std::vector<std::int32_t> working_set(const Context& context, const Dual& dual,
                                      std::span<const Extremes> extremes, Places carried,
                                      Index size) {
  const std::vector<Range> groups = dual.groups();
  // Each group has one of the variables that can rise, and one of those that can fall.
  std::vector<std::vector<std::int32_t>> queues(2 * groups.size());
  parallel_for(context, chunks_by_cost(std::ssize(queues), 32 * dual.size()), [&](Range run, int) {
    for (Index q = run.first; q < run.end(); ++q) {
      const bool rises = q % 2 == 0;
      const Extremes own = extremes[q / 2];
      Highest highest(size / std::ssize(groups), rises ? own.falling : -own.rising);
      for (Index v = groups[q / 2].first, end = groups[q / 2].end(); v < end; ++v)
        highest.offer(rises ? rising_pull(dual, v) : -falling_pull(dual, v), v);
      queues[q] = highest.finish();
    }
  });
  std::vector<bool> is_member(dual.size());
  std::vector<std::int32_t> members;
  const auto admit = [&](std::int32_t variable) {
    if (is_member[variable] || std::ssize(members) == size) return;
    is_member[variable] = true;
    members.push_back(variable);
  };
  for (const std::int32_t variable : carried.first(std::min<Index>(std::ssize(carried), size / 2)))
    admit(variable);
  for (Index rank = 0; rank < size; ++rank) {
    for (const auto& queue : queues) {
      if (rank < std::ssize(queue)) admit(queue[rank]);
    }
  }
  std::ranges::sort(members);
  return members;
}

std::vector<std::int32_t> active_variables(const Dual& dual, std::span<const Extremes> extremes) {
  const std::vector<Range> groups = dual.groups();
  std::vector<std::int32_t> active;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (Index v = groups[g].first; v < groups[g].end(); ++v) {
      const bool is_free = dual.can_rise(v) && dual.can_fall(v);
      if (is_free || rising_pull(dual, v) >= extremes[g].falling ||
          falling_pull(dual, v) <= extremes[g].rising) {
        active.push_back(static_cast<std::int32_t>(v));
      }
    }
  }
  return active;
}

}  // namespace hasten::algorithms
