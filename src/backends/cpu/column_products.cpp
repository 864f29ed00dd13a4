// Rows are packed a slab at a time, and each slab's products are added to float64 totals. A small
// result is summed per strip of rows and merged; a large one is shared, each task owning some
// columns.
#include "backends/cpu/column_products.hpp"

#include "backends/cpu/packing.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::cpu {
namespace {

/// Aᵀ (B - shift), or the lower triangle of (B - shift)ᵀ (B - shift) if there is no A.
template <class T>
class DenseProducts {
 public:
  DenseProducts(const Machine& machine, const DenseView* A, const DenseView& B, Doubles shift)
      : machine_(machine),
        A_(A),
        B_(B),
        a_columns_(A != nullptr ? A->columns : B.columns),
        a_packer_(machine, {}, a_columns_),
        b_packer_(machine, shift, B.columns),
        // A tile's three panels and the one that it broadcasts from fill most of a 32 kB cache.
        slab_rows_(std::min<Index>(machine.routines.vector_bytes == 64 ? 112 : 192,
                                   std::max<Index>(B.rows, 1))),
        panel_step_(b_packer_.panel_step(slab_rows_)),
        b_panels_(b_packer_.panels(B.columns)),
        slab_size_((b_panels_ + (A != nullptr ? a_packer_.panels(a_columns_) : 0)) * panel_step_),
        out_step_(round_up(B.columns, 16) + 8),
        sums_at_(round_up(a_columns_, 16) * out_step_) {}

  Gram run() {
    const Phase phase(machine_.context, "products", B_.rows);
    const Buffer<double> total(sums_at_ + out_step_, 0);
    constexpr Index cached_bytes = Index{3} << 18;
    if (sums_at_ * 8 + slab_size_ * Index{sizeof(T)} <= cached_bytes)
      by_strips(phase, total);
    else
      by_columns(phase, total);
    Gram result{Matrix({total.data(), DType::float64, a_columns_, B_.columns, out_step_}),
                {&total[sums_at_], &total[sums_at_ + B_.columns]}};
    if (A_ == nullptr) mirror_lower(result.products);
    return result;
  }

 private:
  void pack(Range rows, T* slab, double* sums) const {
    b_packer_.to_panels(B_.slice_rows(rows.first, rows.count), 0, slab, panel_step_, sums);
    if (A_ != nullptr)
      a_packer_.to_panels(A_->slice_rows(rows.first, rows.count), 0, slab + b_panels_ * panel_step_,
                          panel_step_);
  }

  void multiply(const T* slab, Index rows, Range panels, double* out, Lookahead ahead) const {
    const T* a = A_ != nullptr ? slab + b_panels_ * panel_step_ : slab;
    machine_.tiles<T>().add_column_products({a, a_columns_, slab, panels.first, panels.end(),
                                             panel_step_, rows, A_ == nullptr, out, out_step_,
                                             ahead});
  }

  void by_strips(const Phase& phase, const Buffer<double>& total) const {
    const Index slabs = ceil_div(B_.rows, slab_rows_);
    const Index least = ceil_div(Index{1} << 21, slab_rows_ * sums_at_);
    const Chunks strips{B_.rows,
                        slab_rows_ * std::max(least, std::clamp<Index>(slabs / 64, 3, 32))};
    PerWorker<Buffer<T>> scratch(machine_.context);
    ordered_reduce(
        machine_.context, strips,
        [&](Range strip, int worker) {
          Buffer<double> partial(total.size(), 0);
          T* slab = scratch[worker].reserve(slab_size_);
          for (Index first = strip.first; first < strip.end(); first += slab_rows_) {
            const Range rows{first, std::min(slab_rows_, strip.end() - first)};
            pack(rows, slab, &partial[sums_at_]);
            multiply(slab, rows.count, {0, b_panels_}, partial.data(),
                     lookahead(B_, rows.end(), std::min(slab_rows_, strip.end() - rows.end())));
          }
          phase.reached(strip.end());
          return partial;
        },
        [&](const Buffer<double>& partial) { add_scaled(total.span(), partial.span()); });
  }

  void by_columns(const Phase& phase, const Buffer<double>& total) const {
    const Context& context = machine_.context;
    constexpr Index packed_bytes = Index{8} << 20;
    const Index slabs_at_once =
        std::clamp<Index>(packed_bytes / (slab_size_ * Index{sizeof(T)}), 2, 32);
    const Chunks strips{B_.rows, slabs_at_once * slab_rows_};
    const Chunks bands{b_panels_, machine_.tiles<T>().panels_per_tile};
    const Buffer<T> packed(std::min(slabs_at_once, ceil_div(B_.rows, slab_rows_)) * slab_size_);
    const Buffer<double> slab_sums(slabs_at_once * out_step_, 0);
    for (Index s = 0; s < strips.count(); ++s) {
      const Chunks slabs{strips[s].count, slab_rows_};
      parallel_for(context, slabs.count(), [&](Index i, int) {
        pack({strips[s].first + slabs[i].first, slabs[i].count}, &packed[i * slab_size_],
             &slab_sums[i * out_step_]);
      });
      parallel_for(context, bands, [&](Range band, int) {
        for (Index i = 0; i < slabs.count(); ++i) {
          multiply(&packed[i * slab_size_], slabs[i].count, band, total.data(),
                   {reinterpret_cast<const char*>(packed.data()), 0});
        }
      });
      phase.reached(strips[s].end());
    }
    for (Index i = 0; i < slabs_at_once; ++i) {
      add_scaled(total.span().subspan(sums_at_),
                 slab_sums.span().subspan(i * out_step_, out_step_));
    }
  }

