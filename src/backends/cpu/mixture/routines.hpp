// The inner loops of Gaussian mixtures. Scores are found with a row in each lane, so that narrow
// data wastes none; sums with a column in each lane, so that rows without a share can be skipped.
#pragma once

#include "hasten/view.hpp"

namespace hasten::cpu {

/// A strip is this many vectors of rows, column after column.
inline constexpr Index strip_vectors = 3;
/// The columns of a factor that are multiplied together.
inline constexpr Index factor_band = 4;

struct Strips {
  const double* values;
  Index count;
  Index columns;
};

/// (x - mean) factor. Entry (i, j) of the factor is at
/// j / factor_band * band_step + i * row_step + j % factor_band.
struct StripMap {
  const double* mean;
  const double* factor;
  Index band_step;
  Index row_step;
  bool is_upper;    ///< Then the zeros below each band are not read.
  double* scratch;  ///< Room for one strip.
};

/// Values for whole strips of rows, component after component and `step` apart.
struct ComponentRuns {
  double* values;
  Index step;
  Index components;
  Index rows;
};

/// The rows of one component. All arrays with a value per column are padded to whole vectors.
struct ComponentRows {
  const double* rows;
  Index step;  ///< The padded number of columns.
  Index count;
  const double* shares;
  double floor;
  const double* origin;
  std::int32_t* list;  ///< Room for `count`, padded too.
  double* share_sum;
  double* gaps;
  double* squares;  ///< May be null.
  /// If not null, these get the gaps of the rows above the floor, in panels: as they are, and times
  /// the shares.
  double* plain;
  double* weighted;
  Index panel_step;
};

struct MixtureRoutines {
  /// The last strip is filled with zeros.
  void (*to_strips)(const DenseView& X, double* out);
  /// `out` gets strips, and may be where they came from.
  void (*map)(const Strips&, const StripMap&, double* out);
  /// `out` gets the squared length of each mapped row.
  void (*mapped_squares)(const Strips&, const StripMap&, double* out);
  /// Σ ((x - mean) × factor)² for each row of the means and of the factors, which may be null.
  void (*axis_squares)(const Strips&, const double* means, const double* factors,
                       const ComponentRuns& out);
  /// Turns squares into scores, and finds each row's highest and its component.
  void (*score)(const ComponentRuns&, const double* offsets, const double* slopes, double* highest,
                double* labels);
  /// Turns scores into shares, which are zero below exp(least), and `highest` into log densities.
  void (*normalize)(const ComponentRuns&, double least, double* highest, double* scratch);
  /// Adds to the sums, and returns how many rows were above the floor.
  Index (*add_component)(const ComponentRows&);
};

}  // namespace hasten::cpu
