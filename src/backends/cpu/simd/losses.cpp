// Plain loops over the shared formulas, which the compiler vectorises.
#include "backends/cpu/boosting/routines.hpp"
#include "backends/cpu/simd/vector.hpp"
#include "kernels/boosting/failure_times.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

/// out[i] is derive(i) times the row's weight.
template <class T, class Derive>
HASTEN_INLINE void store_weighted(const ScoredRun& run, T positive_weight,
                                  GradientPair* __restrict out, const Derive& derive) {
  const auto* labels = static_cast<const T*>(run.labels);
  const auto* weights = static_cast<const T*>(run.weights);
  const Index count = run.count;
  const auto store_one = [&](Index i, T weight) __attribute__((always_inline)) {
    const Derivatives<T> found = derive(i);
    weight *= labels[i] == 1 ? positive_weight : 1;
    out[i].gradient = static_cast<float>(found.gradient * weight);
    out[i].hessian = static_cast<float>(found.hessian * weight);
  };
  if (weights == nullptr) {
    for (Index i = 0; i < count; ++i) store_one(i, 1);
  } else {
    for (Index i = 0; i < count; ++i) store_one(i, weights[i]);
  }
}

template <class T, Loss Kind>
void gradients_of(const ScoredRun& run, const LossConstants constants,
                  GradientPair* __restrict out) {
  const auto* scores = static_cast<const T*>(run.scores);
  const auto* labels = static_cast<const T*>(run.labels);
  store_weighted<T>(run, constants.positive_weight, out,
                    [&](Index i) __attribute__((always_inline)) {
                      return derivatives<Kind>(constants, scores[i], labels[i]);
                    });
}

void gradients(const ScoredRun& run, const LossConstants& constants, GradientPair* out) {
  with_loss(constants.loss, [&]<Loss Kind>() {
    (run.dtype == DType::float32 ? gradients_of<float, Kind>
                                 : gradients_of<double, Kind>)(run, constants, out);
  });
}

/// The classes are `stride` apart in `scores`, and `count` apart in `out`, which may be `scores`.
template <class T>
void softmax(const T* scores, Index classes, Index stride, Index count, T* out) {
  T highest[scored_run];
  T totals[scored_run];
  for (Index i = 0; i < count; ++i) highest[i] = scores[i], totals[i] = 0;
  for (Index k = 1; k < classes; ++k) {
    for (Index i = 0; i < count; ++i) highest[i] = greater(highest[i], scores[k * stride + i]);
  }
  for (Index k = 0; k < classes; ++k) {
    HASTEN_INDEPENDENT for (Index i = 0; i < count; ++i) totals[i] += out[k * count + i] =
        exponential(scores[k * stride + i] - highest[i]);
  }
  for (Index k = 0; k < classes; ++k) {
    for (Index i = 0; i < count; ++i) out[k * count + i] /= totals[i];
  }
}

template <class T>
void softmax_gradients_of(const ScoredRun& run, const LossConstants constants, Index classes,
                          Index stride, void* scratch, GradientPair* out) {
  const auto* labels = static_cast<const T*>(run.labels);
  softmax(static_cast<const T*>(run.scores), classes, stride, run.count, static_cast<T*>(scratch));
  for (Index k = 0; k < classes; ++k) {
    const T* probabilities = static_cast<const T*>(scratch) + k * run.count;
    const auto label = static_cast<T>(k);
    store_weighted<T>(run, 1, out + k * stride, [&](Index i) __attribute__((always_inline)) {
      return derivatives<Loss::softmax, T>(constants, probabilities[i], labels[i] == label ? 1 : 0);
    });
  }
}

void softmax_gradients(const ScoredRun& run, const LossConstants& constants, Index classes,
                       Index stride, double* scratch, GradientPair* out) {
  (run.dtype == DType::float32
       ? softmax_gradients_of<float>
       : softmax_gradients_of<double>)(run, constants, classes, stride, scratch, out);
}

