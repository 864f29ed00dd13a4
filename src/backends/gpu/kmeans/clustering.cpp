// Cluster sums are kept in fixed point, in two 64-bit limbs. Integer atomics give the same bits in
// any order, and a row that leaves a cluster takes away exactly what it brought.
#include "backends/gpu/kmeans/clustering.hpp"

#include <bit>
#include <cmath>

#include "backends/gpu/kmeans/nearest.hpp"
#include "backends/gpu/kmeans/seeding.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::gpu {
namespace {

struct Limbs {
  std::int64_t whole;
  std::int64_t fraction;
};

template <class T>
HASTEN_DEVICE Limbs to_limbs(T value, float fraction_scale) {
  if constexpr (is_pair<T>) {
    const Limbs high = to_limbs(value.high, fraction_scale);
    const Limbs low = to_limbs(value.low, fraction_scale);
    return {high.whole + low.whole, high.fraction + low.fraction};
  } else {
    const T whole = math::trunc(value);
    return {static_cast<std::int64_t>(whole),
            static_cast<std::int64_t>((value - whole) * fraction_scale)};
  }
}

/// Moves each row whose label changed from its old cluster's sums to its new one's. The column
/// after the last holds the weights.
template <class W>
struct MoveRows {
  using Local = Worklist;

  Tensor X;
  const W* weights;
  W weight_scale;
  const W* origin;
  const W* scales;
  float fraction_scale;
  const std::int32_t* labels;
  std::int32_t* summed_labels;
  Limbs* sums;
  Index replica_size;
  Index replicas;

  HASTEN_DEVICE void operator()(Item item, Local& moved) const {
    const Index first = item.group() * group_size;
    const Index own = first + item.local();
    const bool moves = own < X.rows && labels[own] != summed_labels[own];
    moved.gather(item, moves);
    const Index width = X.columns + 1;
    Limbs* replica = sums + item.group() % replicas * replica_size;
    for (Index at = item.local(); at < moved.count * width; at += group_size) {
      const Index row = first + moved.members[at / width];
      const Index j = at % width;
      const W weight = weights != nullptr ? weights[row] * weight_scale : weight_scale;
      const W value = j < X.columns ? (X.get<W>(row, j) - origin[j]) * scales[j] : scales[j];
      const Limbs limbs = to_limbs(value * weight, fraction_scale);
      add(replica + labels[row] * width + j, limbs, 1);
      if (summed_labels[row] >= 0) add(replica + summed_labels[row] * width + j, limbs, -1);
    }
    item.barrier();
    if (moves) summed_labels[own] = labels[own];
  }

