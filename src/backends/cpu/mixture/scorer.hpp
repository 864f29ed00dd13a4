#pragma once

#include "backends/cpu/mixture/routines.hpp"
#include "backends/cpu/rows.hpp"
#include "kernels/mixture.hpp"

namespace hasten::cpu {

/// How many rows are taken together: whole strips on every instruction set.
Index mixture_tile_rows(CovarianceType type, Index columns, Index rows);

/// Scores tiles of rows against the components. The workers share one.
class MixtureScorer {
 public:
  /// One worker's results, which last until its next tile.
  struct Tile {
    ComponentRuns runs;  ///< The scores, and after `normalize` the shares.
    double* highest;     ///< After `normalize`, the log densities.
    double* labels;      ///< Lost in `normalize`.
  };

  MixtureScorer(const Machine& machine, const Gaussians& gaussians, Index rows);

  [[nodiscard]] Index tile_rows() const { return tile_rows_; }
  /// About the simple operations for a row.
  [[nodiscard]] Index row_cost() const;

  Tile score(const DenseView& rows, int worker);
  void normalize(const Tile& tile, double least) const;

 private:
  [[nodiscard]] StripMap map_of(Index factor, const double* mean, double* scratch) const;
  void squares_by_rows(const DenseView& rows, const ComponentRuns& out) const;

  const Machine& machine_;
  const Gaussians& gaussians_;
  Index columns_;
  Index tile_rows_;
  Index factor_count_;
  bool by_rows_;  ///< So few rows would not pay for a strip, or for a look at the factors.
  std::vector<char> is_upper_;
  Buffer<double> packed_;  ///< The factors by bands, if that pays.
  PerWorker<Buffer<double>> scratch_;
};

}  // namespace hasten::cpu
