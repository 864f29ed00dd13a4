// float64 for kernels that must agree with the host to the bit, on any device.
#pragma once

#include "backends/gpu/group.hpp"
#include "hasten/trees.hpp"
#include "kernels/keys.hpp"

namespace hasten::gpu {

/// Calls function<Real>().
template <class Function>
decltype(auto) with_real(const Queue& queue, const Function& function) {
  if constexpr (!always_has_float64) {
    if (!queue.takes_float64()) return function.template operator()<EmulatedDouble>();
  }
  return function.template operator()<double>();
}

/// Calls function<T, Real>(), where T is the type of the scores.
template <class Function>
decltype(auto) with_scores(const Queue& queue, Rules rules, const Function& function) {
  return with_real(queue, [&]<class Real>() {
    return rules == Rules::xgboost ? function.template operator()<float, Real>()
                                   : function.template operator()<Real, Real>();
  });
}

/// The same bits, with `Real` for each double.
template <class Real>
Real as_real(double value) {
  return bits_as<Real>(value);
}
template <class Real, template <class> class Struct>
Struct<Real> as_real(const Struct<double>& value) {
  return bits_as<Struct<Real>>(value);
}

}  // namespace hasten::gpu