template <Noise Kind>
void interval_gradients_of(const ScoredRun& run, const float* upper, double inverse_scale,
                           GradientPair* __restrict out) {
  const auto* scores = static_cast<const float*>(run.scores);
  const auto* lower = static_cast<const float*>(run.labels);
  for (Index i = 0, count = run.count; i < count; ++i) {
    const GradientPair pair =
        failure_time_derivatives<Kind>(scores[i], lower[i], upper[i], inverse_scale);
    out[i].gradient = pair.gradient;
    out[i].hessian = pair.hessian;
  }
}

void interval_gradients(const ScoredRun& run, const float* upper, Noise noise, double scale,
                        GradientPair* out) {
  with_noise(noise, [&]<Noise Kind>() { interval_gradients_of<Kind>(run, upper, 1 / scale, out); });
  const auto* weights = static_cast<const float*>(run.weights);
  if (weights == nullptr) return;
  for (Index i = 0; i < run.count; ++i) out[i].gradient *= weights[i], out[i].hessian *= weights[i];
}

void interval_terms(const ScoredRun& run, const float* upper, Noise noise, double scale,
                    MetricKind kind, double* __restrict out) {
  const auto* scores = static_cast<const float*>(run.scores);
  const auto* lower = static_cast<const float*>(run.labels);
  const Index count = run.count;
  if (kind == MetricKind::interval_regression_accuracy) {
    for (Index i = 0; i < count; ++i)
      out[i] = is_within_bounds<double>(scores[i], lower[i], upper[i]);
    return;
  }
  with_noise(noise, [=]<Noise Kind>() {
    for (Index i = 0; i < count; ++i)
      out[i] = failure_time_loss<Kind>(scores[i], lower[i], upper[i], 1 / scale);
  });
}

void apply_link(Link link, double* values, Index outputs, Index count) {
  const Index size = outputs * count;
  if (link == Link::softmax) {
    softmax(values, outputs, count, count, values);
  } else if (link == Link::sigmoid) {
    for (Index i = 0; i < size; ++i) values[i] = linked(Link::sigmoid, values[i]);
  } else if (link == Link::exponential) {
    for (Index i = 0; i < size; ++i) values[i] = linked(Link::exponential, values[i]);
  } else if (link == Link::step) {
    for (Index i = 0; i < size; ++i) values[i] = linked(Link::step, values[i]);
  }
}

template <class T, MetricKind Kind>
void terms_of(const void* labels, Index count, double parameter, double* __restrict values) {
  for (Index i = 0; i < count; ++i)
    values[i] = metric_term<Kind>(parameter, values[i], static_cast<const T*>(labels)[i]);
}

void metric_terms(const ScoredRun& run, MetricKind kind, double parameter, double* values) {
  with_metric(kind, [&]<MetricKind Kind>() {
    (run.dtype == DType::float32
         ? terms_of<float, Kind>
         : terms_of<double, Kind>)(run.labels, run.count, parameter, values);
  });
}

// In these two, even lanes hold gradients and odd lanes hessians.

void largest(const GradientPair* pairs, Index count, std::int64_t* out) {
  const auto* values = reinterpret_cast<const float*>(pairs);
  Ints most{};
  for (Index i = 0; i < 2 * count; i += lanes<float>)
    most = greater(most, Ints(read<float>(values + i, 1, 2 * count - i)) & 0x7fffffff);
  for (int k = 0; k < lanes<float>; ++k) out[k % 2] = greater<std::int64_t>(out[k % 2], most[k]);
}

void sum(const GradientPair* pairs, Index count, FixedScale scale, std::int64_t* out) {
  const auto* values = reinterpret_cast<const float*>(pairs);
  const Reals scales = alternating(scale.gradient, scale.hessian);
  Longs sums{};
  Longs sizes{};
  for (Index i = 0; i < 2 * count; i += lanes<double>) {
    const Longs fixed = to_whole(read<double>(values + i, 1, 2 * count - i) * scales);
    sums += fixed;
    sizes += magnitude(fixed);
  }
  for (int k = 0; k < lanes<double>; ++k) {
    out[k % 2] += sums[k];
    out[2 + k % 2] += sizes[k];
  }
}

}  // namespace

constinit const LossRoutines loss_routines{gradients,
                                           softmax_gradients,
                                           interval_gradients,
                                           interval_terms,
                                           apply_link,
                                           metric_terms,
                                           largest,
                                           sum};

}  // namespace hasten::cpu::HASTEN_ISA
