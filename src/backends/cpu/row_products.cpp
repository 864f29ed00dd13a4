#include "backends/cpu/row_products.hpp"

#include "backends/cpu/thin_products.hpp"
#include "core/linalg.hpp"

namespace hasten::cpu {
namespace {

/// Up to this many rows, packing the weights costs more than it saves.
constexpr Index few_rows = 3;

/// out = row weights, reading the weights where they are.
void times_unpacked(const Machine& machine, Doubles row, const DenseView& weights, double* out) {
  const RowRoutines& routines = machine.rows(weights.dtype);
  if (weights.row_stride == 1) {
    for (Index j = 0; j < weights.columns; ++j)
      out[j] = routines.dot(weights.address(0, j), row.data(), weights.rows);
    return;
  }
  Buffer<char> scratch;
  std::fill_n(out, weights.columns, 0);
  routines.add_combination(with_contiguous_rows(weights, scratch), row.data(), out);
}

template <class T>
void few_row_products(const Machine& machine, const DenseView& X, Doubles shift,
                      const DenseView& weights, const ProductConsumer<T>& consume) {
  Matrix rows(X);
  Matrix products(X.rows, weights.columns);
  for (Index i = 0; i < X.rows; ++i) {
    add_scaled(rows.row(i), shift, -1);
    parallel_for(
        machine.context,
        chunks_by_cost(weights.columns, weights.rows / 2, weights.row_stride == 1 ? 64 : 512),
        [&](Range part, int) {
          times_unpacked(machine, rows.row(i), weights.slice_columns(part.first, part.count),
                         &products(i, part.first));
        });
  }
  std::vector<T> values(products.values().begin(), products.values().end());
  consume({{0, X.rows}, values.data(), weights.columns}, 0);
}

template <class T>
void dense_row_products(const Machine& machine, const DenseView& X, Doubles shift,
                        const DenseView& weights, const ProductConsumer<T>& consume) {
  const Context& context = machine.context;
  const Packer<T> row_packer(machine, shift, X.columns);
  const Packer<T> weight_packer(machine, {}, weights.columns);
  const Index panels = weight_packer.panels(weights.columns);
  const Index panel_step = weight_packer.panel_step(X.columns);
  const Index lanes = machine.lanes<T>();
  const Buffer<T> packed(panels * panel_step);
  parallel_for(context, chunks_by_cost(weights.columns, X.columns, 16), [&](Range part, int) {
    weight_packer.to_panels(weights.slice_columns(part.first, part.count), part.first,
                            &packed[part.first / lanes * panel_step], panel_step);
  });

  const Index longest = machine.routines.vector_bytes == 64 ? 128 : 256;
  const Chunks depths{X.columns, round_up(ceil_div(X.columns, ceil_div(X.columns, longest)), 16)};
  const Index a_step = depths.step + 16;
  const Index out_step = panels * lanes;
  const Index group = X.columns * out_step < 1024 ? 128 : 64;
  struct Scratch {
    Buffer<T> rows;
    Buffer<T> products;
  };
  PerWorker<Scratch> scratch(context);
  const Index row_cost = X.columns * (out_step / 16 + 1) / 4 + out_step / 2;
  const Chunks chunks = output_chunks(X.rows, out_step * Index{sizeof(T)}, row_cost, group);
  parallel_for(context, chunks, [&](Range chunk, int worker) {
    Scratch& own = scratch[worker];
    // Tiles also multiply the rows past the last; zeros there cannot be slow denormals.
    if (own.rows.size() == 0)
      own = {Buffer<T>(std::min(group, round_up(X.rows, 8)) * a_step, 0),
             Buffer<T>(group * out_step)};
    for (Index first = chunk.first; first < chunk.end(); first += group) {
      checkpoint(context);
      const DenseView rows = X.slice_rows(first, std::min(group, chunk.end() - first));
      Lookahead ahead = lookahead(X, first + group, group);
      ahead.bytes /= depths.count();
      for (Index part = 0; part < depths.count(); ++part, ahead.begin += ahead.bytes) {
        const Range depth = depths[part];
        row_packer.to_rows(rows.slice_columns(depth.first, depth.count), depth.first,
                           own.rows.data(), a_step);
        machine.tiles<T>().row_products({own.rows.data(), a_step, rows.rows, depth.count,
                                         &packed[depth.first * lanes], panels, panel_step,
                                         own.products.data(), out_step, part > 0, ahead});
      }
      consume({{first, rows.rows}, own.products.data(), out_step}, worker);
    }
  });
}

template <class T>
void thin_row_products(const Machine& machine, const DenseView& X, Doubles shift,
                       const DenseView& weights, const ProductConsumer<T>& consume) {
  ThinProducts::Plan plan(machine, X, shift, weights.columns, dtype_of<T>);
  plan.set_vectors(weights);
  PerWorker<Buffer<T>> scratch(machine.context);
  for_each_thin_product(plan, [&](Range rows, const DenseView& scores, int worker) {
    T* products = scratch[worker].reserve(rows.count * weights.columns);
    copy_on_host(scores, row_major(products, rows.count, weights.columns));
    consume({rows, products, weights.columns}, worker);
  });
}

void sparse_row_products(const Machine& machine, const CsrView& X, Doubles shift,
                         const DenseView& weights, const ProductConsumer<double>& consume) {
  const Context& context = machine.context;
  const Index width = sparse_width(weights.columns);
  std::vector<double> offset(width);
  if (!shift.empty()) times_unpacked(machine, shift, weights, offset.data());
  const bool in_place =
      weights.dtype == DType::float64 && weights.is_row_major() && weights.columns == width;
  const bool packs = !in_place && X.stored() > X.columns;
  const Buffer<double> packed(packs ? X.columns * width : 0);
  parallel_for(context, chunks_by_cost(packs ? X.columns : 0, width), [&](Range part, int) {
    double* first = &packed[part.first * width];
    std::fill_n(first, part.count * width, 0);
    copy_on_host(weights.slice_rows(part.first, part.count),
                 {first, DType::float64, part.count, weights.columns, width});
  });

  const double* side_by_side = in_place ? static_cast<const double*>(weights.data) : packed.data();
  const bool is_scattered = !in_place && !packs;

  const Index group = width == 1 ? 512 : 64;
  PerWorker<Buffer<double>> scratch(context);
  parallel_for(context, chunks_by_cost(X.rows, values_per_row(X) * width / 2, group),
               [&](Range chunk, int worker) {
                 double* products = scratch[worker].reserve(group * width);
                 for (Index first = chunk.first; first < chunk.end(); first += group) {
                   const CsrView rows = X.slice_rows(first, std::min(group, chunk.end() - first));
                   if (is_scattered)
                     std::fill_n(products, rows.rows * width, 0);
                   else
                     machine.routines.sparse.multiply(rows, side_by_side, width, products);
                   for (Index i = 0; i < rows.rows && is_scattered; ++i) {
                     for_each_entry(rows, i, [&](Index k, double value) {
                       with_type(weights.dtype, [&]<class W>(W) {
                         for (Index j = 0; j < weights.columns; ++j)
                           products[i * width + j] +=
                               value * *static_cast<const W*>(weights.address(k, j));
                       });
                     });
                   }
                   for (Index i = 0; i < rows.rows && !shift.empty(); ++i) {
                     for (Index j = 0; j < width; ++j) products[i * width + j] -= offset[j];
                   }
                   consume({{first, rows.rows}, products, width}, worker);
                 }
               });
}

std::vector<double> squared_norms(const Machine& machine, const DenseView& points) {
  Buffer<char> scratch;
  const DenseView rows = with_contiguous_rows(points, scratch);
  const std::vector<double> zeros(rows.columns);
  std::vector<double> norms(rows.rows);
  parallel_for(machine.context, chunks_by_cost(rows.rows, rows.columns / 2), [&](Range part, int) {
    for (Index j = part.first; j < part.end(); ++j) {
      norms[j] =
          machine.rows(rows.dtype).squared_distance(rows.address(j, 0), zeros.data(), rows.columns);
    }
  });
  return norms;
}

void sparse_squared_distances(const Machine& machine, const CsrView& X, const DenseView& points,
                              const ProductConsumer<double>& consume) {
  const auto norms = squared_norms(machine, points);
  sparse_row_products(machine, X, {}, points.transposed(),
                      [&](const ProductRows<double>& part, int worker) {
                        for (Index i = 0; i < part.rows.count; ++i) {
                          double norm = 0;
                          for_each_entry(X, part.rows.first + i,
                                         [&](Index, double value) { norm += value * value; });
                          double* row = part.row(i);
                          for (Index j = 0; j < points.rows; ++j)
                            row[j] = std::max(norms[j] - 2 * row[j] + norm, 0.0);
                        }
                        consume(part, worker);
                      });
}

/// By direct subtraction.
void few_squared_distances(const Machine& machine, const DenseView& X, const DenseView& points,
                           const ProductConsumer<double>& consume) {
  Buffer<char> scratch;
  const DenseView others = with_contiguous_rows(points, scratch);
  const Matrix rows(X);
  Matrix squares(X.rows, points.rows);
  parallel_for(machine.context, chunks_by_cost(points.rows, X.rows * X.columns / 2),
               [&](Range part, int) {
                 for (Index j = part.first; j < part.end(); ++j) {
                   for (Index i = 0; i < X.rows; ++i) {
                     squares(i, j) =
                         machine.rows(others.dtype)
                             .squared_distance(others.address(j, 0), rows.row(i).data(), X.columns);
                   }
                 }
               });
  consume({{0, X.rows}, squares.data(), points.rows}, 0);
}

/// By |x|² - 2 x·p + |p|² about the points' mean, and by subtraction where that cancels.
void dense_squared_distances(const Machine& machine, const DenseView& X, const DenseView& points,
                             const ProductConsumer<double>& consume) {
  const Matrix exact(points);
  std::vector<double> origin(X.columns);
  for (Index j = 0; j < exact.rows(); ++j)
    add_scaled(origin, exact.row(j), 1 / static_cast<double>(exact.rows()));
  Matrix shifted = exact;
  for (Index j = 0; j < exact.rows(); ++j) add_scaled(shifted.row(j), origin, -1);
  const auto norms = squared_norms(machine, shifted.view());
  const double largest_norm = std::ranges::max(norms);
  const auto squared_distance = machine.rows(X.dtype).squared_distance;
  PerWorker<Buffer<char>> scratch(machine.context);
  dense_row_products<double>(
      machine, X, origin, shifted.view().transposed(),
      [&](const ProductRows<double>& part, int worker) {
        const DenseView rows =
            with_contiguous_rows(X.slice_rows(part.rows.first, part.rows.count), scratch[worker]);
        for (Index i = 0; i < rows.rows; ++i) {
          const double norm = squared_distance(rows.address(i, 0), origin.data(), X.columns);
          double* row = part.row(i);
          for (Index j = 0; j < points.rows; ++j) row[j] = norms[j] - 2 * row[j] + norm;
          const double doubtful = 1e-6 * (norm + std::min(largest_norm, 4 * norm));
          for (Index j = 0; j < points.rows; ++j) {
            if (row[j] <= doubtful)
              row[j] = squared_distance(rows.address(i, 0), exact.row(j).data(), X.columns);
          }
        }
        consume(part, worker);
      });
}

}  // namespace

template <class T>
void row_products(const Machine& machine, const Table& X, Doubles shift, const DenseView& weights,
                  const ProductConsumer<T>& consume) {
  if constexpr (sizeof(T) == 8) {
    if (X.is_sparse()) return sparse_row_products(machine, X.sparse(), shift, weights, consume);
  }
  if (X.rows() > few_rows && is_thin_product(X.dense(), weights.columns))
    return thin_row_products(machine, X.dense(), shift, weights, consume);
  (X.rows() <= few_rows ? few_row_products<T> : dense_row_products<T>)(machine, X.dense(), shift,
                                                                       weights, consume);
}

template void row_products(const Machine&, const Table&, Doubles, const DenseView&,
                           const ProductConsumer<float>&);
template void row_products(const Machine&, const Table&, Doubles, const DenseView&,
                           const ProductConsumer<double>&);

void squared_distances(const Machine& machine, const Table& X, const DenseView& points,
                       const ProductConsumer<double>& consume) {
  if (X.is_sparse()) return sparse_squared_distances(machine, X.sparse(), points, consume);
  (X.rows() <= direct_distance_rows ? few_squared_distances : dense_squared_distances)(
      machine, X.dense(), points, consume);
}

}  // namespace hasten::cpu
