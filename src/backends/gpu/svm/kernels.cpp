#include <numeric>

#include "backends/gpu/svm/kernel_values.hpp"
#include "kernels/svm/row_cache.hpp"

namespace hasten::gpu {
namespace {

/// Values that one launch may leave in scratch space.
constexpr Index most_loose_values = Index{1} << 24;

template <class T>
std::vector<T*> row_addresses(T* first, Index count, Index stride) {
  std::vector<T*> addresses(count);
  for (Index k = 0; k < count; ++k) addresses[k] = first + k * stride;
  return addresses;
}

template <class Real>
struct WriteDiagonal {
  KernelOf<Real> kernel;
  Tensor X;
  const std::int32_t* rows;
  Real* out;

  HASTEN_DEVICE void operator()(Index place) const {
    const Index row = rows[place];
    Real square = 0;
    for (Index j = 0; j < X.columns && kernel.kind != KernelKind::precomputed; ++j)
      square += real_at<Real>(X, row, j) * real_at<Real>(X, row, j);
    out[place] = kernel.kind == KernelKind::precomputed ? real_at<Real>(X, row, row)
                                                        : kernel(square, 2 * square);
  }
};

template <class T, class Real>
class GpuKernelMatrix final : public KernelMatrix {
 public:
  GpuKernelMatrix(Queue& queue, const DenseView& X, const KernelSetup& setup, Places rows,
                  Index cache_bytes)
      : queue_(queue),
        X_(X),
        function_(setup.function),
        rows_(rows),
        values_(queue, setup.function, setup.origin),
        cache_([&queue](Index bytes) { return queue.allocate(bytes); }, std::ssize(rows),
               cache_bytes, false) {}

  std::vector<double> diagonal() override {
    std::vector<double> values(rows_.size(), 1);
    if (function_.kind == KernelKind::rbf) return values;
    const Array<std::int32_t> rows(queue_, rows_);
    const Array<Real> out(queue_, rows.size());
    for_each(queue_, rows.size(),
             WriteDiagonal<Real>{KernelOf<Real>(function_), X_, rows.data(), out.data()});
    queue_.download(out.data(), values.data(), out.size() * 8);
    return values;
  }

  void block(Places members, float* out, Index stride) override {
    std::vector<std::int32_t> rows(members.size());
    std::ranges::transform(members, rows.begin(), [&](Index place) { return rows_[place]; });
    const Panel<T> panel = values_.panel(X_, rows);
    const Array<float> square(queue_, panel.size() * stride);
    values_.write(X_, panel, panel,
                  row_addresses(square.fill_bytes(0).data(), panel.size(), stride));
    queue_.download(square.data(), out, square.size() * 4);
  }

  void add_rows(Places rows, Doubles factors, double* sums) override {
    const Index size = std::ssize(rows_);
    const Array<Real> totals = upload_reals<Real>(queue_, {sums, rows_.size()});
    const Array<Real> weights = upload_reals<Real>(queue_, factors);
    const Chunks pieces{std::ssize(rows), round_up(1 + most_loose_values / size, 64)};
    for (Index p = 0; p < pieces.count(); ++p) {
      if (p > 0) queue_.finish();
      const Places piece = rows.subspan(pieces[p].first, pieces[p].count);
      RowCache::Turn turn = cache_.take_turn(piece);
      const Array<float> loose = compute(piece, turn);
      const Array<float*> homes(queue_, turn.homes);
      for_each(queue_, size,
               AddRows<float, Real>{homes.data(), weights.data() + pieces[p].first, homes.size(),
                                    totals.data()});
    }
    queue_.download(totals.data(), sums, size * 8);
  }

  [[nodiscard]] Index cached_bytes() const override { return cache_.bytes(); }
  void drop_cache() override { cache_.clear(); }

 private:
  /// Returns the scratch space of the rows that the cache has no room for.
  Array<float> compute(Places rows, RowCache::Turn& turn) {
    if (turn.missing.empty()) return {};
    const Index size = std::ssize(rows_);
    // Sizes that repeat let the pool reuse its blocks.
    const Array<float> loose(queue_, round_up(std::ranges::count(turn.homes, nullptr), 64) * size);
    std::vector<std::int32_t> missing(turn.missing.size());
    std::vector<float*> targets(missing.size());
    for (Index k = 0, used = 0; k < std::ssize(missing); ++k) {
      float*& home = turn.homes[turn.missing[k]];
      if (home == nullptr) home = loose.data() + used++ * size;
      targets[k] = home;
      missing[k] = rows_[rows[turn.missing[k]]];
    }
    if (!columns_) columns_.emplace(values_.panel(X_, rows_));
    values_.write(X_, values_.panel(X_, missing), *columns_, targets);
    return loose;
  }

