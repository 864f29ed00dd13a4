// Columns are sorted as keys, a band at a time.
#include "backends/gpu/group.hpp"
#include "backends/gpu/sort.hpp"
#include "backends/gpu/tensor.hpp"
#include "kernels/keys.hpp"
#include "kernels/order.hpp"

namespace hasten::gpu {
namespace {

/// T has the size of the values, and need have no arithmetic.
template <class T>
Array<KeyOf<T>> sorted_keys(Queue& queue, const Tensor X) {
  const Array<KeyOf<T>> sorted(queue, X.rows * X.columns);
  KeyOf<T>* keys = sorted.data();
  // Eight float32 are the least that is worth reading of a row.
  constexpr int run = 8;
  for_each(queue, X.rows * ceil_div(X.columns, run), [=] HASTEN_KERNEL(Index i) {
    const Index row = i % X.rows;
    const Index first = i / X.rows * run;
    for (Index j = first; j < at_most(first + run, X.columns); ++j)
      keys[j * X.rows + row] = key_of(static_cast<const T*>(X.data)[X.offset(row, j)]);
  });
  Segments::of_sizes(queue, std::vector(X.columns, X.rows)).sort(keys, nullptr);
  return sorted;
}

template <class T>
void select_in_band(Queue& queue, const DenseView& X, Range band, Doubles shares, Selection& out) {
  using Key = KeyOf<T>;
  const Array<Key> sorted = sorted_keys<T>(queue, X.slice_columns(band.first, band.count));
  const Key* keys = sorted.data();
  const Array<Index> counts(queue, band.count);
  const Index rows = X.rows;
  Index* own = counts.data();
  for_each(queue, band.count, [=] HASTEN_KERNEL(Index j) {
    own[j] =
        first_not<Index>(0, rows, [&](Index i) { return keys[j * rows + i] != missing_key<Key>; });
  });
  std::vector<Index> places;
  for (Index j = 0; const Index count : counts.read()) {
    for (const double share : shares) {
      const QuantilePlace place = place_of(share, std::max<Index>(count, 1));
      places.insert(places.end(), {j * X.rows + place.low, j * X.rows + place.high});
    }
    out.counts[band.first + j++] = count;
  }
  const Array<Index> listed(queue, places);
  const Array<Key> picked(queue, listed.size());
  const Index* from = listed.data();
  Key* to = picked.data();
  for_each(queue, listed.size(), [=] HASTEN_KERNEL(Index k) { to[k] = keys[from[k]]; });
  std::ranges::transform(picked.read(), out.values.row(band.first).begin(), value_of_key<Key>);
}

class GpuOrder final : public OrderKernels {
 public:
  explicit GpuOrder(Queue& queue) : queue_(queue) {}

  Selection select(const DenseView& X, Doubles shares) override {
    Selection out(X.columns, std::ssize(shares));
    if (X.rows == 0 || shares.empty()) return out;
    const Chunks bands{X.columns, ceil_div(Index{1} << 26, X.rows)};
    const auto select_in =
        X.dtype == DType::float32 ? select_in_band<float> : select_in_band<EmulatedDouble>;
    for (Index b = 0; b < bands.count(); ++b) select_in(queue_, X, bands[b], shares, out);
    return out;
  }

  Selection select_in_rows(const CsrView& /*X*/, Doubles /*shares*/) override {
    throw Unsupported("sparse input runs on the CPU");
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<OrderKernels> order_kernels(Queue& queue) {
  return std::make_shared<GpuOrder>(queue);
}

}  // namespace hasten::gpu
