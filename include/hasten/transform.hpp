// Row-by-row transforms. Parameters are in host memory. After an error `out` is unspecified, unless
// it is X itself: input is then checked before the first write.
#pragma once

#include <limits>

#include "hasten/context.hpp"

namespace hasten {

/// clip((x - subtract) * factor + add, low, high), or with a division by `factor`. Each step is
/// rounded to float64, and the result once more to the output's type.
struct Scaling {
  Doubles subtract{};
  Doubles factor{};
  bool divide = false;
  Doubles add{};
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Scales each column. NaN passes through; infinity throws `NonFiniteInput`. `out` has X's type and
/// shape; for sparse X it is one row, of the stored values, and only `factor` and the limits apply.
void scale_columns(const Context& context, const Table& X, const Scaling& scaling,
                   const MutableDenseView& out);

/// The same with one factor per row, which scales the columns of a CSC matrix.
void scale_rows(const Context& context, const CsrView& X, const Scaling& scaling,
                const MutableDenseView& out);

enum class Norm : std::uint8_t { l1, l2, max };

/// Divides each row by its norm; `out` is as for `scale_columns`. As in scikit-learn, a dense row
/// with a norm under ten rounding errors, or a sparse row of zeros, stays as it is.
void normalize_rows(const Context& context, const Table& X, Norm norm, const MutableDenseView& out);

/// ((x - shift) weights) * scale + offset.
struct LinearMap {
  Doubles shift{};
  DenseView weights{};  ///< One row per column of X.
  Doubles scale{};
  Doubles offset{};
};

/// Computes in float32 if X and `out` both are, else in float64. Throws `NonFiniteInput`.
void project(const Context& context, const Table& X, const LinearMap& map,
             const MutableDenseView& out);

}  // namespace hasten
