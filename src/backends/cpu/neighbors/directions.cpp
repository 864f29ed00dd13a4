#include "backends/cpu/neighbors/directions.hpp"

#include <cmath>

#include "core/linalg.hpp"
#include "kernels/elementary.hpp"

namespace hasten::cpu {
namespace {

/// Gram and Schmidt's method. Done twice, it is exact to rounding.
void orthonormalize_rows(const Machine& machine, Matrix& vectors) {
  const RowRoutines& rows = machine.rows();
  const Index size = vectors.columns();
  const std::vector<double> zeros(size);
  for (Index i = 0; i < vectors.rows(); ++i) {
    double* vector = vectors.row(i).data();
    const double before = rows.dot(vector, vector, size);
    for (Index k = 0; k < i; ++k) {
      const double* earlier = vectors.row(k).data();
      rows.add_shifted(earlier, zeros.data(), -rows.dot(earlier, vector, size), vector, size);
    }
    const double left = rows.dot(vector, vector, size);
    if (left > 1e-16 * before && std::isnormal(left))
      scale(vectors.row(i), 1 / std::sqrt(left));
    else
      vectors.set_row(i, zeros);
  }
}

DenseView project(const Machine& machine, const DenseView& sample, const Matrix& directions,
                  Buffer<float>& buffer) {
  const auto out =
      row_major(buffer.reserve(sample.rows * directions.rows()), sample.rows, directions.rows());
  product_kernels(machine)->project(sample, {.weights = directions.view().transposed()}, out);
  return out;
}

}  // namespace

Matrix leading_directions(const Machine& machine, const DenseView& sample, Index count) {
  Matrix directions(count, sample.columns);
  for (Index k = 0; k < std::ssize(directions.values()); ++k)
    directions.data()[k] = keyed_uniform(0, k) - 0.5;
  Buffer<float> buffer;
  for (int round = 0; round < 3; ++round) {
    directions =
        product_kernels(machine)->cross(project(machine, sample, directions, buffer), sample, {});
    orthonormalize_rows(machine, directions);
  }
  orthonormalize_rows(machine, directions);
  return directions;
}

Index cheapest_width(const Machine& machine, const DenseView& sample, const Matrix& directions,
                     Index queries, Index rank) {
  constexpr Index probes = 16;
  constexpr Index step = 16;
  // In multiplications on the grid, for each column: an exact check, and a projection.
  constexpr double check_cost = 40;
  constexpr double projection_cost = 2;
  Buffer<float> buffer;
  const Matrix projected(project(machine, sample, directions, buffer));
  const Index widths = directions.rows() / step;
  // For each probe and width, the rows that only an exact check would show to be beyond its limit.
  Matrix survivors(probes, widths);
  parallel_for(machine.context, probes, [&](Index probe, int) {
    const Index own = probe * sample.rows / probes;
    const Matrix values(sample.slice_rows(own, 1));
    std::vector<double> squares(sample.rows);
    for (Index i = 0; i < sample.rows; ++i) {
      squares[i] = machine.rows(sample.dtype)
                       .squared_distance(sample.address(i, 0), values.data(), sample.columns);
    }
    std::ranges::nth_element(squares, squares.begin() + rank);  // The probe itself is first.
    for (Index i = 0; i < sample.rows; ++i) {
      double square = 0;
      for (Index w = 0; w < widths && i != own; ++w) {
        square += machine.rows().squared_distance(&projected.row(i)[w * step],
                                                  &projected.row(own)[w * step], step);
        if (square >= squares[rank]) break;
        ++survivors(probe, w);
      }
    }
  });
  const auto columns = static_cast<double>(sample.columns);
  Index cheapest = 0;
  double least = columns;
  for (Index w = 0; w < widths; ++w) {
    double extra = 0;
    for (Index probe = 0; probe < probes; ++probe)
      extra += std::max(survivors(probe, w) - static_cast<double>(rank), 0.0);
    const double cost = static_cast<double>((w + 1) * step) *
                            (1 + projection_cost * columns / static_cast<double>(queries)) +
                        check_cost * columns * extra / static_cast<double>(probes * sample.rows);
    if (cost < least) std::tie(cheapest, least) = std::pair((w + 1) * step, cost);
  }
  return cheapest;
}

}  // namespace hasten::cpu
