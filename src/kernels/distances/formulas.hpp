// Every distance is a function of one or two sums over the columns, and of a size for each row.
#pragma once

#include "hasten/distances.hpp"
#include "kernels/elementary.hpp"

namespace hasten {

enum class Term : std::uint8_t {
  none,
  product,
  squared_gap,
  gap,
  largest_gap,
  powered_gap,
  relative_gap,
  inequality,
  joint_size,
  present_squared_gap,
  presence
};

template <class Real>
struct PairFormula {
  Dissimilarity kind;
  Term first;
  Term second;
  Real p;
  Real columns;
  Real least_norm;  ///< For cosines: a shorter row is taken to have a norm of one.
};

/// Calls function<term>(), so that a loop within need not choose.
template <Term Last = Term::presence, class Function>
HASTEN_SHARED void with_term(Term term, const Function& function) {
  if (term == Last) return function(std::integral_constant<Term, Last>{});
  if constexpr (Last > Term::product) with_term<Term(static_cast<int>(Last) - 1)>(term, function);
}

template <class Real>
HASTEN_SHARED Real real_power(Real base, Real exponent) {
  return base > Real(0x1p-1022) ? exponential(exponent * logarithm(base)) : Real(0);
}

/// V may be a vector, for every term but the power.
template <Term T, class V>
HASTEN_SHARED V with_pair(V total, V a, V b, V p) {
  const V zero{};
  const auto size = [](V x) __attribute__((always_inline)) { return x > -x ? x : -x; };
  const V gap = size(a - b);
  if constexpr (T == Term::product) return total + a * b;
  if constexpr (T == Term::squared_gap) return total + (a - b) * (a - b);
  if constexpr (T == Term::gap) return total + gap;
  if constexpr (T == Term::largest_gap) return total > gap ? total : gap;
  if constexpr (T == Term::powered_gap) return total + real_power(gap, p);
  if constexpr (T == Term::relative_gap)
    return total + (gap > zero ? gap / (size(a) + size(b)) : zero);
  if constexpr (T == Term::inequality) return total + (a == b ? zero : zero + 1);
  if constexpr (T == Term::joint_size) return total + size(a + b);
  if constexpr (T == Term::present_squared_gap) return total + (gap >= zero ? gap * gap : zero);
  if constexpr (T == Term::presence) return total + (gap >= zero ? zero + 1 : zero);
}

/// What `distance_from` needs to know of a row.
template <class Real>
HASTEN_SHARED Real row_size(const PairFormula<Real>& formula, Real square) {
  const Real norm = root_of(square);
  if (formula.kind == Dissimilarity::correlation) return 1 / norm;
  if (formula.kind != Dissimilarity::cosine) return square;
  return norm > formula.least_norm ? 1 / norm : Real(1);
}

template <class Real>
HASTEN_SHARED Real distance_from(Dissimilarity kind, const PairFormula<Real>& formula, Real first,
                                 Real second, Real a, Real b) {
  const Real unequal = (a + b) - 2 * first;
  switch (kind) {
    case Dissimilarity::euclidean:
      return root_of(at_least(unequal, 0));
    case Dissimilarity::squared_euclidean:
      return at_least(unequal, 0);
    case Dissimilarity::minkowski:
      return formula.first == Term::squared_gap ? root_of(first) : real_power(first, 1 / formula.p);
    case Dissimilarity::nan_euclidean:
      return root_of(first / second * formula.columns);
    case Dissimilarity::cosine:
    case Dissimilarity::correlation:
      return at_most(at_least(1 - first * (a * b), 0), 2);
    case Dissimilarity::bray_curtis:
      return first / second;
    case Dissimilarity::hamming:
      return first / formula.columns;
    case Dissimilarity::dice:
      return unequal / (a + b);
    case Dissimilarity::jaccard:
      return unequal / at_least(first + unequal, 1);
    case Dissimilarity::rogers_tanimoto:
      return 2 * unequal / (formula.columns + unequal);
    case Dissimilarity::russell_rao:
      return (formula.columns - first) / formula.columns;
    case Dissimilarity::sokal_sneath:
      return 2 * unequal / (first + 2 * unequal);
    case Dissimilarity::yule: {
      const Real crossed = (a - first) * (b - first);
      return 2 * crossed / at_least(first * (formula.columns - first - unequal) + crossed, 1);
    }
    default:
      return first;
  }
}

}  // namespace hasten
