#include "algorithms/linear/host_rows.hpp"

#include <numeric>

#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Beyond the first few kilobytes, the processor follows by itself.
void prefetch_bytes(const void* begin, Index bytes) {
  const char* first = static_cast<const char*>(begin);
  for (Index at = std::min<Index>(bytes, 2048), done = 0; done < at + 63; done += 64)
    __builtin_prefetch(first + std::min(done, at));
}

class DenseRows final : public HostRows {
 public:
  DenseRows(Backend& backend, const DenseView& X, double bias)
      : kernels_(*backend.factors), X_(X), bias_(bias) {
    if (X.dtype != DType::float64 || X.column_stride != 1)
      X_ = row_major(copy_.reserve(X.rows * X.columns), X.rows, X.columns);
    width = X.columns + 1;
    squares.resize(X.rows);
    parallel_for(backend.context, chunks_by_cost(X.rows, X.columns, 32), [&](Range part, int) {
      if (copy_.size() > 0) {
        copy_on_host(X.slice_rows(part.first, part.count),
                     row_major(&copy_[part.first * X.columns], part.count, X.columns));
      }
      for (Index i = part.first; i < part.end(); ++i)
        squares[i] = kernels_.dot(values(i), values(i)) + bias * bias;
    });
  }

  [[nodiscard]] double dot(Index row, const double* w) const override {
    const Doubles own = values(row);
    const double offset = bias_ * w[X_.columns];
    return is_short() ? std::transform_reduce(own.begin(), own.end(), w, offset)
                      : kernels_.dot(own, {w, own.size()}) + offset;
  }

  void add(Index row, double factor, double* w) const override {
    const Doubles own = values(row);
    w[X_.columns] += factor * bias_;
    if (!is_short()) return kernels_.add_scaled({w, own.size()}, own, factor);
    for (std::size_t j = 0; j < own.size(); ++j) w[j] += factor * own[j];
  }

  void prefetch(Index soon, Index /*later*/) const override {
    prefetch_bytes(values(soon).data(), X_.columns * Index{sizeof(double)});
  }

 private:
  [[nodiscard]] bool is_short() const { return X_.columns < 32; }
  [[nodiscard]] Doubles values(Index row) const {
    return {static_cast<const double*>(X_.data) + row * X_.row_stride,
            static_cast<std::size_t>(X_.columns)};
  }

  FactorKernels& kernels_;
  DenseView X_;
  double bias_;
  Buffer<double> copy_;
};

template <class T>
class CompressedRows final : public HostRows {
 public:
  CompressedRows(const Context& context, const CsrView& X, double bias)
      : X_(X), values_(static_cast<const T*>(X.values)), bias_(bias) {
    width = X.columns + 1;
    squares.assign(X.rows, bias * bias);
    parallel_for(context, chunks_by_cost(X.rows, values_per_row(X)), [&](Range part, int) {
      for (Index i = part.first; i < part.end(); ++i) {
        double total = 0;
        for (Index e = X.offsets[i]; e < X.offsets[i + 1]; ++e)
          total += static_cast<double>(values_[e]) * values_[e];
        squares[i] += total;
      }
    });
  }

  [[nodiscard]] double dot(Index row, const double* w) const override {
    double sums[4] = {bias_ * w[X_.columns]};
    Index e = X_.offsets[row];
    const Index end = X_.offsets[row + 1];
    for (; e + 4 <= end; e += 4) {
      for (int k = 0; k < 4; ++k) sums[k] += values_[e + k] * w[X_.indices[e + k]];
    }
    for (; e < end; ++e) sums[0] += values_[e] * w[X_.indices[e]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void add(Index row, double factor, double* w) const override {
    const std::int32_t* indices = X_.indices;
    const T* values = values_;
    Index e = X_.offsets[row];
    const Index end = X_.offsets[row + 1];
    // No column comes twice, so a run's loads need not wait for its stores.
    for (; e + 4 <= end; e += 4) {
      double sums[4];
      for (int k = 0; k < 4; ++k) sums[k] = w[indices[e + k]] + factor * values[e + k];
      for (int k = 0; k < 4; ++k) w[indices[e + k]] = sums[k];
    }
    for (; e < end; ++e) w[indices[e]] += factor * values[e];
    w[X_.columns] += factor * bias_;
  }

  void prefetch(Index soon, Index later) const override {
    __builtin_prefetch(X_.offsets + later);
    const Index first = X_.offsets[soon];
    const Index count = X_.offsets[soon + 1] - first;
    prefetch_bytes(values_ + first, count * Index{sizeof(T)});
    prefetch_bytes(X_.indices + first, count * Index{sizeof(std::int32_t)});
  }

 private:
  CsrView X_;
  const T* values_;
  double bias_;
};

}  // namespace

std::unique_ptr<HostRows> host_rows(Backend& backend, const Table& X, double bias) {
  auto rows = with_type(X.dtype(), [&]<class T>(T) -> std::unique_ptr<HostRows> {
    if (X.is_sparse())
      return std::make_unique<CompressedRows<T>>(backend.context, X.sparse(), bias);
    return std::make_unique<DenseRows>(backend, X.dense(), bias);
  });
  rows->cached_rows = (Index{1} << 15) / (values_per_row(X) + 4);
  if (!all_finite(rows->squares)) throw NonFiniteInput();
  return rows;
}

}  // namespace hasten::algorithms
