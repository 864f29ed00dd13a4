// A small problem takes libsvm's steps on its whole matrix. A large one takes them on one working
// set after another, so that rows of the kernel are computed many at a time. Shrinking is the same
// solver on the variables that still matter, after which the others catch up.
#include "algorithms/svm/solver.hpp"

#include <limits>
#include <numeric>

#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

constexpr Index most_whole = 512;

Index padded(Index size) { return round_up(size, 16); }

/// Otherwise the optimum that a solver finds depends on its path.
bool is_convex(const KernelFunction& kernel) {
  return kernel.kind != KernelKind::sigmoid &&
         (kernel.kind != KernelKind::polynomial || kernel.coef0 >= 0);
}

std::vector<Extremes> all_extremes(const Dual& dual) {
  std::vector<Extremes> extremes;
  extremes.reserve(2);
  for (const Range group : dual.groups()) extremes.push_back(extremes_of(dual, group));
  return extremes;
}

double gap_of(std::span<const Extremes> extremes) {
  return std::max(extremes.front().gap(), extremes.back().gap());
}

}  // namespace

/// The kernel among the variables of a dual: all at once, or each row when it is asked for.
class DualSolver::Rows {
 public:
  Rows(DualSolver& solver, const Dual& dual, bool at_once)
      : solver_(solver), dual_(dual), stride_(padded(dual.size())), at_once_(at_once) {
    values_ = solver.block_.reserve((at_once ? dual.size() : 3) * stride_);
    if (at_once)
      solver.matrix_->block(dual.places, values_, stride_);
    else
      std::fill_n(values_, 3 * stride_, 0.0F);
  }

  static const float* row(void* self, Index variable) {
    Rows& rows = *static_cast<Rows*>(self);
    return rows.at_once_ ? rows.values_ + variable * rows.stride_ : rows.fetch(variable);
  }

 private:
  const float* fetch(Index variable) {
    constexpr double one[] = {1};
    sums_.assign(padded(std::ssize(solver_.rows_)), 0);
    solver_.matrix_->add_rows({&dual_.places[variable], 1}, one, sums_.data());
    float* row = values_ + fetches_++ % 3 * stride_;
    for (Index v = 0; v < dual_.size(); ++v) row[v] = static_cast<float>(sums_[dual_.places[v]]);
    return row;
  }

  DualSolver& solver_;
  const Dual& dual_;
  Index stride_;
  bool at_once_;
  float* values_;
  std::vector<double> sums_;
  Index fetches_ = 0;
};

DualSolver::DualSolver(Backend& backend, const Table& X, const KernelSetup& setup,
                       const SvmParameters& parameters, std::vector<std::int32_t> rows,
                       Index cache_bytes)
    : backend_(backend),
      X_(X),
      setup_(setup),
      parameters_(parameters),
      rows_(std::move(rows)),
      cache_bytes_(cache_bytes),
      matrix_(backend.svm->matrix(X, setup, rows_, cache_bytes)),
      diagonal_(matrix_->diagonal()) {
  // Sums of values near the end of float32's range may overflow, and are too coarse for any
  // tolerance.
  if (largest_magnitude(diagonal_) > 1e30) throw NonFiniteInput();
}

DualSolver::Outcome DualSolver::solve(Dual& dual) {
  const std::vector<double> start = expand(dual);
  for (Index v = 0; v < dual.size(); ++v) dual.pulls[v] -= start[dual.places[v]];
  const Index budget = parameters_.max_steps.value_or(std::numeric_limits<Index>::max());
  if (dual.size() > most_whole && is_convex(setup_.function)) {
    // The tighter tolerance makes up for steps that are less greedy.
    Dual trial = dual;
    Run run{false, budget};
    if (descend(trial, parameters_.tolerance / 2, run)) {
      dual = std::move(trial);
      return {run.steps, true};
    }
  }
  Run run{true, budget};
  const bool converged = descend(dual, parameters_.tolerance, run);
  return {run.steps, converged};
}

bool DualSolver::descend(Dual& dual, double tolerance, Run& run) {
  const bool is_whole = dual.size() <= most_whole;
  const Index shrinking_period = is_whole || run.is_stepwise ? 1000 : dual.size() / 2;
  std::optional<Rows> rows;
  std::vector<std::int32_t> carried;
  for (Index since_shrinking = 0;;) {
    checkpoint(backend_.context);
    const std::vector<Extremes> extremes = all_extremes(dual);
    const double gap = gap_of(extremes);
    if (run.steps_left == 0) return false;
    if (!(gap >= tolerance)) return true;
    if (parameters_.shrinking && since_shrinking >= shrinking_period) {
      const std::vector<std::int32_t> active = active_variables(dual, extremes);
      if (2 * std::ssize(active) <= dual.size()) {
        descend_on_subset(dual, active, std::max(tolerance, gap / 64), run);
        since_shrinking = 0;
        continue;
      }
    }
    Index steps = 0;
    if (is_whole || run.is_stepwise) {
      if (!rows) rows.emplace(*this, dual, is_whole);
      steps = step(dual, *rows, tolerance, shrinking_period, run);
    } else {
      steps = step_on_working_set(dual, extremes, std::max(tolerance, gap / 8), carried, run);
    }
    if (steps == 0) return true;  // The tolerance is below what rounding allows.
    since_shrinking += steps;
  }
}

