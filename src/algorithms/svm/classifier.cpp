#include <atomic>
#include <numeric>

#include "algorithms/svm/probabilities.hpp"
#include "algorithms/svm/setup.hpp"
#include "algorithms/svm/solver.hpp"
#include "algorithms/svm/svm.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

struct ClassRows {
  std::vector<std::int32_t> rows;
  std::vector<double> bounds;  ///< Of their coefficients.
};

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

struct PairFit {
  /// Those that are not zero, by their places among the rows of both classes.
  std::vector<std::pair<std::int32_t, double>> coefficients;
  double intercept = 0;
  DualSolver::Outcome outcome;
  Sigmoid sigmoid;
};

/// One class against another.
class PairProblem {
 public:
  PairProblem(Backend& backend, const Table& X, const KernelSetup& setup,
              const SvmParameters& parameters, const ClassRows& first, const ClassRows& second)
      : parameters_(parameters),
        first_size_(std::ssize(first.rows)),
        bounds_(joined(first.bounds, second.bounds)),
        solver_(backend, X, setup, parameters, joined(first.rows, second.rows),
                parameters.cache_bytes) {}

  PairFit fit() {
    PairFit fit;
    if (parameters_.probability_seed)
      fit.sigmoid = fit_sigmoid(held_out_decisions(*parameters_.probability_seed), first_size_);
    std::vector<std::int32_t> places(bounds_.size());
    std::iota(places.begin(), places.end(), 0);
    const Machine machine = separate(places, first_size_);
    for (const std::int32_t place : places) {
      if (machine.dual.values[place] != 0)
        fit.coefficients.emplace_back(place, machine.dual.values[place]);
    }
    fit.intercept = machine.intercept;
    fit.outcome = {machine.steps, converged_};
    return fit;
  }

 private:
  struct Machine {
    Dual dual;
    double intercept = 0;
    Index steps = 0;
  };

  /// The first `positives` of the places from the rest.
  Machine separate(Places places, Index positives) {
    const double nu = parameters_.nu.value_or(0);
    double total = 0;
    for (const std::int32_t place : places) total += nu * bounds_[place];
    Allowance starts[] = {Allowance(total / 2), Allowance(total / 2)};
    Machine machine;
    Dual& dual = machine.dual;
    for (Index k = 0; k < std::ssize(places); ++k) {
      const double sign = k < positives ? 1 : -1;
      const double bound = bounds_[places[k]];
      const auto [low, high] = std::minmax({0.0, sign * bound});
      dual.add(places[k], sign * starts[k < positives ? 0 : 1].take(bound),
               parameters_.nu ? 0 : sign, low, high);
    }
    dual.first_group = parameters_.nu ? positives : dual.size();
    const auto outcome = solver_.solve(dual);
    machine.steps = outcome.steps;
    converged_ &= outcome.converged;
    machine.intercept = intercept_of(dual, dual.groups().front());
    if (parameters_.nu) {
      // The margin comes out of the solution, and is then scaled to one.
      const double other = intercept_of(dual, dual.groups().back());
      const double margin = (other - machine.intercept) / 2;
      machine.intercept = (machine.intercept + other) / 2 / margin;
      for (double& value : dual.values) value /= margin;
    }
    return machine;
  }

  std::vector<double> held_out_decisions(std::uint32_t seed) {
    constexpr Index folds = 5;
    const Index size = std::ssize(bounds_);
    const std::vector<std::int32_t> order = shuffled_places(size, seed);
    std::vector<double> decisions(size);
    for (Index fold = 0; fold < folds; ++fold) {
      const auto first = order.begin() + fold * size / folds;
      const auto end = order.begin() + (fold + 1) * size / folds;
      std::vector<std::int32_t> kept(order.begin(), first);
      kept.insert(kept.end(), end, order.end());
      // Within a fold, libsvm has the classes change sides.
      const auto others =
          std::ranges::stable_partition(kept, [&](Index place) { return place >= first_size_; });
      if (others.empty() || others.size() == kept.size()) {
        for (const Index place : std::span(first, end)) decisions[place] = others.empty() ? -1 : 1;
        continue;
      }
      const Machine machine = separate(kept, others.begin() - kept.begin());
      const std::vector<double> sums = solver_.expand(machine.dual);
      for (const Index place : std::span(first, end))
        decisions[place] = -(sums[place] + machine.intercept);
    }
    return decisions;
  }

  const SvmParameters& parameters_;
  Index first_size_;
  std::vector<double> bounds_;
  DualSolver solver_;
  bool converged_ = true;
};

