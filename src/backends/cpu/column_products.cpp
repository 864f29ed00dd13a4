// Rows are packed a slab at a time, and each slab's products are added to float64 totals. A small
// result is summed per strip of rows and merged; a large one is shared, each task owning a
// patch of it.
#include "backends/cpu/column_products.hpp"

#include <cmath>

#include "backends/cpu/thin_products.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"

namespace hasten::cpu {
namespace {

/// Aᵀ (B - shift), or the lower triangle of (B - shift)ᵀ (B - shift) if there is no A.
template <class T>
class DenseProducts {
 public:
  DenseProducts(const Machine& machine, const DenseView* A, const DenseView& B, Doubles shift,
                const Beside& beside)
      : machine_(machine),
        A_(A),
        B_(B),
        beside_(beside),
        extra_shift_(slice(shift, B.columns, beside.columns.columns)),
        b_columns_(B.columns + beside.columns.columns),
        a_columns_(A != nullptr ? A->columns : b_columns_),
        a_packer_(machine, {}, a_columns_),
        b_packer_(machine, slice(shift, 0, B.columns), B.columns),
        // A tile's three panels and the one that it broadcasts from fill most of a 32 kB cache.
        slab_rows_(std::min<Index>(machine.routines.vector_bytes == 64 ? 112 : most_slab_rows,
                                   std::max<Index>(B.rows, 1))),
        panel_step_(b_packer_.panel_step(slab_rows_)),
        b_panels_(b_packer_.panels(b_columns_)),
        slab_size_((b_panels_ + (A != nullptr ? a_packer_.panels(a_columns_) : 0)) * panel_step_),
        out_step_(round_up(b_columns_, 16) + 8),
        sums_at_(round_up(a_columns_, 16) * out_step_) {}

  Gram run() {
    const Phase phase(machine_.context, "products", B_.rows);
    const Buffer<double> total(sums_at_ + out_step_, 0);
    constexpr Index cached_bytes = Index{3} << 18;
    if (sums_at_ * 8 + slab_size_ * Index{sizeof(T)} <= cached_bytes)
      by_strips(phase, total);
    else
      by_columns(phase, total);
    Gram result{Matrix({total.data(), DType::float64, a_columns_, b_columns_, out_step_}),
                {&total[sums_at_], &total[sums_at_ + b_columns_]}};
    if (A_ == nullptr) mirror_lower(result.products);
    return result;
  }

 private:
  static constexpr Index most_slab_rows = 192;

  void pack_extra_columns(Range rows, T* slab, double* sums) const {
    const Index lanes = machine_.lanes<T>();
    for (Index j = B_.columns; j < b_columns_; ++j) {
      T* target = slab + j / lanes * panel_step_ + j % lanes;
      if (j % lanes == 0) std::fill_n(target, rows.count * lanes, 0);
      const DenseView& extra = beside_.columns;
      const double shift = value_or(extra_shift_, j - B_.columns, 0);
      double total = 0;
      with_type(extra.dtype, [&]<class From>(From) {
        const auto* source = static_cast<const From*>(extra.address(rows.first, j - B_.columns));
        for (Index i = 0; i < rows.count; ++i)
          total += target[i * lanes] = static_cast<T>(source[i * extra.row_stride] - shift);
      });
      if (beside_.weights.empty()) sums[j] += total;
    }
  }

  void pack(Range rows, T* slab, double* sums) const {
    b_packer_.to_panels(B_.slice_rows(rows.first, rows.count), 0, slab, panel_step_,
                        beside_.weights.empty() ? sums : nullptr);
    pack_extra_columns(rows, slab, sums);
    if (!beside_.weights.empty()) {
      T roots[most_slab_rows];
      for (Index i = 0; i < rows.count; ++i)
        roots[i] = static_cast<T>(std::sqrt(beside_.weights[rows.first + i]));
      machine_.tiles<T>().weigh(slab, b_panels_, panel_step_, rows.count, roots, sums);
    }
    if (A_ != nullptr)
      a_packer_.to_panels(A_->slice_rows(rows.first, rows.count), 0, slab + b_panels_ * panel_step_,
                          panel_step_);
  }

