#include "backends/gpu/mixture/shares.hpp"

#include "backends/gpu/linear/real_tensor.hpp"
#include "backends/gpu/row_tile.hpp"
#include "kernels/linear/log_loss.hpp"

namespace hasten::gpu {
namespace {

template <class W>
struct MappedSquares {
  using Local = RowTile<W>;

  Tensor X;
  const W* means;
  const W* factors;
  Tensor out;

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    const Index row = item.group() * group_size + item.local();
    const Index size = X.columns;
    for (Index k = 0; k < out.rows; ++k) {
      const Points<W> factor{factors + k * size * size, size, means + k * size};
      W square{};
      for (Index first = 0; first < size; first += Local::width) {
        W totals[Local::width];
        tile.template sum<Product>(item, X, factor, first, totals);
        HASTEN_UNROLL for (int p = 0; p < Local::width; ++p) square =
            multiply_add(totals[p], totals[p], square);
      }
      if (row < X.rows) out.set(k, row, square);
    }
  }
};

/// Neighbouring threads take one row and neighbouring components, so the parameters are transposed.
template <class W>
struct AxisSquares {
  Tensor X;
  const W* means;
  const W* factors;  ///< May be null.
  Tensor out;

  HASTEN_DEVICE void operator()(Index at) const {
    const Index row = at / out.rows;
    const Index k = at % out.rows;
    W square{};
    for (Index j = 0; j < X.columns; ++j) {
      W gap = X.get<W>(row, j) - means[j * out.rows + k];
      if (factors != nullptr) gap = gap * factors[j * out.rows + k];
      square = multiply_add(gap, gap, square);
    }
    out.set(k, row, square);
  }
};

template <class W>
void squares_in(Queue& queue, const DenseView& X, const Gaussians& gaussians,
                const MutableDenseView& out) {
  if (gaussians.type == CovarianceType::full) {
    const auto means = upload_as<W>(queue, gaussians.means.values());
    const auto factors = upload_as<W>(queue, Matrix(gaussians.factors).values());
    launch_row_tiles(queue, X, gaussians.factors.rows, [&](Range rows) {
      return MappedSquares<W>{X.slice_rows(rows.first, rows.count), means.data(), factors.data(),
                              out.slice_columns(rows.first, rows.count)};
    });
    return;
  }
  const bool is_tied = gaussians.type == CovarianceType::tied;
  const Workspace mapped(queue, is_tied ? X.rows : 0, X.columns);
  if (is_tied)
    product_kernels(queue)->project(X, LinearMap{gaussians.origin, gaussians.factors},
                                    mapped.view());
  const auto means = upload_as<W>(queue, Matrix(gaussians.means.view().transposed()).values());
  Array<W> factors;
  if (gaussians.type == CovarianceType::diagonal)
    factors = upload_as<W>(queue, Matrix(gaussians.factors.transposed()).values());
  const DenseView source = is_tied ? DenseView(mapped.view()) : X;
  queue.in_batches(X.rows, 4 * X.columns * out.rows, group_size, [&](Range rows) {
    for_each(queue, rows.count * out.rows,
             AxisSquares<W>{source.slice_rows(rows.first, rows.count), means.data(), factors.data(),
                            out.slice_columns(rows.first, rows.count)});
  });
}

template <class Real>
struct ToShares {
  RealTensor<Real> values;
  const Real* offsets;
  const Real* slopes;
  Real least;
  RealTensor<Real> log_densities;
  RealTensor<Real> shares;
  std::int32_t* labels;
  int* invalid;

  HASTEN_DEVICE Real score(Index k, Index row) const {
    return offsets[k] + slopes[k] * values(k, row);
  }

  HASTEN_DEVICE void operator()(Index row) const {
    const Index count = values.tensor.rows;
    const Real lowest = Real(-__builtin_inf());
    Real highest = lowest;
    Index best = 0;
    for (Index k = 0; k < count; ++k) {
      const Real own = score(k, row);
      best = own > highest ? k : best;
      highest = own > highest ? own : highest;
    }
    if (!(highest > lowest)) *invalid = 1;
    if (labels != nullptr) {
      labels[row] = static_cast<std::int32_t>(best);
      return;
    }
    Real total = 0.0;
    for (Index k = 0; k < count; ++k) {
      const Real power = decay(score(k, row) - highest, least);
      values.set(k, row, power);
      total += power;
    }
    if (log_densities.tensor.columns > 0) log_densities.set(row, 0, highest + logarithm(total));
    const Real part = 1 / total;
    for (Index k = 0; k < count; ++k) {
      if (shares.tensor.columns > 0)
        shares.set(row, k, values(k, row) * part);
      else
        values.set(k, row, values(k, row) * part);
    }
  }
};

struct FromLabels {
  const std::int32_t* labels;
  Tensor out;

  HASTEN_DEVICE void operator()(Index row) const {
    constexpr std::uint64_t one = 0x3ff0000000000000;
    for (Index k = 0; k < out.rows; ++k)
      static_cast<std::uint64_t*>(out.data)[out.offset(k, row)] = k == labels[row] ? one : 0;
  }
};

}  // namespace

void mixture_squares(Queue& queue, const DenseView& X, const Gaussians& gaussians,
                     const MutableDenseView& out) {
  with_wide(queue, [&]<class W>(W) { squares_in<W>(queue, X, gaussians, out); });
}

void squares_to_shares(Queue& queue, const MutableDenseView& squares, const Gaussians& gaussians,
                       double least, const MixtureOutput& out, int* invalid) {
  const Array<double> offsets(queue, gaussians.offsets);
  const Array<double> slopes(queue, gaussians.slopes);
  with_real(queue, [&]<class Real>() {
    for_each(queue, squares.columns,
             ToShares<Real>{{squares},
                            reinterpret_cast<const Real*>(offsets.data()),
                            reinterpret_cast<const Real*>(slopes.data()),
                            as_real<Real>(least),
                            {out.log_densities},
                            {out.shares},
                            out.labels,
                            invalid});
  });
}

void upload_shares(Queue& queue, const GivenShares& shares, Index first,
                   const MutableDenseView& out) {
  if (shares.labels.empty()) {
    const Matrix values(shares.values.slice_rows(first, out.columns).transposed());
    queue.upload(values.data(), out.data, out.bytes());
    return;
  }
  const Array<std::int32_t> labels(queue, shares.labels.subspan(first, out.columns));
  for_each(queue, out.columns, FromLabels{labels.data(), out});
}

}  // namespace hasten::gpu
