// Not public, and neither are the fields of this type.
#pragma once

namespace hasten::detail {

/// Details in which releases of scikit-learn differ. Each goes with the last that needs it.
struct Quirks {
  /// From 1.10 on, coordinate descent checks its gap after every sweep over a single column, and
  /// takes one within rounding for zero.
  bool ends_descent_sooner = false;
  /// Before 1.9, a split of the missing values from all others loses a tie against one that sends
  /// them left.
  bool tries_missing_alone_last = false;
  /// From 1.10 on, the side for missing values is drawn before the threshold.
  bool draws_missing_side_first = false;
  /// Before 1.9, a mini-batch draws every row as often, and counts it by its weight.
  bool draws_batches_evenly = false;
};

}  // namespace hasten::detail
