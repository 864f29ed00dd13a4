#include "backends/cpu/boosting/ranking.hpp"

#include <numeric>

namespace hasten::cpu {
namespace {

/// The rows from the highest score down. Ties keep their order.
template <class T>
void rank_rows(const T* scores, Index size, std::vector<std::pair<T, Index>>& order) {
  order.resize(size);
  for (Index i = 0; i < size; ++i) order[i] = {-scores[i], i};
  std::ranges::sort(order);
}

/// One query at a time, with its rows in the order of their scores.
class Query {
 public:
  void load(const Objective& objective, const float* scores, const float* labels, Index size) {
    options_ = &objective.ranking;
    rank_rows(scores, size, order_);
    rows_.clear();
    for (const auto& place : order_) rows_.push_back({scores[place.second], labels[place.second]});
    sums_.assign(size, {});
    pull_ = 0;
    if (objective.loss == Loss::ndcg) {
      while (std::ssize(discounts_) < size)
        discounts_.push_back(place_discount(std::ssize(discounts_)));
      best_labels_.assign(labels, labels + size);
      std::ranges::sort(best_labels_, std::greater());
    }
    const double ideal = prepare_query(objective.loss, *options_, rows_.data(), size,
                                       discounts_.data(), [&](Index i) { return best_labels_[i]; });
    query_ = {objective.loss, *options_, rows_.data(), size, discounts_.data(), ideal};
  }

  void pair_with_top() {
    const Index size = std::ssize(rows_);
    for (Index i = 0; i < std::min(size, options_->pairs); ++i) {
      for (Index j = i + 1; j < size; ++j) add_pair(i, j);
    }
  }

  void pair_at_random(std::uint64_t key, Index first_row) {
    const Index size = std::ssize(rows_);
    by_label_.resize(size);
    std::iota(by_label_.begin(), by_label_.end(), 0);
    const auto label_at = [&](Index place) { return rows_[place].label; };
    std::ranges::stable_sort(by_label_, {}, label_at);
    for (Index place = 0; place < size; ++place) {
      const auto alike = std::ranges::equal_range(by_label_, label_at(place), {}, label_at);
      const std::uint64_t row_key = keyed_word(key, first_row + order_[place].second);
      for (Index draw = 0; std::ssize(alike) < size && draw < options_->pairs; ++draw) {
        const Index partner = by_label_[draw_partner(
            row_key, draw, size, alike.begin() - by_label_.begin(), std::ssize(alike))];
        add_pair(std::min(place, partner), std::max(place, partner));
      }
    }
  }

  void store(double weight, GradientPair* out) const {
    weight = damped_weight(*options_, weight, pull_);
    for (std::size_t i = 0; i < sums_.size(); ++i)
      out[order_[i].second] = {static_cast<float>(sums_[i].gradient * weight),
                               static_cast<float>(sums_[i].hessian * weight)};
  }

 private:
  void add_pair(Index upper, Index lower) {
    if (rows_[upper].label == rows_[lower].label) return;
    const Derivatives<double> found = query_.pair(upper, lower);
    sums_[upper].gradient += found.gradient;
    sums_[lower].gradient -= found.gradient;
    sums_[upper].hessian += found.hessian;
    sums_[lower].hessian += found.hessian;
    pull_ += 2 * absolute(found.gradient);
  }

  const RankingOptions* options_ = nullptr;
  std::vector<std::pair<float, Index>> order_;
  std::vector<RankedRow<double>> rows_;
  std::vector<Derivatives<double>> sums_;
  std::vector<Index> by_label_;
  std::vector<double> discounts_;
  std::vector<float> best_labels_;
  RankedQuery<double> query_{};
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
        query.pair_at_random(round.key, round.numbers.of(rows.first));
      else
        query.pair_with_top();
      query.store(round.query_scale * (weights.empty() ? 1 : weights[rows.first]),
                  out + rows.first);
    }
  });
}

OrderFreeSum sum_over_queries(const Context& context, const QueryMetric<double>& metric, Link link,
                              CpuScores& scores) {
  const Buffer<double> predictions(scores.rows());
  scores.read(link, row_major(predictions.data(), scores.rows(), 1));
  const std::vector<Range> queries = queries_of(scores.blocks());
  std::vector<double> terms(queries.size());
  const Index cost = 64 * scores.rows() / std::max<Index>(std::ssize(queries), 1);
  parallel_for(context, chunks_by_cost(std::ssize(queries), cost), [&](Range range, int) {
    with_type(scores.dtype(), [&]<class T>(T) {
      std::vector<std::pair<double, Index>> order;
      std::vector<T> best;
      for (Index q = range.first; q < range.end(); ++q) {
        const auto [first, size] = queries[q];
        const T* labels = &scores.labels<T>()[first];
        rank_rows(predictions.data() + first, size, order);
        best.assign(labels, labels + size);
        std::ranges::sort(best, std::greater());
        terms[q] = (scores.weights<T>().empty() ? 1 : scores.weights<T>()[first]) *
                   metric(
                       size, [&](Index i) { return labels[order[i].second]; },
                       [&](Index i) { return best[i]; });
      }
    });
  });
  OrderFreeSum sum;
  sum.add(terms);
  return sum;
}

}  // namespace hasten::cpu