  /// A part of the result: some panels of B, and some columns of A from the start of a panel.
  struct Patch {
    Range panels;
    Range columns;
  };

  void multiply(const T* slab, Index rows, const Patch& patch, double* out, Lookahead ahead) const {
    const T* a = A_ != nullptr ? slab + b_panels_ * panel_step_ : slab;
    const Index lanes = machine_.lanes<T>();
    const bool meets_diagonal = A_ == nullptr && patch.columns.first == patch.panels.first * lanes;
    const Index skipped = meets_diagonal ? 0 : patch.columns.first;
    machine_.tiles<T>().add_column_products(
        {a + skipped / lanes * panel_step_, patch.columns.end() - skipped, slab, patch.panels.first,
         patch.panels.end(), panel_step_, rows, meets_diagonal, out + skipped * out_step_,
         out_step_, ahead});
  }

  /// Bands of B's panels, cut across as far as the threads need. The cuts change no bit.
  [[nodiscard]] std::vector<Patch> patches() const {
    const Chunks bands{b_panels_, machine_.tiles<T>().panels_per_tile};
    const Index lanes = machine_.lanes<T>();
    const Index length = bands.count() * a_columns_ / (A_ == nullptr ? 2 : 1);
    const Index step =
        round_up(ceil_div(length, Index{3} * thread_count(machine_.context)), bands.step * lanes);
    std::vector<Patch> all;
    for (Index b = 0; b < bands.count(); ++b) {
      for (Index j = A_ == nullptr ? bands[b].first * lanes : 0; j < a_columns_; j += step)
        all.push_back({bands[b], {j, std::min(step, a_columns_ - j)}});
    }
    std::ranges::sort(all, std::greater(),
                      [](const Patch& own) { return own.panels.count * own.columns.count; });
    return all;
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
            multiply(slab, rows.count, {{0, b_panels_}, {0, a_columns_}}, partial.data(),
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
    const std::vector<Patch> tasks = patches();
    const Buffer<T> packed(std::min(slabs_at_once, ceil_div(B_.rows, slab_rows_)) * slab_size_);
    const Buffer<double> slab_sums(slabs_at_once * out_step_, 0);
    for (Index s = 0; s < strips.count(); ++s) {
      const Chunks slabs{strips[s].count, slab_rows_};
      parallel_for(context, slabs.count(), [&](Index i, int) {
        pack({strips[s].first + slabs[i].first, slabs[i].count}, &packed[i * slab_size_],
             &slab_sums[i * out_step_]);
      });
      parallel_for(context, std::ssize(tasks), [&](Index task, int) {
        for (Index i = 0; i < slabs.count(); ++i) {
          multiply(&packed[i * slab_size_], slabs[i].count, tasks[task], total.data(),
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
  Beside beside_;
  Doubles extra_shift_;
  Index b_columns_;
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

}  // namespace

Gram dense_gram(const Machine& machine, const DenseView& X, Doubles shift, DType arithmetic,
                const Beside& beside) {
  return with_type(X.dtype == DType::float32 ? arithmetic : X.dtype, [&]<class T>(T) {
    return DenseProducts<T>(machine, nullptr, X, shift, beside).run();
  });
}

Matrix dense_cross(const Machine& machine, const DenseView& Y, const DenseView& X, Doubles shift) {
  if (is_thin_product(X, Y.columns)) {
    // A wide X may have too few rows to share out.
    const Chunks bands{X.columns, X.columns > 2 * X.rows ? 512 : X.columns};
    Matrix result(Y.columns, X.columns);
    parallel_for(machine.context, bands, [&](Range band, int) {
      const DenseView part = X.slice_columns(band.first, band.count);
      copy_on_host(thin_cross(machine, Y, part, slice(shift, band.first, band.count)).first.view(),
                   result.mutable_view().slice_columns(band.first, band.count));
    });
    return result;
  }
  return with_type(Y.dtype, [&]<class T>(T) {
    return DenseProducts<T>(machine, &Y, X, shift, {}).run().products;
  });
}

}  // namespace hasten::cpu
