#include "algorithms/kmeans/mini_batches.hpp"

#include <cmath>

#include "algorithms/kmeans/moving_centers.hpp"
#include "algorithms/kmeans/samples.hpp"
#include "algorithms/kmeans/seeding.hpp"
#include "algorithms/statistics/moments.hpp"
#include "algorithms/statistics/underflow.hpp"
#include "core/constants.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

using Kind = MiniBatchEvent::Kind;

/// With replacement and without regard to the weights, which go with their rows.
void draw_evenly(const Block& block, RandomState& random, std::span<Index> rows,
                 std::vector<double>& weights) {
  weights.clear();
  for (Index& row : rows) {
    row = static_cast<Index>(random.below(block.X.rows()));
    if (!block.weights.empty()) weights.push_back(block.weights[row]);
  }
}

class EvenSample {
 public:
  EvenSample(Backend& backend, const Block& block, Index count, RandomState& random)
      : gatherer_(backend, block.X), rows_(count) {
    draw_evenly(block, random, rows_, weights_);
  }

  Block block() { return {gatherer_.gather(rows_), weights_}; }

 private:
  RowGatherer gatherer_;
  std::vector<Index> rows_;
  std::vector<double> weights_;
};

class MiniBatchFit {
 public:
  MiniBatchFit(Backend& backend, const Block& block, const MiniBatchParameters& parameters,
               RandomState& random, MiniBatchModel& model, std::int32_t* labels)
      : backend_(backend),
        block_(block),
        parameters_(parameters),
        random_(random),
        model_(model),
        labels_(labels),
        clusters_(std::ssize(model.counts)) {
    if (parameters.init != KMeansInit::given) return;
    const Index columns = block.X.columns();
    parallel_for(backend.context, chunks_by_cost(clusters_, columns), [&](Range part, int) {
      copy_on_host(parameters.initial_centers.slice_rows(part.first, part.count),
                   row_major(&model.centers[part.first * columns], part.count, columns));
    });
  }

  MiniBatchResult fit() {
    // Labelling meets every row, but only after all that an observer would have been told.
    check_rows(labels_ == nullptr || parameters_.observer);
    if (parameters_.seedings > 0) choose_seeds();
    const auto centers = moving_centers(backend_, block_.X, clusters_, model_.centers, true);
    take_steps(*centers);
    return finish(*centers, block_.X);
  }

  MiniBatchResult update() {
    check_rows(false);
    if (parameters_.seedings > 0) seed();
    RowGatherer gatherer(backend_, block_.X);
    const Table batch = gatherer.whole();
    const auto centers = moving_centers(backend_, batch, clusters_, model_.centers, false);
    step(*centers, batch, block_.weights);
    return finish(*centers, batch);
  }

 private:
  void tell(Kind kind, Index number, double value = 0) const {
    if (parameters_.observer) parameters_.observer({kind, number, value, result_.average});
  }

  [[nodiscard]] std::span<double> values() const {
    return model_.centers.first(clusters_ * block_.X.columns());
  }
  [[nodiscard]] DenseView centers_view() const {
    return row_major(model_.centers.data(), clusters_, block_.X.columns());
  }

  /// Sets the tolerance. That finds NaN too; otherwise it is sought only if `must_check`.
  void check_rows(bool must_check) {
    if (parameters_.tolerance > 0) {
      double variance = 0;
      for (const Moments& column : finite_moments(backend_, block_))
        variance += column.squares / column.weight;
      result_.tolerance =
          variance / static_cast<double>(block_.X.columns()) * parameters_.tolerance;
    } else if (must_check && !backend_.statistics->all_finite(block_.X, false)) {
      throw NonFiniteInput();
    }
  }

  MiniBatchResult finish(MovingCenters& centers, const Table& X) {
    if (labels_ != nullptr) result_.inertia = centers.label(X, block_.weights, labels_);
    centers.finish();
    // Ordinary centres end this search at their first value that is not zero.
    const auto is_squarable = [](double value) { return std::abs(value) >= least_squarable; };
    if (std::ranges::none_of(values(), is_squarable))
      require_squarable(largest_magnitude(values()));
    return result_;
  }

  void seed() {
    std::optional<EvenSample> sample;
    if (parameters_.seeding_rows < block_.X.rows())
      sample.emplace(backend_, block_, parameters_.seeding_rows, random_);
    if (parameters_.init == KMeansInit::given) return;
    const Block rows = sample ? sample->block() : block_;
    const auto seeds_from = [&](const Table& X) {
      Matrix seeds = draw_seeds(backend_, {X, rows.weights}, parameters_.init, clusters_, random_);
      if (!all_finite(seeds.values())) throw NonFiniteInput();
      return seeds;
    };
    if (rows.X.is_sparse()) {
      // Candidates are dense, and a sample of text has few of its columns.
      const UsedColumns used(rows.X.sparse());
      used.expand(seeds_from(used.view()), values());
    } else {
      std::ranges::copy(seeds_from(rows.X).values(), model_.centers.begin());
    }
  }

  void choose_seeds() {
    EvenSample sample(backend_, block_, parameters_.seeding_rows, random_);
    if (parameters_.seedings == 1 && !parameters_.observer) return seed();
    const Block judges = sample.block();
    std::vector<double> best;
    double least = 0;
    for (Index run = 1; run <= parameters_.seedings; ++run) {
      tell(Kind::began, run);
      seed();
      const double inertia =
          backend_.kmeans->inertia(judges.X, judges.weights, centers_view(), nullptr);
      tell(Kind::seeded, run, inertia);
      if (run > 1 && !(inertia < least)) continue;
      least = inertia;
      if (run == parameters_.seedings) return;
      best.assign(values().begin(), values().end());
    }
    std::ranges::copy(best, model_.centers.begin());
  }

