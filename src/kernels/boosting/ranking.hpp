// The metrics of a query, and LambdaMART's terms for a pair of rows (Burges, "From RankNet to
// LambdaRank to LambdaMART", 2010), scaled as XGBoost scales them.
#pragma once

#include "kernels/boosting/losses.hpp"
#include "kernels/boosting/row_numbers.hpp"

namespace hasten {

/// Labels for the exponential gain are whole numbers up to this.
inline constexpr double most_relevance = 31;

template <class Real>
HASTEN_SHARED Real relevance_gain(Real label, bool exponential_gain) {
  if (!exponential_gain) return label;
  return Real((std::int64_t{1} << static_cast<int>(static_cast<float>(label))) - 1);
}

/// 1 / log2(place + 2), with places counted from zero.
template <class Real = double>
HASTEN_SHARED Real place_discount(Index place) {
  return 0.6931471805599453 / logarithm(Real(place + 2));
}

struct RankingRound {
  std::uint64_t key;
  RowNumbers numbers;
  double query_scale;  ///< Multiplies every query's weight.
};

/// A row of a query, in the order of the scores.
template <class Real>
struct RankedRow {
  float score = 0;
  float label = 0;
  Real gain = 0.0;       ///< NDCG: of the label. MAP: the relevant rows down to here.
  Real precision = 0.0;  ///< MAP: the sum of 1 / rank over those rows.
};

/// Fills in a query's gains and precisions, and returns what divides its metric. best_label(i) is
/// the i-th highest.
template <class Real, class BestLabel>
HASTEN_SHARED Real prepare_query(Loss loss, const RankingOptions& options, RankedRow<Real>* rows,
                                 Index size, const Real* discounts, const BestLabel& best_label) {
  Real ideal = 0.0;
  Real precision = 0.0;
  for (Index i = 0; i < size && loss != Loss::pairwise; ++i) {
    if (loss == Loss::map) {
      rows[i].gain = ideal += rows[i].label;
      rows[i].precision = precision += rows[i].label / Real(i + 1);
      continue;
    }
    rows[i].gain = relevance_gain<Real>(rows[i].label, options.exponential_gain);
    if (options.draws_pairs || i < options.pairs)
      ideal += relevance_gain<Real>(best_label(i), options.exponential_gain) * discounts[i];
  }
  return ideal;
}

/// A query, as `prepare_query` leaves it.
template <class Real>
struct RankedQuery {
  Loss loss;
  const RankedRow<Real>* rows;
  const Real* discounts;
  Real scale;
  bool divides_by_distance;

  RankedQuery() = default;
  HASTEN_SHARED RankedQuery(Loss loss, const RankingOptions& options, const RankedRow<Real>* rows,
                            Index size, const Real* discounts, Real ideal)
      : loss(loss),
        rows(rows),
        discounts(discounts),
        scale(ideal > 0 ? 1 / ideal : 0),
        divides_by_distance(options.divides_by_distance && rows[0].score != rows[size - 1].score) {}

  /// For the upper of two rows whose labels differ. The lower one's gradient is the opposite.
  [[nodiscard]] HASTEN_SHARED Derivatives<Real> pair(Index upper, Index lower) const {
    const bool in_order = rows[upper].label > rows[lower].label;
    const Real gap = rows[upper].score - rows[lower].score;
    const Real weight = absolute(change_if_swapped(upper, lower)) /
                        (divides_by_distance ? absolute(gap) + 0.01 : 1);
    const Real wrong = 1 / (1 + exponential(in_order ? gap : -gap));
    return {(in_order ? -wrong : wrong) * weight,
            2 * at_least(wrong * (1 - wrong), 1e-16) * weight};
  }

  [[nodiscard]] HASTEN_SHARED Real change_if_swapped(Index upper, Index lower) const {
    const RankedRow<Real>& high = rows[upper];
    const RankedRow<Real>& low = rows[lower];
    if (loss == Loss::pairwise) return 1;
    if (loss == Loss::ndcg)
      return (high.gain - low.gain) * (discounts[upper] - discounts[lower]) * scale;
    // The relevant one moves, and each relevant row between gains or loses one above it.
    const Real above = high.gain - high.label + 1;
    const Real between = rows[lower - 1].precision - high.precision;
    return (above / Real(upper + 1) - low.gain / Real(lower + 1) + between) * scale;
  }
};

/// A query's weight, damped if it has many pairs. `pull` is twice the sizes of their gradients.
template <class Real>
HASTEN_SHARED Real damped_weight(const RankingOptions& options, Real weight, Real pull) {
  if (!options.normalizes) return weight;
  if (options.draws_pairs) return weight / Real(options.pairs);
  return pull > 0 ? weight * (log_one_plus(pull) / (0.6931471805599453 * pull)) : weight;
}

/// A row draws its partners from those with another label. Gives one's place in the order of the
/// labels, where `alike` rows from `first_alike` on have the row's own.
HASTEN_SHARED Index draw_partner(std::uint64_t row_key, Index draw, Index size, Index first_alike,
                                 Index alike) {
  const auto drawn = static_cast<Index>(keyed_word(row_key, draw) % (size - alike));
  return drawn >= first_alike ? drawn + alike : drawn;
}

template <class Real>
struct QueryMetric {
  MetricKind kind;
  bool exponential_gain;
  Index most_rows;  ///< Zero is all.
  Real without_relevant_rows;

  /// label(i) is that of the row with the i-th highest score, and best_label(i) the i-th highest.
  template <class Label, class BestLabel>
  HASTEN_SHARED Real operator()(Index size, const Label& label, const BestLabel& best_label) const {
    const Index counted = most_rows > 0 ? at_most(size, most_rows) : size;
    Real found = 0.0;
    Real ideal = 0.0;
    if (kind == MetricKind::ndcg) {
      for (Index i = 0; i < counted; ++i) {
        const Real discount = place_discount<Real>(i);
        found += relevance_gain<Real>(label(i), exponential_gain) * discount;
        ideal += relevance_gain<Real>(best_label(i), exponential_gain) * discount;
      }
    } else {
      Real hits = 0.0;
      for (Index i = 0; i < counted; ++i) {
        found += (hits += label(i)) * label(i) / Real(i + 1);
        ideal += best_label(i);
      }
      if (kind == MetricKind::pre) return hits / Real(counted);
    }
    return ideal > 0 ? found / ideal : without_relevant_rows;
  }
};

inline QueryMetric<double> query_metric(const Metric& metric, const Objective& objective) {
  return {metric.kind, objective.ranking.exponential_gain, static_cast<Index>(metric.parameter),
          metric.without_relevant_rows};
}

}  // namespace hasten
