// The inner loops, as tables of functions. simd/ is compiled once per instruction set to fill them;
// everything else in this backend is compiled once, and does the threading and the buffers.
#pragma once

#include <cstdint>
#include <vector>

#include "hasten/transform.hpp"
#include "hasten/view.hpp"

namespace hasten::cpu {

/// Bytes that the next call will read, to be prefetched during this one.
struct Lookahead {
  const char* begin = nullptr;
  Index bytes = 0;
};

/// Converts and shifts a piece of a matrix. Each run of one vector's worth of columns is a panel:
/// element (i, j) goes to target[i * row_step + j / lanes * panel_step + j % lanes]. The last panel
/// is filled with zeros, and the arrays with one value per column are padded to match.
template <class T>
struct Pack {
  DenseView source;
  const T* shift;
  const T* shift_remainder;
  T* target;
  Index row_step;
  Index panel_step;
  double* sums;  ///< If not null, gains the column sums.
};

/// out(i, j) += Σ_r a(r, i) b(r, j), over `rows` rows of two packed matrices with adjacent rows.
template <class T>
struct ColumnProducts {
  const T* a;
  Index a_columns;
  const T* b;
  Index first_panel;  ///< Of b.
  Index end_panel;
  Index panel_step;
  Index rows;
  bool lower_only;  ///< Skips tiles above the diagonal.
  double* out;      ///< With rows and columns padded to whole vectors.
  Index out_step;
  Lookahead ahead;
};

/// out(i, j) (+)= Σ_k a(i, k) b(k, j), for row-major a and out, and packed b with adjacent rows.
template <class T>
struct RowProducts {
  const T* a;  ///< With rows padded to a multiple of 8, like `out`.
  Index a_step;
  Index rows;
  Index depth;
  const T* b;
  Index panels;
  Index panel_step;
  T* out;
  Index out_step;
  bool accumulate;
  Lookahead ahead;
};

template <class T>
struct TileRoutines {
  Index panels_per_tile;
  void (*pack)(const Pack<T>&);
  /// Multiplies each row of some panels by its root; `sums` gains their sums, times the roots
  /// again.
  void (*weigh)(T* panels, Index panel_count, Index panel_step, Index rows, const T* roots,
                double* sums);
  void (*add_column_products)(const ColumnProducts<T>&);
  void (*row_products)(const RowProducts<T>&);
};

/// Contiguous lines, and `count` vectors that are `step` apart. The vectors are of the arithmetic's
/// type, and padded with zeros to a multiple of 16.
struct ThinJob {
  DenseView lines;
  DType arithmetic;
  const void* vectors;
  const void* factors;
  Index count;
  Index step;
  double* out;  ///< A row for each vector, padded likewise.
  Index out_step;
  Lookahead ahead;
};

struct ThinRoutines {
  /// out(k, i) += line i · vector k; or with factors, Σ factor × (line - vector)².
  void (*add_dots)(const ThinJob&);
  /// Row k of out gains the sum over i of line i, times the i-th value of vector k.
  void (*add_combinations)(const ThinJob&);
};

inline constexpr Index most_direct_values = 256;

/// On `size` contiguous values of one type, with float64 arithmetic.
struct RowRoutines {
  double (*dot)(const void* row, const double* other, Index size);
  double (*squared_distance)(const void* row, const double* other, Index size);
  /// sums += weight * (row - origin)
  void (*add_shifted)(const void* row, const double* origin, double weight, double* sums,
                      Index size);
  /// sums += factorsᵀ X, for an X whose rows are contiguous.
  void (*add_combination)(const DenseView& X, const double* factors, double* sums);
  double (*norm)(const void* row, Norm norm, Index size);
  /// Each row's nearest point and its squared distance, with a row in each lane. X has any strides,
  /// and at most `most_direct_values` columns.
  void (*nearest)(const DenseView& X, const double* points, Index count, std::int32_t* labels,
                  double* squares);
  /// Finds infinity, and NaN unless it is allowed.
  bool (*all_finite)(const void* row, Index size, bool allow_nan);
};

/// Running sums per column, padded to whole vectors, of the values that are not NaN.
struct MomentSums {
  const double* origin;
  double* weight;
  double* deviations;  ///< Of weight × (x - origin).
  double* squares;
  double* minimum;
  double* maximum;
  double* missing;  ///< Becomes non-zero on NaN.
};

/// `Scaling` on a run of values. Its arrays have one value for each, or one for all if `uniform`.
struct ScaleRun {
  const void* in;
  Index in_stride;
  DType in_type;
  void* out;
  Index out_stride;
  DType out_type;
  Index size;
  const double* subtract;
  const double* factor;
  const double* add;
  bool uniform;
  bool divide;
  double low;
  double high;
};

struct ColumnRoutines {
  void (*add_moments)(const DenseView& X, const double* weights, const MomentSums& sums);
  /// Returns false if it met infinity.
  bool (*scale)(const ScaleRun&);
};

inline constexpr Index sparse_lanes = 4;

/// The step of dense rows that hold so many values.
constexpr Index sparse_width(Index values) {
  return values == 1 ? 1 : (values + sparse_lanes - 1) / sparse_lanes * sparse_lanes;
}

struct SparseRoutines {
  /// out = X dense
  void (*multiply)(const CsrView& X, const double* dense, Index width, double* out);
  /// The same for float32 values and one vector, which then takes half the cache.
  void (*multiply_narrow)(const CsrView& X, const float* vector, double* out);
  /// out += Xᵀ dense
  void (*add_transposed)(const CsrView& X, const double* dense, Index width, double* out);
};

/// Rows rounded to a grid of 16-bit integers; see grid.hpp.
struct GridRows {
  std::int16_t* values;
  Index stride;              ///< Even; rows are padded with zeros.
  std::int32_t* half_norms;  ///< Half the squared norm, rounded down.
  float* errors;             ///< At least the distance to the true row; infinity if unknown.
};

struct GridMap {
  const void* origin;  ///< Of the source's type, padded to a multiple of 32 with zeros.
  double scale;
  float radius;
};

/// Grid points in panels, one point per lane and two coordinates per word.
struct GridPanels {
  const std::int32_t* pairs;
  const std::int32_t* half_norms;
  Index width;  ///< The number of points, padded to whole vectors with points that are far away.
};

inline constexpr Index short_stride = 96;

struct NearestTwo {
  std::int32_t label;
  std::int32_t best;
  std::int32_t second;
};

/// One k-means++ round on some rows, in half squared grid steps. The arrays with one value per row
/// are padded to `step`, a multiple of 64, with a `closest` of zero.
struct SeedScores {
  const std::int32_t* half_squares;  ///< A row of `step` for each candidate.
  Index step;
  Index candidates;
  const double* closest;  ///< Squared distances, which `to_grid` converts.
  double to_grid;
  const float* errors;
  float rounding;        ///< Of a candidate.
  const float* weights;  ///< May be null.
  double* gains;         ///< Per candidate: gains Σ weight × max(closest - half square, 0).
  double* margins;       ///< Per candidate: gains a bound on the error of that.
  /// One bit per row, set if the candidate may be nearer than `closest`.
  std::uint64_t* marks;
  Index marks_step;
};

struct GridRoutines {
  /// The source's columns are contiguous.
  void (*round_rows)(const DenseView& source, const GridMap& map, const GridRows& out);
  /// Half the squared distances, less at most 1, from the listed rows to every point. `out` has
  /// room for a multiple of 8 rows.
  void (*half_squares)(const GridRows& rows, const std::int32_t* list, Index count,
                       const GridPanels& points, std::int32_t* out);
  /// For a `stride` that is a multiple of 32.
  std::int32_t (*dot)(const std::int16_t* a, const std::int16_t* b, Index stride);
  void (*nearest_two)(const std::int32_t* half_squares, Index width, Index rows, NearestTwo* out);
  /// The two steps above in one, with a row in each lane, for rows of at most `short_stride`.
  void (*nearest_two_of_short)(const GridRows& rows, const std::int32_t* list, Index count,
                               const GridRows& points, Index point_count, NearestTwo* out);
  /// Distances less `error`, rounded down.
  void (*lower_bounds)(const std::int32_t* half_squares, Index width, float error,
                       std::uint16_t* out);
  /// Subtracts the drifts, and returns the least bound. `size` is a multiple of 32.
  std::uint16_t (*loosen_bounds)(std::uint16_t* bounds, const std::uint16_t* drifts, Index size);
  /// Lists the bounds that are at most `limit`, and returns how many.
  Index (*list_within)(const std::uint16_t* bounds, Index size, std::uint16_t limit,
                       std::int32_t* out);
  void (*score_seeds)(const SeedScores&);
};

inline constexpr Index reflection_block = 8;

/// matrix -= last last_imageᵀ + last_image lastᵀ, and then image += matrix next. The matrix is
/// symmetric, `size` is whole blocks, and only the blocks on and above the diagonal are kept.
struct ReflectionStep {
  double* matrix;
  Index size;
  const double* last;
  const double* last_image;
  const double* next;
  double* image;
};

/// A symmetric tridiagonal matrix whose eigenvalues are within ±bound.
struct Bisection {
  const double* diagonal;
  const double* squares_above;
  Index size;
  double bound;
};

struct FactorRoutines {
  /// For the block of rows from `first`.
  void (*reflect_rows)(const ReflectionStep&, Index first);
  /// Writes out[first] to out[end], and on to a whole vector; out[0] is the largest.
  void (*leading_values)(const Bisection&, Index first, Index end, double* out);
};

// In boosting/routines.hpp.
struct HistogramRoutines;
struct LossRoutines;
// In trees/routines.hpp.
struct TreeRoutines;
// In linear/routines.hpp.
struct LinearRoutines;
// In neighbors/routines.hpp.
struct DistanceRoutines;
// In svm/routines.hpp.
struct SvmRoutines;
// In forest/routines.hpp.
struct ForestRoutines;
// In mixture/routines.hpp.
struct MixtureRoutines;
// In manifold/routines.hpp.
struct ManifoldRoutines;
// In order/routines.hpp.
struct OrderRoutines;
// In distances/routines.hpp.
struct PairwiseRoutines;

struct Routines {
  const char* name;
  Index vector_bytes;
  const TileRoutines<float>& float_tiles;
  const TileRoutines<double>& double_tiles;
  const RowRoutines& float_rows;
  const RowRoutines& double_rows;
  const ColumnRoutines& columns;
  const SparseRoutines& sparse;
  const GridRoutines& grid;
  const FactorRoutines& factors;
  const HistogramRoutines& histograms;
  const LossRoutines& losses;
  const TreeRoutines& trees;
  const ThinRoutines& thin;
  const LinearRoutines& linear;
  const DistanceRoutines& distances;
  const SvmRoutines& svm;
  const ForestRoutines& forest;
  const MixtureRoutines& mixture;
  const ManifoldRoutines& manifold;
  const OrderRoutines& order;
  const PairwiseRoutines& pairwise;
};

/// The instruction sets that this CPU can run, the best last.
std::vector<const Routines*> supported_routines();

/// Those that `HASTEN_ISA` names, or else the best.
const Routines& routines();

}  // namespace hasten::cpu