  static HASTEN_DEVICE void add(Limbs* target, Limbs limbs, std::int64_t sign) {
    atomic_add(&target->whole, sign * limbs.whole);
    if (limbs.fraction != 0) atomic_add(&target->fraction, sign * limbs.fraction);
  }
};

/// The power of two that brings `largest` below 2^bits, as far as the range of W allows.
template <class W>
double scale_below(double largest, int bits) {
  constexpr int limit = is_pair<W> ? 120 : 1000;
  return largest > 0 ? std::ldexp(1.0, std::clamp(bits - 1 - std::ilogb(largest), -limit, limit))
                     : 1;
}

template <class W>
class ClusteringOnGpu final : public Clustering {
 public:
  ClusteringOnGpu(Queue& queue, const DenseView& X, Doubles weights, const ClusteringSetup& setup)
      : queue_(queue),
        X_(X),
        host_weights_(weights),
        weights_(upload_as<W>(queue, weights)),
        labels_(queue, X.rows),
        summed_labels_(queue, X.rows),
        origin_(setup.origin),
        weight_scale_(
            scale_below<W>(weights.empty() ? static_cast<double>(X.rows) : sum(weights), 0)),
        fraction_scale_(std::ldexp(
            1.0F, 61 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(X.rows))))),
        replica_size_(setup.clusters * (X.columns + 1)),
        // Atomics on one address wait for each other, so small sums are kept many times over.
        sums_(queue, replica_size_ *
                         std::clamp<Index>(std::min(16384 / replica_size_, X.rows / 1024), 1, 64)),
        filter_(make_filter(queue, X, setup)) {
    for (Index j = 0; j < X.columns; ++j) {
      // On a coarse grid, the origin leaves most float32 values with no fraction to add.
      const Moments& column = setup.columns[j];
      const double step = 1 / scale_below<W>(column.maximum - column.minimum, 8);
      coarse_origin_.push_back(
          column.maximum > column.minimum ? std::round(origin_[j] / step) * step : column.minimum);
      coarse_origin_[j] = to_double(from_double<W>(coarse_origin_[j]));
      scales_.push_back(scale_below<W>(
          std::max(column.maximum - coarse_origin_[j], coarse_origin_[j] - column.minimum), 61));
    }
    scales_.push_back(0x1p61);
    device_origin_ = upload_as<W>(queue, coarse_origin_);
    device_scales_ = upload_as<W>(queue, scales_);
  }

  std::unique_ptr<Seeding> start_seeding() override {
    return make_seeding<W>(queue_, X_, host_weights_, weights_.data());
  }

  void restart() override {
    labels_.fill_bytes(0xff);
    summed_labels_.fill_bytes(0xff);
    sums_.fill_bytes(0);
  }

  Index assign(const Matrix& centers) override {
    return assign_rows<W>(queue_, X_, *filter_, centers, labels_.data());
  }

  void add_sums(ClusterSums& totals) override {
    launch(
        queue_.stream(), ceil_div(X_.rows, group_size),
        MoveRows<W>{X_, weights_.data(), from_double<W>(weight_scale_), device_origin_.data(),
                    device_scales_.data(), fraction_scale_, labels_.data(), summed_labels_.data(),
                    sums_.data(), replica_size_, sums_.size() / replica_size_});
    auto sums = sums_.read();
    for (Index i = replica_size_; i < sums_.size(); ++i) {
      sums[i % replica_size_].whole += sums[i].whole;
      sums[i % replica_size_].fraction += sums[i].fraction;
    }
    const double per_fraction = 1.0 / fraction_scale_;
    std::vector<double> units;
    for (const double scale : scales_) units.push_back(1 / scale / weight_scale_);
    for (Index c = 0; c < totals.sums.rows(); ++c) {
      const auto value = [&](Index j) {
        const Limbs& limbs = sums[c * (X_.columns + 1) + j];
        return (static_cast<double>(limbs.whole) +
                static_cast<double>(limbs.fraction) * per_fraction) *
               units[j];
      };
      const double weight = value(X_.columns);
      totals.weights[c] += weight;
      for (Index j = 0; j < X_.columns; ++j)
        totals.sums(c, j) += value(j) + weight * (coarse_origin_[j] - origin_[j]);
    }
  }

  double inertia(const Matrix& centers) override {
    return total_of(queue_, distances(centers, nullptr));
  }

  void read_squared_distances(const Matrix& centers, double* out) override {
    const Array<W> squares(queue_, X_.rows);
    distances(centers, squares.data());
    if constexpr (is_pair<W>) {
      for (const W& square : squares.read()) *out++ = to_double(square);
    } else {
      queue_.download(squares.data(), out, X_.rows * 8);
    }
  }

  void read_labels(std::int32_t* out) override {
    queue_.download(labels_.data(), out, X_.rows * 4);
  }

 private:
  Array<Sum<W>> distances(const Matrix& centers, W* squares) {
    const auto points = upload_as<W>(queue_, centers.values());
    return reduce_rows<W>(
        queue_, X_,
        DistanceToCenter<W>{X_, points.data(), labels_.data(), weights_.data(), squares, false});
  }

  Queue& queue_;
  DenseView X_;
  Doubles host_weights_;
  Array<W> weights_;
  Array<std::int32_t> labels_;
  Array<std::int32_t> summed_labels_;
  Doubles origin_;
  double weight_scale_;
  float fraction_scale_;
  Index replica_size_;
  Array<Limbs> sums_;
  std::unique_ptr<Filter> filter_;
  std::vector<double> coarse_origin_;
  std::vector<double> scales_;
  Array<W> device_origin_;
  Array<W> device_scales_;
};

}  // namespace

std::unique_ptr<Clustering> dense_clustering(Queue& queue, const DenseView& X, Doubles weights,
                                             const ClusteringSetup& setup) {
  return with_wide(queue, [&]<class W>(W) -> std::unique_ptr<Clustering> {
    return std::make_unique<ClusteringOnGpu<W>>(queue, X, weights, setup);
  });
}

}  // namespace hasten::gpu
