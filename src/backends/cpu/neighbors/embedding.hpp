// Float32 coordinates in which no two rows are further apart than they truly are, but for rounding.
//
// Rows are centred and scaled, and for the cosine normalised first. They may then be projected on
// orthonormal directions. Those are about the leading principal ones of a sample, but the choice
// affects the speed alone.
#pragma once

#include "backends/cpu/neighbors/search.hpp"
#include "backends/cpu/packing.hpp"

namespace hasten::cpu {

class Embedding {
 public:
  /// With the number of queries to come, which says how much work is worth doing here, and the
  /// search's horizon.
  Embedding(const Machine& machine, const DenseView& X, bool is_cosine, Index queries,
            Index horizon);

  /// The number of coordinates for a tree, which is zero if none would pay.
  [[nodiscard]] Index leading() const { return leading_; }

  /// Up to `tile_size` rows.
  struct Tile {
    Buffer<float> centred;
    Buffer<float> projected;
    Index rows = 0;
    std::array<double, tile_size> norms{};
  };
  /// Throws `NonFiniteInput`.
  void load(const DenseView& X, Order order, Range places, Tile& tile) const;
  /// Each is valid until the next is called.
  DenseView coordinates(Tile& tile) const;
  DenseView leading_coordinates(Tile& tile) const { return project(tile, leading_); }
  /// Some rows' coordinates.
  [[nodiscard]] Matrix sample(const DenseView& X) const;

  /// How far from a query's coordinates those of a row within `limit` of it can be.
  [[nodiscard]] double reach(double limit, double query_norm) const;

 private:
  double centre(const void* row, DType dtype, float* out) const;
  [[nodiscard]] double factor_of(const void* row, DType dtype) const;
  DenseView project(Tile& tile, Index count) const;
  void find_origin(const DenseView& X);
  void choose_directions(const Machine& machine, const DenseView& X, Index queries, Index horizon);

  const Routines& routines_;
  bool is_cosine_;
  Index columns_;
  Index stride_;
  std::vector<double> origin_;
  double scale_ = 1;
  Index leading_ = 0;
  Index projected_ = 0;
  Buffer<float> panels_;
  Index panel_step_ = 0;
  double error_ = 0x1p-21;  ///< Of a row's coordinates, as a share of its norm.
};

}  // namespace hasten::cpu
