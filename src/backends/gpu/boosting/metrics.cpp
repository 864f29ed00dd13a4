#include "backends/gpu/boosting/ranking.hpp"
#include "backends/gpu/order_free_sum.hpp"
#include "kernels/boosting/failure_times.hpp"

namespace hasten::gpu {
namespace {

template <class T, class Real>
OrderFreeSum sum_over_rows(Queue& queue, const ScoredView<T> view, const Objective& objective,
                           const Metric& metric) {
  const MetricKind kind = metric.kind;
  const bool over_classes = is_over_classes(kind);
  const Link link = over_classes ? Link::softmax : metric.link;
  const Index terms = over_classes ? 1 : view.outputs;
  std::vector<Real> values;
  for (Index k = 0; k < terms; ++k)
    values.push_back(as_real<Real>(term_parameter(metric, objective, k)));
  const Array<Real> uploaded(queue, values);
  const Real* parameters = uploaded.data();
  return sum_terms<Real>(queue, view.rows * terms, [=] HASTEN_KERNEL(Index i) {
    const Index output = terms == 1 ? 0 : i / view.rows;
    const Index row = i - output * view.rows;
    const auto predictions = view.template predictions<Real>(row, link);
    const Real label = view.label(row, output);
    Real term = 0.0;
    if (over_classes) {
      term = class_term<Real>(kind, view.outputs, static_cast<Index>(label), predictions);
    } else {
      const Real found = predictions(output);
      with_metric(kind, [&]<MetricKind Kind>() {
        term = metric_term<Kind>(parameters[output], found, label);
      });
    }
    const Real weight = view.weight(row);
    return weight == 0 ? weight : term * weight;
  });
}

template <class Real>
OrderFreeSum sum_over_intervals(Queue& queue, const ScoredView<float> view,
                                const Objective& objective, const MetricKind kind) {
  const Noise noise = objective.noise;
  const Real inverse_scale = as_real<Real>(1 / objective.noise_scale);
  return sum_terms<Real>(queue, view.rows, [=] HASTEN_KERNEL(Index row) {
    const float score = view.scores[row];
    const float lower = view.labels[row];
    const float upper = view.labels[view.rows + row];
    Real term = 0.0;
    if (kind == MetricKind::interval_regression_accuracy) {
      term = is_within_bounds<Real>(score, lower, upper);
    } else {
      with_noise(noise, [&]<Noise Kind>() {
        term = failure_time_loss<Kind>(score, lower, upper, inverse_scale);
      });
    }
    return term * Real(view.weight(row));
  });
}

template <class T, class Real>
Curve curve_of(Queue& queue, const ScoredView<T> view, const Metric& metric, Index output,
               Real scale) {
  const Index count = view.rows;
  const Link link = metric.link;
  const MetricKind kind = metric.kind;
  const bool is_class = view.outputs > 1 && view.label_stride == 0;
  const Array<std::uint32_t> key_array(queue, count);
  const Array<std::uint32_t> row_array(queue, count);
  std::uint32_t* keys = key_array.data();
  std::uint32_t* rows = row_array.data();
  for_each(queue, count, [=] HASTEN_KERNEL(Index row) {
    keys[row] = ~key_of(static_cast<float>(view.template predictions<Real>(row, link)(output)));
    rows[row] = static_cast<std::uint32_t>(row);
  });
  Segments(queue, {0, count}).sort(keys, rows);

  const Array<std::int64_t> positive_array(queue, count + 1);
  const Array<std::int64_t> negative_array(queue, count + 1);
  std::int64_t* positives = positive_array.data();
  std::int64_t* negatives = negative_array.data();
  for_each(queue, count + 1, [=] HASTEN_KERNEL(Index i) {
    const Index row = rows[at_most(i, count - 1)];
    const Real share = positive_share<Real>(view.label(row, output), output, is_class);
    const Real weight = view.weight(row) * scale;
    positives[i] = i < count ? static_cast<std::int64_t>(share * weight) : 0;
    negatives[i] = i < count ? static_cast<std::int64_t>((1 - share) * weight) : 0;
  });
  sum_before_each(queue, positive_array);
  sum_before_each(queue, negative_array);
  const OrderFreeSum area = sum_terms<Real>(queue, count, [=] HASTEN_KERNEL(Index i) {
    if (i + 1 < count && keys[i + 1] == keys[i]) return Real(0.0);
    const bool tied = i > 0 && keys[i - 1] == keys[i];
    const Index first =
        tied ? first_not<Index>(0, i, [&](Index j) { return keys[j] < keys[i]; }) : i;
    return piece_of_area<Real>(kind, {positives[first], negatives[first]},
                               {positives[i + 1], negatives[i + 1]});
  });
  return {area.value(), {positive_array.read(count, 1)[0], negative_array.read(count, 1)[0]}};
}

}  // namespace

OrderFreeSum DeviceScores::sum_metric(const Metric& metric) {
  const Objective& objective = parameters_.objective;
  if (is_over_queries(metric.kind))
    return sum_over_queries(queue_, parameters_.rules, query_metric(metric, objective), metric.link,
                            *this);
  if (is_over_intervals(metric.kind)) {
    return with_real(queue_, [&]<class Real>() {
      return sum_over_intervals<Real>(queue_, view<float>(), objective, metric.kind);
    });
  }
  return with_scores(queue_, parameters_.rules, [&]<class T, class Real>() {
    return sum_over_rows<T, Real>(queue_, view<T>(), objective, metric);
  });
}

std::optional<Curve> DeviceScores::curve(const Metric& metric, Index output, double weight_scale) {
  return with_scores(queue_, parameters_.rules, [&]<class T, class Real>() {
    return curve_of<T, Real>(queue_, view<T>(), metric, output, as_real<Real>(weight_scale));
  });
}

}  // namespace hasten::gpu
