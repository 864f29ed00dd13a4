// Coordinate descent on |r|² / 2 + l1 |w|₁ + l2 |w|² / 2, with scikit-learn's order of steps and
// its stopping rule, and gap-safe screening (Ndiaye, Fercoq, Gramfort and Salmon, 2017).
#pragma once

#include <cmath>
#include <optional>

#include "algorithms/linear/residuals.hpp"

namespace hasten::algorithms {

struct Penalty {
  double l1 = 0;
  double l2 = 0;
  bool positive = false;

  /// How strongly a coefficient is drawn from zero, before `l1` holds it back.
  [[nodiscard]] double pull(double slope) const { return positive ? slope : std::abs(slope); }
};

struct Gap {
  double value = 0;
  double largest_pull = 0;
  double objective = 0;  ///< Zero if the value is not its excess over the dual's.
};

/// With no penalty there is no dual, and the squared norm of the gradient stands in. Several
/// targets come one after another, and the L1 penalty is then on the length of each column's
/// coefficients.
Gap duality_gap(const Penalty& penalty, Doubles w, Doubles correlations, ResidualNorms norms,
                Index targets = 1);

struct Descent {
  Penalty penalty;
  /// The gap is looked at once no coefficient moves by more than this share of the largest.
  double tolerance = 0;
  double allowed_gap = 0;
  Index sweep_limit = 0;
  std::optional<std::uint32_t> seed{};
  /// Departs from scikit-learn's steps: between sweeps, it settles the coefficients that are not
  /// zero.
  bool hurries = false;
  /// Departs from them too, by leaps towards where the last few sweeps were heading.
  bool extrapolates = false;
  /// A start whose fitted values are far beyond the targets gives way to zeros.
  double target_squares = HUGE_VAL;
  bool screens = true;
  /// The start is kept as it is only if its gap is within this share of the allowed one.
  double opening_share = 1;
  bool checks_start = true;  ///< If not, there is always a sweep.
  bool ends_sooner = false;  ///< See `Quirks`.
};

struct DescentResult {
  double gap = 0;
  Index sweeps = 0;
};

/// From `w`, though the residuals begin at zero.
DescentResult descend(const Context& context, Residuals& residuals, std::span<double> w,
                      const Descent& descent);

/// The same for several targets at once, as in `duality_gap`.
DescentResult descend(const Context& context, std::span<Residuals* const> residuals,
                      std::span<double> w, const Descent& descent);

}  // namespace hasten::algorithms
