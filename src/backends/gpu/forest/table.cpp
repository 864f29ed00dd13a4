#include "backends/gpu/forest/table.hpp"

#include "backends/gpu/tensor.hpp"
#include "core/linalg.hpp"

#include "kernels/trees/keys.hpp"

namespace hasten::gpu {
namespace {

template <class Real>
struct WriteBins {
  Tensor X;
  const std::uint32_t* bounds;  ///< For each feature, the lowest key that is past each bin.
  BinnedRows out;
  int* has_missing;

  HASTEN_DEVICE void operator()(Index at) const {
    const Index feature = at % X.columns;
    const Index place = X.offset(at / X.columns, feature);
    const std::uint32_t key = key_of(
        X.is_float64
            ? static_cast<float>(bits_as<Real>(static_cast<const std::uint64_t*>(X.data)[place]))
            : static_cast<const float*>(X.data)[place]);
    const int code =
        first_not(0, out.bins, [&](int bin) { return bounds[feature * out.bins + bin] <= key; });
    if (code == out.bins) *has_missing = 1;
    auto* codes = const_cast<std::uint8_t*>(out.codes);
    if (out.is_wide)
      reinterpret_cast<std::uint16_t*>(codes)[at] = static_cast<std::uint16_t>(code);
    else
      codes[at] = static_cast<std::uint8_t>(code);
  }
};

}  // namespace

ForestTable::ForestTable(Queue& queue, const ForestSetup& setup)
    : targets(queue, setup.targets.values),
      monotone(queue, setup.growth.monotone),
      largest_target(largest_magnitude(setup.targets.values)) {
  const DenseView& X = setup.X.dense();
  Index bins = 1;
  for (const auto& cuts : setup.cuts) bins = std::max(bins, std::ssize(cuts) + 1);
  std::vector<std::uint32_t> bounds(X.columns * bins, missing_key<std::uint32_t>);
  std::vector<double> centres(setup.growth.draws_thresholds ? bounds.size() : 0);
  for (Index feature = 0; feature < X.columns; ++feature) {
    std::ranges::transform(setup.cuts[feature], &bounds[feature * bins], [](double cut) {
      return least_right_key<std::uint32_t>(Rules::scikit_learn, cut);
    });
    if (!centres.empty()) std::ranges::copy(setup.middles[feature], &centres[feature * bins]);
  }
  middles = {queue, centres};

  const Array<std::uint32_t> device_bounds(queue, bounds);
  // With 256 bins, only missing values need a second byte.
  for (bool is_wide = bins > 256;; is_wide = true) {
    codes_ = {queue, X.rows * X.columns * (is_wide ? 2 : 1)};
    rows = {codes_.data(), X.columns, static_cast<int>(bins), is_wide};
    const Flag has_missing(queue);
    with_real(queue, [&]<class Real>() {
      for_each(queue, X.rows * X.columns,
               WriteBins<Real>{X, device_bounds.data(), rows, has_missing.data()});
    });
    if (is_wide || bins < 256 || !has_missing.is_set()) return;
  }
}

}  // namespace hasten::gpu
