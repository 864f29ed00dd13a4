// Every machine's dual, in one form: with signed coefficients β, minimise ½ βᵀKβ - targetsᵀβ within
// bounds, and keep the sum of each of one or two groups. A variable's pull is its target less Kβ.
// At the optimum none that can rise is pulled more than one of its group that can fall.
#pragma once

#include "core/parallel.hpp"
#include "kernels/backend.hpp"
#include "kernels/svm.hpp"

namespace hasten::algorithms {

struct Dual {
  std::vector<std::int32_t> places;  ///< In the kernel matrix; two variables may share one.
  std::vector<double> values;
  std::vector<double> pulls;
  std::vector<double> lows;
  std::vector<double> highs;
  Index first_group = 0;  ///< Its size.

  [[nodiscard]] Index size() const { return std::ssize(places); }
  [[nodiscard]] bool can_rise(Index v) const { return values[v] < highs[v]; }
  [[nodiscard]] bool can_fall(Index v) const { return values[v] > lows[v]; }
  [[nodiscard]] std::vector<Range> groups() const;

  void add(std::int32_t place, double value, double pull, double low, double high);
  /// The variables are listed in rising order.
  [[nodiscard]] Dual subset(Places variables) const;
};

/// The pulls that bound a group's intercept.
struct Extremes {
  double rising;   ///< The greatest among those that can rise.
  double falling;  ///< The least among those that can fall.

  [[nodiscard]] double gap() const { return rising - falling; }
};

/// Throws `NonFiniteInput` if a pull is not finite.
Extremes extremes_of(const Dual& dual, Range group);
double intercept_of(const Dual& dual, Range group);

/// At most `size` variables, in rising order: some of those `carried` over, and the worst placed.
std::vector<std::int32_t> working_set(const Context& context, const Dual& dual,
                                      std::span<const Extremes> extremes, Places carried,
                                      Index size);

/// Those that are not pulled against a bound harder than any other is pulled from it.
std::vector<std::int32_t> active_variables(const Dual& dual, std::span<const Extremes> extremes);

}  // namespace hasten::algorithms