  Queue& queue_;
  DenseView X_;
  KernelFunction function_;
  Places rows_;
  KernelValues<T, Real> values_;
  RowCache cache_;
  std::optional<Panel<T>> columns_;
};

/// Finds the RBF values of far vectors again, by subtraction. `values` has a row for each vector.
template <class Real>
struct MendFar {
  Tensor vectors;
  Tensor X;
  const Real* squares;
  Real gamma;
  Real far;
  Real negligible;
  Real* values;

  HASTEN_DEVICE void operator()(Index place) const {
    const Index vector = place / X.rows;
    if (!(gamma * squares[vector] > far && values[place] > negligible)) return;
    Real square = 0;
    for (Index j = 0; j < X.columns; ++j) {
      const Real gap = real_at<Real>(vectors, vector, j) - real_at<Real>(X, place % X.rows, j);
      square += gap * gap;
    }
    values[place] = radial_value(gamma, square);
  }
};

/// `sums` has a row for each decision.
template <class Real>
void add_decisions(Queue& queue, const DenseView& X, const SvmModel& model, Doubles origin,
                   Matrix& sums) {
  const bool is_given = model.kernel.kind == KernelKind::precomputed;
  const KernelValues<Real, Real> values(queue, model.kernel, origin);
  const Panel<Real> queries = values.panel(X, rows_in(queue, {0, X.rows}));
  const Array<Real> coefficients = upload_reals<Real>(queue, Matrix(model.coefficients).values());
  const Array<Real> totals(queue, std::ssize(sums.values()));
  totals.fill_bytes(0);
  const Index classes = std::ssize(model.class_sizes);
  const Index step =
      std::min(round_up(1 + most_loose_values / X.rows, 64), model.coefficients.columns);
  const Array<Real> loose(queue, step * X.rows);
  const std::vector<Real*> targets = row_addresses(loose.data(), step, X.rows);
  const Array<Real*> addresses(queue, targets);
  for (Index own = 0, first = 0; own < classes; ++own) {
    for (const Index end = first + model.class_sizes[own]; first < end;) {
      std::vector<std::int32_t> vectors(std::min(step, end - first));
      std::iota(vectors.begin(), vectors.end(), static_cast<std::int32_t>(first));
      if (is_given) std::copy_n(model.support.begin() + first, vectors.size(), vectors.begin());
      const Panel<Real> panel = values.panel(model.vectors.dense(), vectors);
      values.write(X.transposed(), panel, queries, targets);
      if (model.kernel.kind == KernelKind::rbf) {
        for_each(queue, panel.size() * X.rows,
                 MendFar<Real>{model.vectors.dense().slice_rows(first, panel.size()), X,
                               panel.view().sizes, as_real<Real>(model.kernel.gamma),
                               as_real<Real>(far_exponent), as_real<Real>(negligible_kernel_value),
                               loose.data()});
      }
      for (Index row = 0; row < model.coefficients.rows; ++row) {
        for_each(queue, X.rows,
                 AddRows<Real, Real>{addresses.data(),
                                     coefficients.data() + row * model.coefficients.columns + first,
                                     std::ssize(vectors),
                                     totals.data() + decision_of(classes, own, row) * X.rows});
      }
      queue.finish();
      first += std::ssize(vectors);
    }
  }
  queue.download(totals.data(), sums.data(), totals.size() * 8);
}

class GpuSvm final : public SvmKernels {
 public:
  explicit GpuSvm(Queue& queue) : queue_(queue) {}

  std::unique_ptr<KernelMatrix> matrix(const Table& X, const KernelSetup& setup, Places rows,
                                       Index cache_bytes) override {
    return with_real(queue_, [&]<class Real>() -> std::unique_ptr<KernelMatrix> {
      if (setup.arithmetic == DType::float32)
        return std::make_unique<GpuKernelMatrix<float, Real>>(queue_, X.dense(), setup, rows,
                                                              cache_bytes);
      return std::make_unique<GpuKernelMatrix<Real, Real>>(queue_, X.dense(), setup, rows,
                                                           cache_bytes);
    });
  }

  Matrix decisions(const Table& X, const SvmModel& model, Doubles origin) override {
    Matrix out(X.rows(), std::ssize(model.intercepts));
    const Chunks batches{X.rows(), 1 << 16};
    for (Index b = 0; b < batches.count(); ++b) {
      const Range rows = batches[b];
      Matrix sums(out.columns(), rows.count);
      with_real(queue_, [&]<class Real>() {
        add_decisions<Real>(queue_, X.dense().slice_rows(rows.first, rows.count), model, origin,
                            sums);
      });
      copy_on_host(sums.view().transposed(), out.mutable_view().slice_rows(rows.first, rows.count));
    }
    return out;
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<SvmKernels> svm_kernels(Queue& queue) { return std::make_unique<GpuSvm>(queue); }

}  // namespace hasten::gpu
