#include "backends/gpu/mixture/shares.hpp"
#include "backends/gpu/reduce.hpp"

namespace hasten::gpu {
namespace {

template <class W>
struct Entry {
  using Value = Sum<W>;
  Tensor values;

  HASTEN_DEVICE Value operator()(Index row, Index column) const {
    return {values.get<W>(row, column)};
  }
};

/// The columns are those of X, once for each component.
template <class W>
struct SharedGap {
  using Value = Deviations<W>;
  Tensor X;
  Tensor shares;
  const W* origins;

  HASTEN_DEVICE Value operator()(Index row, Index column) const {
    const W gap = X.get<W>(row, column % X.columns) - origins[column];
    const W weighted = shares.get<W>(column / X.columns, row) * gap;
    return {weighted, weighted * gap};
  }
};

/// A thread sums a patch of an outer product, so that each value that it reads serves several.
constexpr int patch_side = 4;

struct PatchCorner {
  int component;
  int row;
  int column;
};

template <class W>
struct Patch {
  W at[patch_side][patch_side];

  static HASTEN_DEVICE Patch identity() { return {}; }
  HASTEN_DEVICE void merge(const Patch& other) {
    HASTEN_UNROLL for (int i = 0; i < patch_side; ++i) {
      HASTEN_UNROLL for (int j = 0; j < patch_side; ++j) at[i][j] = at[i][j] + other.at[i][j];
    }
  }
};

template <class W>
struct SharedPatch {
  using Value = Patch<W>;
  Tensor X;
  Tensor shares;
  const W* origins;
  const W* floors;
  const PatchCorner* corners;

  HASTEN_DEVICE Value operator()(Index row, Index number) const {
    const PatchCorner corner = corners[number];
    const W share = shares.get<W>(corner.component, row);
    Value patch{};
    if (!(floors[corner.component] < share)) return patch;
    const W* origin = origins + corner.component * X.columns;
    W down[patch_side];
    W across[patch_side];
    X.shifted_run(row, corner.row, 0, 1, origin, down);
    X.shifted_run(row, corner.column, 0, 1, origin, across);
    HASTEN_UNROLL for (int i = 0; i < patch_side; ++i) {
      const W weighted = share * down[i];
      HASTEN_UNROLL for (int j = 0; j < patch_side; ++j) patch.at[i][j] = weighted * across[j];
    }
    return patch;
  }
};

template <class W>
void add_outer_products(Queue& queue, const DenseView& X, const Tensor& shares, const W* origins,
                        Doubles floors, Matrix& squares) {
  const auto size = static_cast<int>(X.columns);
  std::vector<PatchCorner> corners;
  for (int k = 0; k < shares.rows; ++k) {
    for (int i = 0; i < size; i += patch_side) {
      for (int j = 0; j <= i; j += patch_side) corners.push_back({k, i, j});
    }
  }
  const Array<PatchCorner> sent(queue, corners);
  const auto least = upload_as<W>(queue, floors);
  const auto patches = reduce_columns(
      queue, SharedPatch<W>{X, shares, origins, least.data(), sent.data()}, X.rows, sent.size());
  for (Index p = 0; p < sent.size(); ++p) {
    const auto [k, row, column] = corners[p];
    for (int i = 0; i < patch_side && row + i < size; ++i) {
      for (int j = 0; j < patch_side && column + j < size; ++j)
        squares(k * X.columns + row + i, column + j) += to_double(patches[p].at[i][j]);
    }
  }
}

template <class W>
std::vector<Sum<W>> row_totals(Queue& queue, const DenseView& values) {
  return reduce_columns(queue, Entry<W>{values.transposed()}, values.columns, values.rows, true);
}

template <class W>
void add_sums(Queue& queue, const DenseView& X, const DenseView& shares, const SumsPlan& plan,
              MixtureSums& sums) {
  const auto totals = row_totals<W>(queue, shares);
  for (Index k = 0; k < shares.rows; ++k) sums.shares[k] += to_double(totals[k].value);
  const auto origins = upload_as<W>(queue, plan.origins.values());
  const auto gaps =
      reduce_columns(queue, SharedGap<W>{X, shares, origins.data()}, X.rows, origins.size());
  const bool by_columns = plan.type != CovarianceType::full && plan.type != CovarianceType::tied;
  for (Index at = 0; at < origins.size(); ++at) {
    sums.gaps.data()[at] += to_double(gaps[at].sum);
    if (by_columns) sums.squares.data()[at] += to_double(gaps[at].squares);
  }
  if (plan.type == CovarianceType::full)
    add_outer_products<W>(queue, X, shares, origins.data(), plan.floors, sums.squares);
}

class Mixtures final : public MixtureKernels {
 public:
  explicit Mixtures(Queue& queue) : queue_(queue) {}