std::vector<ClassRows> rows_by_class(std::span<const std::int32_t> labels, Doubles class_weights,
                                     Doubles weights, const SvmParameters& parameters) {
  std::vector<ClassRows> classes(class_weights.size());
  for (std::int32_t row = 0; row < std::ssize(labels); ++row) {
    const double weight = value_or(weights, row, 1);
    if (weight <= 0) continue;
    classes[labels[row]].rows.push_back(row);
    classes[labels[row]].bounds.push_back(
        parameters.nu ? weight : weight * (parameters.cost * class_weights[labels[row]]));
  }
  std::vector<double> totals(classes.size());
  std::ranges::transform(classes, totals.begin(), [](const auto& own) { return sum(own.bounds); });
  const auto [least, most] = std::ranges::minmax(totals);
  if (least == 0) throw InvalidInput("every class must have a row of positive weight");
  if (parameters.nu.value_or(0) * (least + most) / 2 > least)
    throw InvalidInput("nu is infeasible: one class weighs too little beside another");
  return classes;
}

using Pairs = std::vector<std::pair<Index, Index>>;

SvmFit assemble(const std::vector<ClassRows>& classes, const Pairs& pairs,
                const std::vector<PairFit>& fits, Index rows) {
  // Calls visit(row of X, row of the coefficients, value).
  const auto for_each_coefficient = [&](const auto& visit) {
    for (std::size_t p = 0; p < pairs.size(); ++p) {
      const auto [first, second] = pairs[p];
      const Index first_size = std::ssize(classes[first].rows);
      for (const auto& [place, value] : fits[p].coefficients) {
        if (place < first_size)
          visit(classes[first].rows[place], second - 1, value);
        else
          visit(classes[second].rows[place - first_size], first, value);
      }
    }
  };
  SvmFit fit;
  std::vector<Index> columns(rows, -1);
  for_each_coefficient([&](Index row, Index, double) { columns[row] = 0; });
  for (const ClassRows& own : classes) {
    const Index before = std::ssize(fit.support);
    for (const Index row : own.rows) {
      if (columns[row] < 0) continue;
      columns[row] = std::ssize(fit.support);
      fit.support.push_back(row);
    }
    fit.class_sizes.push_back(std::ssize(fit.support) - before);
  }
  fit.coefficients = Matrix(std::ssize(classes) - 1, std::ssize(fit.support));
  for_each_coefficient(
      [&](Index row, Index other, double value) { fit.coefficients(other, columns[row]) = value; });
  for (const PairFit& pair : fits) {
    fit.intercepts.push_back(pair.intercept);
    fit.steps.push_back(pair.outcome.steps);
    fit.converged &= pair.outcome.converged;
  }
  return fit;
}

}  // namespace

SvmFit fit_svc(Backend& backend, const OpenBackend& open, const Table& X,
               std::span<const std::int32_t> labels, Doubles class_weights, Doubles weights,
               const SvmParameters& parameters) {
  const std::vector<ClassRows> classes = rows_by_class(labels, class_weights, weights, parameters);
  Pairs pairs;
  double bound = 0;
  Index largest = 0;
  for (Index first = 0; first < std::ssize(classes); ++first) {
    bound = std::max(bound, largest_magnitude(classes[first].bounds));
    largest = std::max<Index>(largest, std::ssize(classes[first].rows));
    for (Index second = first + 1; second < std::ssize(classes); ++second)
      pairs.emplace_back(first, second);
  }
  const Phase phase(backend.context, "svc", std::ssize(pairs));
  const KernelChoice kernel(backend, X, parameters, bound, std::min(2 * largest, X.rows()));
  backend.memory->finish();

  Context outer = backend.context;
  const Index work = 1 + X.rows() * std::ssize(classes) / 1024;
  outer.threads =
      static_cast<int>(std::min<Index>({Index{thread_count(outer)}, std::ssize(pairs), work}));
  SvmParameters shared = parameters;
  shared.cache_bytes /= outer.threads;
  std::vector<PairFit> fits(pairs.size());
  std::atomic<Index> done = 0;
  parallel_for(outer, std::ssize(pairs), [&](Index p, int worker) {
    Context inner = backend.context;
    // Threads that find no more pairs help with the last ones.
    if (p + outer.threads < std::ssize(pairs)) inner.threads = thread_count(inner) / outer.threads;
    if (worker != 0) inner.monitor = nullptr;
    Backend own = open(inner);
    fits[p] = PairProblem(own, X, kernel.setup(), shared, classes[pairs[p].first],
                          classes[pairs[p].second])
                  .fit();
    ++done;
    if (worker == 0) phase.reached(done);
  });

  SvmFit fit = assemble(classes, pairs, fits, X.rows());
  for (std::size_t p = 0; parameters.probability_seed && p < fits.size(); ++p) {
    fit.slopes.push_back(fits[p].sigmoid.slope);
    fit.offsets.push_back(fits[p].sigmoid.offset);
  }
  return fit;
}

}  // namespace hasten::algorithms
