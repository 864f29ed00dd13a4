#include "backends/cpu/boosting/ranking.hpp"

#include <numbers>
#include <numeric>

#include "kernels/boosting/ranking.hpp"

namespace hasten::cpu {
namespace {

/// One query at a time, with its rows in the order of their scores.
class Query {
 public:
  void load(const Objective& objective, const float* scores, const float* labels, Index size) {
    objective_ = &objective;
    places_.resize(size);
    for (Index i = 0; i < size; ++i) places_[i] = {i, scores[i], labels[i]};
    std::ranges::sort(places_, [](const Place& a, const Place& b) {
      return a.score != b.score ? a.score > b.score : a.row < b.row;
    });
    divides_ =
        objective.ranking.divides_by_distance && places_.front().score != places_.back().score;
    pull_ = 0;
    if (objective.loss == Loss::ndcg) prepare_ndcg();
    if (objective.loss == Loss::map) prepare_map();
  }

  void pair_with_top() {
    const Index size = std::ssize(places_);
    for (Index i = 0; i < std::min(size, objective_->ranking.pairs); ++i) {
      for (Index j = i + 1; j < size; ++j) add_pair(i, j);
    }
  }

  /// Each row draws its partners from those with another label.
  void pair_at_random(std::uint64_t key, Index first_row) {
    const Index size = std::ssize(places_);
    by_label_.resize(size);
    std::iota(by_label_.begin(), by_label_.end(), 0);
    const auto label_at = [&](Index place) { return places_[place].label; };
    std::ranges::stable_sort(by_label_, {}, label_at);
    for (Index place = 0; place < size; ++place) {
      const auto alike = std::ranges::equal_range(by_label_, label_at(place), {}, label_at);
      const Index others = size - std::ssize(alike);
      const std::uint64_t row_key = keyed_word(key, first_row + places_[place].row);
      for (Index draw = 0; others > 0 && draw < objective_->ranking.pairs; ++draw) {
        Index drawn = static_cast<Index>(keyed_word(row_key, draw) % others);
        if (drawn >= alike.begin() - by_label_.begin()) drawn += std::ssize(alike);
        add_pair(std::min(place, by_label_[drawn]), std::max(place, by_label_[drawn]));
      }
    }
  }

  void store(double weight, GradientPair* out) const {
    const RankingOptions& options = objective_->ranking;
    if (options.normalizes && options.draws_pairs) weight /= static_cast<double>(options.pairs);
    if (options.normalizes && !options.draws_pairs && pull_ > 0)
      weight *= log_one_plus(pull_) / (std::numbers::ln2 * pull_);
    for (const Place& place : places_)
      out[place.row] = {static_cast<float>(place.sums.gradient * weight),
                        static_cast<float>(place.sums.hessian * weight)};
  }

 private:
  struct Place {
    Index row = 0;
    float score = 0;
    float label = 0;
    Derivatives<double> sums{};
    double gain = 0;       ///< NDCG: of the label. MAP: the relevant rows down to here.
    double precision = 0;  ///< MAP: the sum of 1 / rank over those rows.
  };

  void prepare_ndcg() {
    const RankingOptions& options = objective_->ranking;
    while (discounts_.size() < places_.size())
      discounts_.push_back(place_discount(std::ssize(discounts_)));
    gains_.clear();
    for (Place& place : places_)
      gains_.push_back(place.gain = relevance_gain(place.label, options.exponential_gain));
    const Index counted =
        options.draws_pairs ? std::ssize(gains_) : std::min(std::ssize(gains_), options.pairs);
    std::ranges::sort(gains_, std::greater());
    const double ideal =
        std::inner_product(gains_.begin(), gains_.begin() + counted, discounts_.begin(), 0.0);
    scale_ = ideal > 0 ? 1 / ideal : 0;
  }

  void prepare_map() {
    double relevant = 0;
    double precision = 0;
    double rank = 0;
    for (Place& place : places_) {
      place.gain = relevant += place.label;
      place.precision = precision += place.label / ++rank;
    }
    scale_ = relevant > 0 ? 1 / relevant : 0;
  }

  [[nodiscard]] double change_if_swapped(Index upper, Index lower) const {
    const Place& high = places_[upper];
    const Place& low = places_[lower];
    if (objective_->loss == Loss::pairwise) return 1;
    if (objective_->loss == Loss::ndcg)
      return (high.gain - low.gain) * (discounts_[upper] - discounts_[lower]) * scale_;
    // The relevant one moves, and each relevant row between gains or loses one above it.
    const double above = high.gain - high.label + 1;
    const double between = places_[lower - 1].precision - high.precision;
    return (above / static_cast<double>(upper + 1) - low.gain / static_cast<double>(lower + 1) +
            between) *
           scale_;
  }

  void add_pair(Index upper, Index lower) {
    if (places_[upper].label == places_[lower].label) return;
    const bool in_order = places_[upper].label > places_[lower].label;
    Place& better = places_[in_order ? upper : lower];
    Place& worse = places_[in_order ? lower : upper];
    const auto found =
        pair_derivatives(better.score - worse.score, change_if_swapped(upper, lower), divides_);
    better.sums.gradient += found.gradient;
    worse.sums.gradient -= found.gradient;
    better.sums.hessian += found.hessian;
    worse.sums.hessian += found.hessian;
    pull_ -= 2 * found.gradient;
  }

  const Objective* objective_ = nullptr;
  std::vector<Place> places_;
  std::vector<Index> by_label_;
  std::vector<double> discounts_;
  std::vector<double> gains_;
  bool divides_ = false;
  double scale_ = 0;
  double pull_ = 0;
};

}  // namespace

void ranking_gradients(const Context& context, const Objective& objective, const CpuScores& scores,
                       std::span<const Range> queries, const RankingRound& round,
                       GradientPair* out) {
  const auto weights = scores.weights<float>();
  const Index cost = 256 * scores.rows() / std::max<Index>(std::ssize(queries), 1);
  PerWorker<Query> scratch(context);
  parallel_for(context, chunks_by_cost(std::ssize(queries), cost), [&](Range range, int worker) {
    Query& query = scratch[worker];
    for (const Range rows : queries.subspan(range.first, range.count)) {
      query.load(objective, scores.scores<float>(0) + rows.first,
                 &scores.labels<float>()[rows.first], rows.count);
      if (objective.ranking.draws_pairs)
        query.pair_at_random(round.key, round.first_row + rows.first);
      else
        query.pair_with_top();
      query.store(round.query_scale * (weights.empty() ? 1 : weights[rows.first]),
                  out + rows.first);
    }
  });
}

}  // namespace hasten::cpu