  MixtureSums sums(const DenseView& X, const Gaussians& gaussians, const SumsPlan& plan) override {
    MixtureSums total(plan.type, gaussians.count(), X.columns);
    const Flag invalid(queue_);
    in_runs(X, plan.type, gaussians.count(),
            [&](Index, const DenseView& rows, const MutableDenseView& shares) {
              const Workspace densities(queue_, rows.rows, 1);
              mixture_squares(queue_, rows, gaussians, shares);
              squares_to_shares(queue_, shares, gaussians, least_log_share,
                                MixtureOutput{densities.view()}, invalid.data());
              with_wide(queue_, [&]<class W>(W) {
                total.log_density +=
                    to_double(row_totals<W>(queue_, densities.view().transposed())[0].value);
                add_sums<W>(queue_, rows, shares, plan, total);
              });
            });
    if (invalid.is_set()) total.log_density = std::numeric_limits<double>::quiet_NaN();
    return total;
  }

  MixtureSums sums(const DenseView& X, const GivenShares& given, const SumsPlan& plan) override {
    MixtureSums total(plan.type, plan.origins.rows(), X.columns);
    in_runs(X, plan.type, plan.origins.rows(),
            [&](Index first, const DenseView& rows, const MutableDenseView& shares) {
              upload_shares(queue_, given, first, shares);
              with_wide(queue_,
                        [&]<class W>(W) { add_sums<W>(queue_, rows, shares, plan, total); });
            });
    return total;
  }

  bool predict(const DenseView& X, const Gaussians& gaussians, const MixtureOutput& out) override {
    const Flag invalid(queue_);
    in_runs(X, gaussians.type, gaussians.count(),
            [&](Index first, const DenseView& rows, const MutableDenseView& shares) {
              const MixtureOutput part{out.log_densities.slice_rows(first, rows.rows),
                                       out.shares.slice_rows(first, rows.rows),
                                       out.labels != nullptr ? out.labels + first : nullptr};
              mixture_squares(queue_, rows, gaussians, shares);
              squares_to_shares(queue_, shares, gaussians, least_log_output, part, invalid.data());
            });
    return !invalid.is_set();
  }

 private:
  using Visit = std::function<void(Index first, const DenseView& rows, const MutableDenseView&)>;

  /// Runs of rows that bound the memory for their shares, and the time between checkpoints.
  void in_runs(const DenseView& X, CovarianceType type, Index count, const Visit& visit) {
    const bool is_gpu = queue_.stream().capabilities().is_gpu;
    const Index values = count + (type == CovarianceType::tied ? X.columns : 0);
    const Index cost = count * X.columns * (type == CovarianceType::full ? X.columns : 1);
    const Index most = std::min((Index{1} << (is_gpu ? 24 : 18)) / values,
                                (Index{1} << (is_gpu ? 38 : 29)) / cost);
    const Chunks runs{X.rows, round_up(most + 1, group_size)};
    for (Index i = 0; i < runs.count(); ++i) {
      if (i > 0) queue_.finish();
      const Workspace shares(queue_, count, runs[i].count);
      visit(runs[i].first, X.slice_rows(runs[i].first, runs[i].count), shares.view());
    }
  }

  Queue& queue_;
};

}  // namespace

std::shared_ptr<MixtureKernels> mixture_kernels(Queue& queue) {
  return std::make_shared<Mixtures>(queue);
}

}  // namespace hasten::gpu