  const Machine& machine_;
  const DenseView* A_;
  DenseView B_;
  Index a_columns_;
  Packer<T> a_packer_;
  Packer<T> b_packer_;
  Index slab_rows_;
  Index panel_step_;
  Index b_panels_;
  Index slab_size_;
  Index out_step_;
  Index sums_at_;  ///< The column sums of B follow the products.
};

/// The sum over strips of rows of what `add` puts into `size` zeros. A strip is long enough that
/// its own total costs little beside its rows.
template <class Add>
Buffer<double> sum_over_strips(const Context& context, Index rows, Index row_cost, Index size,
                               const Add& add) {
  Buffer<double> total;
  const Index cost = rows * row_cost;
  // An even number of strips, for two cores to share evenly.
  const Index strips = cost < (1 << 18) ? 1 : 2 * ceil_div(cost, 48 * size + (1 << 19));
  const Index piece_rows = chunks_by_cost(rows, row_cost).step;
  ordered_reduce(
      context, {rows, rows / strips + 1},
      [&](Range strip, int) {
        Buffer<double> partial(size, 0);
        for (Index first = strip.first; first < strip.end(); first += piece_rows) {
          checkpoint(context);
          add(Range{first, std::min(piece_rows, strip.end() - first)}, partial.data());
        }
        return partial;
      },
      [&](Buffer<double> partial) {
        if (total.size() == 0)
          total = std::move(partial);
        else
          add_scaled(total.span(), partial.span());
      });
  return total.size() == size ? std::move(total) : Buffer<double>(size, 0);
}

Buffer<double> padded_rows(const DenseView& rows, Index width) {
  Buffer<double> padded(rows.rows * width, 0);
  copy_on_host(rows, {padded.data(), DType::float64, rows.rows, rows.columns, width});
  return padded;
}

}  // namespace

Gram dense_gram(const Machine& machine, const DenseView& X, Doubles shift, DType arithmetic) {
  return with_type(X.dtype == DType::float32 ? arithmetic : X.dtype,
                   [&]<class T>(T) { return DenseProducts<T>(machine, nullptr, X, shift).run(); });
}

Matrix dense_cross(const Machine& machine, const DenseView& Y, const DenseView& X, Doubles shift) {
  if (is_thin_product(X, Y.columns)) {
    const auto origin = or_zeros(shift, X.columns);
    const auto total = sum_over_strips(
        machine.context, X.rows, X.columns, thin_width * X.columns, [&](Range rows, double* out) {
          const auto factors = padded_rows(Y.slice_rows(rows.first, rows.count), thin_width);
          machine.rows(X.dtype).add_thin_cross(X.slice_rows(rows.first, rows.count), origin.data(),
                                               factors.data(), out);
        });
    return Matrix(row_major(total.data(), Y.columns, X.columns));
  }
  return with_type(
      Y.dtype, [&]<class T>(T) { return DenseProducts<T>(machine, &Y, X, shift).run().products; });
}

Gram sparse_gram(const Machine& machine, const CsrView& X) {
  const Index size = X.columns;
  const Index values = values_per_row(X);
  const auto total = sum_over_strips(machine.context, X.rows, values * values, size * (size + 1),
                                     [&](Range rows, double* out) {
                                       with_type(X.dtype, [&]<class T>(T) {
                                         const auto* stored = static_cast<const T*>(X.values);
                                         for (Index i = rows.first; i < rows.end(); ++i) {
                                           for (Index a = X.offsets[i]; a < X.offsets[i + 1]; ++a) {
                                             const double value = stored[a];
                                             double* row = out + X.indices[a] * size;
                                             for (Index b = X.offsets[i]; b <= a; ++b)
                                               row[X.indices[b]] += value * stored[b];
                                             out[size * size + X.indices[a]] += value;
                                           }
                                         }
                                       });
                                     });
  // Where indices are out of order, a pair may have landed in either triangle.
  Gram result{Matrix(row_major(total.data(), size, size)),
              {&total[size * size], total.data() + total.size()}};
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) result.products(i, j) += total[j * size + i];
  }
  mirror_lower(result.products);
  return result;
}

Matrix sparse_cross(const Machine& machine, const DenseView& Y, const CsrView& X, Doubles shift) {
  const Index width = round_up(Y.columns, sparse_lanes);
  const Index sums_at = X.columns * width;
  const auto total = sum_over_strips(
      machine.context, X.rows, values_per_row(X) * width, sums_at + width,
      [&](Range rows, double* out) {
        const auto factors = padded_rows(Y.slice_rows(rows.first, rows.count), width);
        machine.routines.sparse.add_transposed(X.slice_rows(rows.first, rows.count), factors.data(),
                                               width, out);
        for (Index i = 0; i < rows.count; ++i) {
          for (Index j = 0; j < width; ++j) out[sums_at + j] += factors[i * width + j];
        }
      });
  Matrix result({total.data(), DType::float64, Y.columns, X.columns, 1, width});
  for (Index j = 0; j < Y.columns; ++j) add_scaled(result.row(j), shift, -total[sums_at + j]);
  return result;
}

}  // namespace hasten::cpu
