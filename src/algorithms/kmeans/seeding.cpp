#include "algorithms/kmeans/seeding.hpp"

#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "algorithms/statistics/moments.hpp"
#include "collective/collective.hpp"
#include "core/constants.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

std::vector<double> draw_uniform(RandomState& random, Index count) {
  std::vector<double> draws(count);
  for (double& draw : draws) draw = random.uniform();
  return draws;
}

/// The running sum of one block's weights, without the rows that are taken.
class RunningWeights {
 public:
  RunningWeights(const Block& block, Index start, const std::set<Index>& taken)
      : rows_(block.X.rows()), sums_(block.weights.begin(), block.weights.end()) {
    for (auto row = taken.lower_bound(start); row != taken.end() && *row < start + rows_; ++row) {
      taken_.push_back(*row - start);
      if (!sums_.empty()) sums_[taken_.back()] = 0;
    }
    std::partial_sum(sums_.begin(), sums_.end(), sums_.begin());
  }

  [[nodiscard]] double total() const {
    return sums_.empty() ? static_cast<double>(rows_ - std::ssize(taken_)) : sums_.back();
  }

  /// The first row at which the sum passes `target`.
  [[nodiscard]] Index find(double target) const {
    if (!sums_.empty()) {
      return std::min<Index>(std::ranges::upper_bound(sums_, target) - sums_.begin(), rows_ - 1);
    }
    auto row = static_cast<Index>(target);
    for (const Index gap : taken_) row += gap <= row ? 1 : 0;
    return std::min(row, rows_ - 1);
  }

 private:
  Index rows_;
  std::vector<double> sums_;
  std::vector<Index> taken_;
};

using Seedings = std::vector<std::unique_ptr<Seeding>>;

/// The candidate that leaves the least potential, the first among equals.
Index best_candidate(const Context& context, const Seedings& seedings, const Matrix& candidates) {
  const Index count = candidates.rows();
  std::vector<double> values(count);
  std::vector<double> margins(count);
  for (const auto& seeding : seedings) {
    const auto estimates = seeding->estimate(candidates);
    for (Index c = 0; c < count; ++c) {
      values[c] += estimates[c].value;
      margins[c] += estimates[c].margin;
    }
  }
  sum_over_ranks(context, values);
  sum_over_ranks(context, margins);
  double ceiling = infinity;
  for (Index c = 0; c < count; ++c) ceiling = std::min(ceiling, values[c] + margins[c]);
  std::vector<Index> contenders;
  for (Index c = 0; c < count; ++c) {
    if (!(values[c] - margins[c] > ceiling)) contenders.push_back(c);
  }
  for (const Index c : contenders) {
    if (contenders.size() == 1 || margins[c] == 0) continue;
    double local = 0;
    for (const auto& seeding : seedings) local += seeding->exact(candidates.row(c), c);
    values[c] = sum_over_ranks(context, local);
  }
  return std::ranges::min(contenders, {}, [&](Index c) { return values[c]; });
}

}  // namespace

std::vector<Index> draw_rows(const Context& context, const GlobalRows& rows, Blocks blocks,
                             Index count, RandomState& random) {
  Index weighted = 0;
  for (const Block& block : pass_over(blocks))
    weighted += block.X.rows() - std::ranges::count(block.weights, 0.0);
  if (sum_over_ranks(context, static_cast<double>(weighted)) < static_cast<double>(count)) {
    throw InvalidInput("Fewer non-zero entries in p than size");  // NumPy's words.
  }
  std::vector<Index> drawn;
  std::set<Index> taken;
  while (std::ssize(drawn) < count) {
    std::optional<RunningWeights> running;
    Index held = -1;
    const auto running_in = [&](Index b) -> const RunningWeights& {
      if (std::exchange(held, b) == b && running) return *running;
      return running.emplace(loaded(blocks[b]), rows.start(b), taken);
    };
    std::vector<double> totals(blocks.size());
    for (Index b = 0; b < std::ssize(blocks); ++b) totals[b] = running_in(b).total();
    const auto find = [&](Index block, double target) { return running_in(block).find(target); };
    for (const Index row :
         rows.search(draw_uniform(random, count - std::ssize(drawn)), totals, find)) {
      if (taken.insert(row).second) drawn.push_back(row);
    }
  }
  return drawn;
}

Matrix seed_plus_plus(const Context& context, const GlobalRows& rows, Blocks blocks,
                      Clusterings clusterings, Index clusters, RandomState& random) {
  const Phase phase(context, "k-means++", clusters);
  const Index trials = 2 + static_cast<Index>(std::log(static_cast<double>(clusters)));
  Seedings seedings;
  for (const auto& clustering : clusterings) seedings.push_back(clustering->start_seeding());
  const auto find = [&](Index block, double target) { return seedings[block]->find(target); };

  Matrix seeds = rows.values(draw_rows(context, rows, blocks, 1, random));
  seeds.resize_rows(clusters);
  Index winner = -1;
  for (Index next = 1; next < clusters; ++next) {
    std::vector<double> potentials;
    for (const auto& seeding : seedings)
      potentials.push_back(seeding->accept(seeds.row(next - 1), winner));
    const Matrix candidates =
        rows.values(rows.search(draw_uniform(random, trials), potentials, find));
    winner = best_candidate(context, seedings, candidates);
    seeds.set_row(next, candidates.row(winner));
    phase.reached(next + 1);
  }
  return seeds;
}

Matrix draw_seeds(Backend& backend, const Block& block, KMeansInit init, Index clusters,
                  RandomState& random) {
  const GlobalRows rows(backend, block);
  if (init == KMeansInit::random)
    return rows.values(draw_rows(backend.context, rows, block, clusters, random));
  const auto columns = finite_moments(backend, block);
  const auto origin = block.X.is_sparse() ? std::vector<double>() : means_of(columns);
  // It never assigns a row, so it needs no room for more clusters.
  const auto clustering = backend.kmeans->start(block.X, block.weights, {1, origin, columns});
  return seed_plus_plus(backend.context, rows, block, {&clustering, 1}, clusters, random);
}

std::vector<Index> draw_distinct(Index size, Index count, RandomState& random) {
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = size - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
  return {order.begin(), order.begin() + count};
}

}  // namespace hasten::algorithms