Index DualSolver::step(Dual& dual, Rows& rows, double tolerance, Index most, Run& run) {
  const Index stride = padded(dual.size());
  const Buffer<double> arrays(9 * stride, 0);
  const auto array = [&](Index number) { return arrays.data() + number * stride; };
  Index number = 0;
  for (const auto* values : {&dual.values, &dual.pulls, &dual.lows, &dual.highs})
    std::ranges::copy(*values, array(number++));
  for (Index v = 0; v < dual.size(); ++v) array(4)[v] = diagonal_[dual.places[v]];
  const Index steps = backend_.pair_solver->solve(
      {dual.size(), dual.first_group, array(0), array(1), array(2), array(3), array(4), Rows::row,
       &rows, tolerance, std::min(most, run.steps_left), array(5)});
  std::copy_n(array(0), dual.size(), dual.values.begin());
  std::copy_n(array(1), dual.size(), dual.pulls.begin());
  run.steps += steps;
  run.steps_left -= steps;
  return steps;
}

Index DualSolver::step_on_working_set(Dual& dual, std::span<const Extremes> extremes,
                                      double tolerance, std::vector<std::int32_t>& carried,
                                      Run& run) {
  const Index size = std::clamp<Index>(round_up(std::ssize(rows_) / 16, 48), 96, 768);
  const std::vector<std::int32_t> members =
      working_set(backend_.context, dual, extremes, carried, size);
  Dual part = dual.subset(members);
  Rows rows(*this, part, true);
  const Index steps = step(part, rows, tolerance, 16 * size, run);
  // Free variables that moved far are the likeliest to move again.
  std::vector<std::pair<double, std::int32_t>> moves;
  for (Index k = 0; k < part.size(); ++k) {
    if (part.can_rise(k) && part.can_fall(k))
      moves.emplace_back(std::abs(part.values[k] - dual.values[members[k]]), members[k]);
  }
  std::ranges::sort(moves, std::greater());
  carried.resize(moves.size());
  std::ranges::transform(moves, carried.begin(), [](const auto& move) { return move.second; });
  adopt(dual, members, part);
  return steps;
}

void DualSolver::descend_on_subset(Dual& dual, Places variables, double tolerance, Run& run) {
  Dual part = dual.subset(variables);
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> new_places(rows_.size(), -1);
  for (std::int32_t& place : part.places) {
    if (new_places[place] < 0) {
      new_places[place] = static_cast<std::int32_t>(rows.size());
      rows.push_back(rows_[place]);
    }
    place = new_places[place];
  }
  const Index room = cache_bytes_ - matrix_->cached_bytes();
  if (room < cache_bytes_ / 2 && room / 4 < std::ssize(rows) * padded(std::ssize(rows)))
    matrix_->drop_cache();
  DualSolver(backend_, X_, setup_, parameters_, std::move(rows),
             cache_bytes_ - matrix_->cached_bytes())
      .descend(part, tolerance, run);
  adopt(dual, variables, part);
}

void DualSolver::adopt(Dual& dual, Places variables, const Dual& part) {
  std::vector<std::int32_t> places(variables.size());
  std::vector<double> changes(variables.size());
  for (Index k = 0; k < part.size(); ++k) {
    places[k] = dual.places[variables[k]];
    changes[k] = part.values[k] - std::exchange(dual.values[variables[k]], part.values[k]);
  }
  const std::vector<double> sums = products(places, changes);
  for (Index v = 0; v < dual.size(); ++v) dual.pulls[v] -= sums[dual.places[v]];
}

std::vector<double> DualSolver::products(Places places, Doubles factors) {
  std::vector<double> sums(padded(std::ssize(rows_)));
  for (std::size_t k = 0; k < places.size(); ++k) sums[places[k]] += factors[k];
  std::vector<std::int32_t> distinct;
  std::vector<double> merged;
  for (const std::int32_t place : places) {
    if (sums[place] == 0) continue;
    distinct.push_back(place);
    merged.push_back(std::exchange(sums[place], 0));
  }
  if (!distinct.empty()) matrix_->add_rows(distinct, merged, sums.data());
  return sums;
}

}  // namespace hasten::algorithms
