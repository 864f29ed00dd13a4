#include "backends/gpu/boosting/ranking.hpp"

#include "backends/gpu/order_free_sum.hpp"

namespace hasten::gpu {
namespace {

/// Within each query: the rows from the highest prediction down, and those places from the lowest
/// label up. Ties keep their order.
struct Orders {
  Array<std::uint32_t> by_score;
  Array<std::uint32_t> by_label;
};

/// P is the type in which predictions are compared.
template <class T, class P>
Orders order_queries(Queue& queue, const Segments& queries, const ScoredView<T> view, Link link) {
  Orders orders{{queue, view.rows}, {queue, view.rows}};
  std::uint32_t* by_score = orders.by_score.data();
  std::uint32_t* by_label = orders.by_label.data();
  const Array<KeyOf<P>> keys(queue, view.rows);
  KeyOf<P>* score_keys = keys.data();
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index row) {
    score_keys[row] = ~key_of(view.template predictions<P>(row, link)(0));
    by_score[row] = by_label[row] = static_cast<std::uint32_t>(row);
  });
  queries.sort(score_keys, by_score);
  auto* label_keys = reinterpret_cast<KeyOf<T>*>(score_keys);
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index place) {
    label_keys[place] = key_of(view.labels[by_score[place]]);
  });
  queries.sort(label_keys, by_label);
  return orders;
}

/// The thread of one row of a pair adds to the other's sums as well, so these are integers, whose
/// order does not matter.
struct PairSums {
  std::int64_t gradient;
  std::int64_t hessian;
};

template <class Real>
struct Ranking {
  Loss loss;
  RankingOptions options;
  ScoredView<float> view;
  const Index* starts;
  Index queries;
  const std::uint32_t* by_score;
  const std::uint32_t* by_label;
  RankedRow<Real>* rows;
  Real* discounts;
  Real* ideals;
  std::int64_t* pulls;
  PairSums* sums;

  HASTEN_DEVICE Index query_of(Index place) const {
    return first_not<Index>(0, queries, [&](Index q) { return starts[q + 1] <= place; });
  }

  /// A pair's terms are below 2^9, and a query has at most its size times `pairs` of them.
  HASTEN_DEVICE Real scale_of(Index size) const {
    const Index partners = options.draws_pairs ? options.pairs : at_most(options.pairs, size);
    const int exponent = leading_zeros(size) + leading_zeros(partners) - 128 + 53;
    return bits_as<Real>(std::int64_t{1023 + exponent} << 52);
  }

  /// A row meets the top ones above it, or those that it draws.
  HASTEN_DEVICE void add_pairs(Index place, std::uint64_t key, const RowNumbers& numbers) const {
    const Index q = query_of(place);
    const Index first = starts[q];
    const Index size = starts[q + 1] - first;
    const Index own = place - first;
    const RankedQuery<Real> query(loss, options, rows + first, size, discounts, ideals[q]);
    const float label = rows[place].label;
    const auto label_at = [&](Index i) { return rows[by_label[first + i]].label; };
    Index partners = at_most(own, options.pairs);
    Range alike;
    if (options.draws_pairs) {
      alike.first = first_not<Index>(0, size, [&](Index i) { return label_at(i) < label; });
      alike.count =
          first_not(alike.first, size, [&](Index i) { return label_at(i) <= label; }) - alike.first;
      partners = alike.count < size ? options.pairs : 0;
    }
    const std::uint64_t row_key = keyed_word(key, numbers.of(by_score[place]));
    const Real scale = scale_of(size);
    PairSums total{};
    std::int64_t pull = 0;
    for (Index k = 0; k < partners; ++k) {
      const Index other =
          options.draws_pairs
              ? by_label[first + draw_partner(row_key, k, size, alike.first, alike.count)] - first
              : k;
      if (query.rows[other].label == label) continue;
      const Derivatives<Real> found = query.pair(at_most(own, other), at_least(own, other));
      const auto gradient =
          static_cast<std::int64_t>(found.gradient * scale) * (own < other ? 1 : -1);
      const auto hessian = static_cast<std::int64_t>(found.hessian * scale);
      total = {total.gradient + gradient, total.hessian + hessian};
      pull += 2 * absolute(gradient);
      atomic_add(&sums[first + other].gradient, -gradient);
      atomic_add(&sums[first + other].hessian, hessian);
    }
    atomic_add(&sums[place].gradient, total.gradient);
    atomic_add(&sums[place].hessian, total.hessian);
    atomic_add(pulls + q, pull);
  }
};