  void take_steps(MovingCenters& centers) {
    const Phase phase(backend_.context, "mini-batches", parameters_.max_steps);
    const Doubles chances = parameters_.chances.empty() ? block_.weights : parameters_.chances;
    std::optional<RowDraws> draws;
    if (!parameters_.quirks.draws_batches_evenly)
      draws.emplace(block_.X.rows(), chances, block_.X.dtype());
    RowGatherer gatherer(backend_, block_.X);
    std::vector<Index> rows(parameters_.batch_rows);
    std::vector<double> weights;
    while (result_.steps < parameters_.max_steps) {
      if (draws) {
        draws->draw(random_, rows);
      } else {
        draw_evenly(block_, random_, rows, weights);
      }
      const double inertia = step(centers, gatherer.gather(rows), weights);
      phase.reached(result_.steps);
      const double shift = result_.tolerance > 0 ? centers.shift() : 0;
      if (has_converged(inertia / static_cast<double>(rows.size()), shift)) break;
    }
  }

  double step(MovingCenters& centers, const Table& batch, Doubles weights) {
    model_.rows_since_reassignment += parameters_.batch_rows;
    const bool is_due = model_.rows_since_reassignment >= 10 * clusters_ ||
                        std::ranges::find(model_.counts, 0.0) != model_.counts.end();
    if (is_due) model_.rows_since_reassignment = 0;
    const double inertia = centers.absorb(batch, weights, model_.counts);
    if (is_due && parameters_.reassignment_ratio > 0) reassign(centers, batch.rows());
    ++result_.steps;
    return inertia;
  }

  /// The clusters that weigh too little, rising, but at most half as many as the batch has rows.
  [[nodiscard]] std::vector<Index> starved_clusters(Index batch_rows) const {
    const Doubles counts = model_.counts;
    // Counts are whole, and often equal the limit; so its rounding is that of the data's type.
    const double limit = with_type(block_.X.dtype(), [&]<class T>(T) {
      return static_cast<double>(static_cast<T>(parameters_.reassignment_ratio) *
                                 static_cast<T>(std::ranges::max(counts)));
    });
    std::vector<Index> starved;
    for (Index k = 0; k < clusters_; ++k) {
      if (counts[k] < limit) starved.push_back(k);
    }
    if (2 * std::ssize(starved) <= batch_rows) return starved;
    if (parameters_.order_by_count) {
      const std::vector<Index> order = parameters_.order_by_count(counts);
      std::vector<char> is_kept(clusters_);
      for (Index i = batch_rows / 2; i < std::ssize(order); ++i) is_kept.at(order[i]) = 1;
      std::erase_if(starved, [&](Index k) { return is_kept[k] != 0; });
    } else {
      std::ranges::stable_sort(starved, {}, [&](Index k) { return counts[k]; });
    }
    starved.resize(std::min<Index>(std::ssize(starved), batch_rows / 2));
    std::ranges::sort(starved);
    return starved;
  }

  void reassign(MovingCenters& centers, Index batch_rows) {
    const std::vector<Index> starved = starved_clusters(batch_rows);
    if (starved.empty()) return;
    const auto rows = draw_distinct(batch_rows, std::ssize(starved), random_);
    tell(Kind::reassigned, std::ssize(starved));
    if (std::ssize(starved) == clusters_) {  // NumPy's words.
      throw InvalidInput("zero-size array to reduction operation minimum which has no identity");
    }
    centers.replace(starved, rows);
    for (const Index k : starved) model_.counts[k] = infinity;
    const double least = std::ranges::min(model_.counts);
    for (const Index k : starved) model_.counts[k] = least;
  }

  bool has_converged(double inertia, double shift) {
    // The first batch tells only of the seeds.
    const bool is_first = result_.steps == 1;
    const double share = std::min(
        static_cast<double>(parameters_.batch_rows) * 2 / static_cast<double>(block_.X.rows() + 1),
        1.0);
    const double average =
        result_.average ? *result_.average * (1 - share) + inertia * share : inertia;
    if (!is_first) result_.average = average;
    tell(Kind::stepped, result_.steps, inertia);
    if (is_first) return false;
    if (result_.tolerance > 0 && shift <= result_.tolerance) {
      tell(Kind::centers_settled, result_.steps);
      return true;
    }
    const bool improves = !result_.lowest_average || average < *result_.lowest_average;
    if (improves) result_.lowest_average = average;
    result_.stalled_steps = improves ? 0 : result_.stalled_steps + 1;
    if (!parameters_.patience || result_.stalled_steps < *parameters_.patience) return false;
    tell(Kind::stalled, result_.steps);
    return true;
  }

  Backend& backend_;
  const Block& block_;
  const MiniBatchParameters& parameters_;
  RandomState& random_;
  MiniBatchModel& model_;
  std::int32_t* labels_;
  Index clusters_;
  MiniBatchResult result_;
};

}  // namespace

MiniBatchResult fit_mini_batches(Backend& backend, const Block& block,
                                 const MiniBatchParameters& parameters, RandomState& random,
                                 MiniBatchModel& model, std::int32_t* labels) {
  return MiniBatchFit(backend, block, parameters, random, model, labels).fit();
}

MiniBatchResult update_mini_batches(Backend& backend, const Block& block,
                                    const MiniBatchParameters& parameters, RandomState& random,
                                    MiniBatchModel& model, std::int32_t* labels) {
  return MiniBatchFit(backend, block, parameters, random, model, labels).update();
}

}  // namespace hasten::algorithms
