#include "backends/cpu/neighbors/embedding.hpp"

#include "backends/cpu/neighbors/directions.hpp"
#include "core/dense.hpp"
#include "hasten/errors.hpp"
#include "kernels/neighbors/frame.hpp"

namespace hasten::cpu {

Embedding::Embedding(const Machine& machine, const DenseView& X, bool is_cosine, Index queries,
                     Index horizon)
    : routines_(machine.routines),
      is_cosine_(is_cosine),
      columns_(X.columns),
      stride_(round_up(X.columns, 16)),
      origin_(stride_) {
  find_origin(sample_of(X, 31));
  if (X.rows >= 2048 && queries >= 512 && columns_ <= 1 << 14)
    choose_directions(machine, X, queries, horizon);
}

double Embedding::factor_of(const void* row, DType dtype) const {
  if (!is_cosine_) return 1;
  const RowRoutines& rows = dtype == DType::float32 ? routines_.float_rows : routines_.double_rows;
  const double norm = rows.norm(row, Norm::l2, columns_);
  if (!std::isfinite(norm)) throw NonFiniteInput();
  return norm > 0 ? 1 / norm : 0;
}

void Embedding::find_origin(const DenseView& X) {
  Matrix columns(X.transposed());
  for (Index i = 0; i < X.rows; ++i) {
    const double factor = factor_of(X.address(i, 0), X.dtype);
    for (Index j = 0; j < columns_; ++j) {
      columns(j, i) *= factor;
      if (!std::isfinite(columns(j, i))) throw NonFiniteInput();
    }
  }
  const Frame frame = frame_of(std::move(columns));
  std::ranges::copy(frame.origin, origin_.begin());
  scale_ = frame.scale;
}

double Embedding::centre(const void* row, DType dtype, float* out) const {
  // Pulling rows into a ball never moves them apart, and keeps them within float32's range.
  constexpr double farthest = 1e12;
  Centring centring{origin_.data(), columns_, factor_of(row, dtype), scale_};
  const double norm = std::sqrt(routines_.distances.centre(row, dtype, centring, out));
  if (norm <= farthest) return norm;
  if (!std::isfinite(norm)) throw NonFiniteInput();
  centring.scale *= farthest / norm;
  routines_.distances.centre(row, dtype, centring, out);
  return farthest;
}

void Embedding::choose_directions(const Machine& machine, const DenseView& X, Index queries,
                                  Index horizon) {
  const DenseView rows = sample_of(X, std::clamp<Index>((1 << 21) / columns_, 512, 2048));
  const Buffer<float> values(rows.rows * stride_);
  parallel_for(machine.context, chunks_by_cost(rows.rows, columns_), [&](Range run, int) {
    for (Index i = run.first; i < run.end(); ++i)
      centre(rows.address(i, 0), X.dtype, &values[i * stride_]);
  });
  const DenseView sample{values.data(), DType::float32, rows.rows, columns_, stride_};
  leading_ = std::min<Index>(columns_, 16);
  // A projection shortens long distances too much to rule out any that is nearly as long.
  const bool may_project = 2 * horizon < X.rows && columns_ >= 64 && X.rows * queries >= 1 << 24;
  const Matrix directions = leading_directions(
      machine, sample, may_project ? std::min<Index>(columns_ / 32 * 16, 192) : leading_);
  const Index rank = std::max<Index>(horizon * sample.rows / X.rows, 1);
  if (may_project) projected_ = cheapest_width(machine, sample, directions, queries, rank);

  const Index kept = std::max(leading_, projected_);
  const Packer<float> packer(machine, {}, kept);
  panel_step_ = packer.panel_step(columns_);
  panels_ = Buffer<float>(packer.panels(kept) * panel_step_);
  packer.to_panels(directions.view().slice_rows(0, kept).transposed(), 0, panels_.data(),
                   panel_step_);
  // Each coordinate is a float32 sum over the columns, with a direction of unit length.
  error_ += std::sqrt(static_cast<double>(kept)) * static_cast<double>(columns_ + 4) * 0x1.1p-24;
}

void Embedding::load(const DenseView& X, Order order, Range places, Tile& tile) const {
  float* out = tile.centred.reserve(tile_size * stride_);
  tile.rows = places.count;
  const auto row_of = [&](Index k) { return order[places.first + k]; };
  visit_rows(X, places.count, row_of, [&](Index k) {
    tile.norms[k] = centre(X.address(row_of(k), 0), X.dtype, out + k * stride_);
  });
  std::fill(out + places.count * stride_, out + round_up(places.count, 8) * stride_, 0.0F);
}

DenseView Embedding::project(Tile& tile, Index count) const {
  const Index step = round_up(count, 16);
  const Index lanes = routines_.vector_bytes / Index{sizeof(float)};
  float* out = tile.projected.reserve(tile_size * step);
  routines_.float_tiles.row_products({tile.centred.data(), stride_, tile.rows, columns_,
                                      panels_.data(), ceil_div(count, lanes), panel_step_, out,
                                      step, false, Lookahead{}});
  return {out, DType::float32, tile.rows, count, step};
}

DenseView Embedding::coordinates(Tile& tile) const {
  if (projected_ > 0) return project(tile, projected_);
  return {tile.centred.data(), DType::float32, tile.rows, columns_, stride_};
}

Matrix Embedding::sample(const DenseView& X) const {
  const DenseView rows = sample_of(X, tile_size);
  Tile tile;
  load(rows, {}, {0, rows.rows}, tile);
  return Matrix(coordinates(tile));
}

double Embedding::reach(double limit, double query_norm) const {
  const double summing = static_cast<double>(columns_ + 8) * 0x1p-50;
  // The squares of a distance may underflow, and the cosine is rounded near one.
  const double distance = scale_ * std::sqrt(is_cosine_ ? 2 * (limit + summing) : limit + 1e-300);
  // The other row's norm is at most the query's plus the distance.
  return distance * (1 + summing) + error_ * (2 * query_norm + distance) + 1e-30;
}

}  // namespace hasten::cpu