template <class Real>
void add_pairs_of(Queue& queue, const Ranking<Real> ranking, Range places, std::uint64_t key,
                  RowNumbers numbers) {
  for_each(queue, places.count,
           [=] HASTEN_KERNEL(Index i) { ranking.add_pairs(places.first + i, key, numbers); });
}

template <class Real>
void gradients_in(Queue& queue, const Objective& objective, const DeviceScores& scores,
                  const RankingRound& round, GradientPair* out) {
  const ScoredView<float> view = scores.view<float>();
  const Segments& queries = scores.queries();
  const Orders orders = order_queries<float, float>(queue, queries, view, Link::identity);
  Index longest = 0;
  for (Index q = 0; q < queries.count(); ++q)
    longest = std::max(longest, queries.starts()[q + 1] - queries.starts()[q]);
  const Array<RankedRow<Real>> rows(queue, view.rows);
  const Array<Real> discounts(queue, longest);
  const Array<Real> ideals(queue, queries.count());
  const Array<std::int64_t> pulls(queue, queries.count());
  const Array<PairSums> sums(queue, view.rows);
  const Ranking<Real> ranking{objective.loss,
                              objective.ranking,
                              view,
                              queries.device_starts(),
                              queries.count(),
                              orders.by_score.data(),
                              orders.by_label.data(),
                              rows.data(),
                              discounts.data(),
                              ideals.data(),
                              pulls.fill_bytes(0).data(),
                              sums.fill_bytes(0).data()};

  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index place) {
    const Index row = ranking.by_score[place];
    ranking.rows[place] = RankedRow<Real>{view.scores[row], view.labels[row]};
    if (place < longest) ranking.discounts[place] = place_discount<Real>(place);
  });
  for_each(queue, queries.count(), [=] HASTEN_KERNEL(Index q) {
    const Index first = ranking.starts[q];
    const Index end = ranking.starts[q + 1];
    ranking.ideals[q] = prepare_query(
        ranking.loss, ranking.options, ranking.rows + first, end - first, ranking.discounts,
        [&](Index i) { return ranking.rows[ranking.by_label[end - 1 - i]].label; });
  });
  const RankingOptions& options = objective.ranking;
  const Index partners = std::min(options.pairs, options.draws_pairs ? Index{1} << 40 : longest);
  queue.in_batches(view.rows, 1024 * partners, group_size, [&](Range places) {
    add_pairs_of(queue, ranking, places, round.key, round.numbers);
  });
  const Real query_scale = as_real<Real>(round.query_scale);
  for_each(queue, view.rows, [=] HASTEN_KERNEL(Index place) {
    const Index q = ranking.query_of(place);
    const Index first = ranking.starts[q];
    const Real unit = 1 / ranking.scale_of(ranking.starts[q + 1] - first);
    const float score = ranking.rows[place].score;
    // Integers cannot carry the NaN that an infinite score has to give.
    const Real weight = unit * damped_weight(ranking.options, query_scale * view.weight(first),
                                             Real(ranking.pulls[q]) * unit) +
                        (score - score);
    out[ranking.by_score[place]] = {static_cast<float>(Real(ranking.sums[place].gradient) * weight),
                                    static_cast<float>(Real(ranking.sums[place].hessian) * weight)};
  });
}

template <class T, class Real>
OrderFreeSum sum_in(Queue& queue, const QueryMetric<Real> metric, Link link,
                    const DeviceScores& scores) {
  const ScoredView<T> view = scores.view<T>();
  const Orders orders = order_queries<T, Real>(queue, scores.queries(), view, link);
  const std::uint32_t* by_score = orders.by_score.data();
  const std::uint32_t* by_label = orders.by_label.data();
  const Index* starts = scores.queries().device_starts();
  return sum_terms<Real>(queue, scores.queries().count(), [=] HASTEN_KERNEL(Index q) {
    const Index first = starts[q];
    const Index end = starts[q + 1];
    return view.weight(first) *
           metric(
               end - first, [&](Index i) { return view.labels[by_score[first + i]]; },
               [&](Index i) { return view.labels[by_score[by_label[end - 1 - i]]]; });
  });
}

}  // namespace

void ranking_gradients(Queue& queue, const Objective& objective, const DeviceScores& scores,
                       const RankingRound& round, GradientPair* out) {
  with_real(queue, [&]<class Real>() { gradients_in<Real>(queue, objective, scores, round, out); });
}

OrderFreeSum sum_over_queries(Queue& queue, Rules rules, const QueryMetric<double>& metric,
                              Link link, const DeviceScores& scores) {
  return with_scores(queue, rules, [&]<class T, class Real>() {
    return sum_in<T, Real>(queue, as_real<Real>(metric), link, scores);
  });
}

}  // namespace hasten::gpu
