#include "backends/gpu/kmeans/seeding.hpp"

#include "backends/gpu/kmeans/nearest.hpp"
#include "backends/gpu/row_tile.hpp"

namespace hasten::gpu {
namespace {

/// For each group of rows and each candidate, the potential that it would leave.
template <class W>
struct Potentials {
  using Tile = RowTile<W, 8>;
  struct Local {
    Tile tile;
    Sum<W> sums[Tile::width];
  };

  Tensor X;
  Points<W> candidates;
  const W* closest;
  const W* weights;
  Sum<W>* out;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Index row = item.group() * group_size + item.local();
    const W before = row < X.rows ? closest[row] : W{};
    const W weight = row < X.rows && weights != nullptr ? weights[row] : widen<W>(1.0F);
    for (Index first = 0; first < candidates.count; first += Tile::width) {
      W squares[Tile::width];
      local.tile.template sum<SquaredGap>(item, X, candidates, first, squares);
      HASTEN_UNROLL for (int p = 0; p < Tile::width; ++p) {
        W potential = weight * (squares[p] < before ? squares[p] : before);
        for (int mask = item.subgroup_size() / 2; mask > 0; mask /= 2)
          potential = potential + shuffle_xor(item, potential, mask);
        squares[p] = potential;
      }
      // The subgroups take turns, which fixes the order.
      for (int turn = 0; turn < group_size / item.subgroup_size(); ++turn) {
        if (item.subgroup() == turn && item.lane() == 0) {
          HASTEN_UNROLL for (int p = 0; p < Tile::width; ++p)
              local.sums[p] = {turn == 0 ? squares[p] : local.sums[p].value + squares[p]};
        }
        item.barrier();
      }
      if (item.local() < Tile::width && first + item.local() < candidates.count) {
        out[item.group() * candidates.count + first + item.local()] = local.sums[item.local()];
      }
    }
  }
};

template <class W>
class SeedingOnGpu final : public Seeding {
 public:
  SeedingOnGpu(Queue& queue, const DenseView& X, Doubles host_weights, const W* weights)
      : queue_(queue),
        X_(X),
        host_weights_(host_weights),
        weights_(weights),
        closest_(queue, X.rows) {}

  double accept(Doubles seed, Index candidate) override {
    const auto center = upload_as<W>(queue_, seed);
    const DistanceToCenter<W> op{X_,       center.data(),   nullptr,
                                 weights_, closest_.data(), candidate >= 0};
    running_.assign(1, 0);
    for (const Sum<W>& sum : reduce_rows<W>(queue_, X_, op).read())
      running_.push_back(running_.back() + to_double(sum.value));
    return running_.back();
  }

  std::vector<Estimate> estimate(const Matrix& candidates) override {
    const Index count = candidates.rows();
    const Index groups = ceil_div(X_.rows, group_size);
    const PointsOnDevice<W> points(queue_, candidates.view().transposed(), {});
    const Array<Sum<W>> sums(queue_, groups * count);
    launch(queue_.stream(), groups,
           Potentials<W>{X_, points.get(), closest_.data(), weights_, sums.data()});
    estimates_.clear();
    for (const Sum<W>& sum :
         reduce_columns(queue_, Stored<Sum<W>>{sums.data(), count}, groups, count)) {
      estimates_.push_back({to_double(sum.value)});
    }
    return estimates_;
  }

  double exact(Doubles /*seed*/, Index candidate) override { return estimates_[candidate].value; }

  Index find(double target) override {
    const Index group =
        std::lower_bound(running_.begin() + 1, running_.end() - 1, target) - running_.begin() - 1;
    const Range rows = Chunks{X_.rows, group_size}[group];
    double running = running_[group];
    Index row = rows.first;
    for (const W& square : closest_.read(rows.first, rows.count)) {
      running += to_double(square) * value_or(host_weights_, row, 1);
      if (running >= target) return row;
      ++row;
    }
    return row - 1;
  }

 private:
  Queue& queue_;
  DenseView X_;
  Doubles host_weights_;
  const W* weights_;
  Array<W> closest_;
  std::vector<double> running_;  ///< The potential before each group of rows, and then the total.
  std::vector<Estimate> estimates_;
};

}  // namespace

template <class W>
std::unique_ptr<Seeding> make_seeding(Queue& queue, const DenseView& X, Doubles host_weights,
                                      const W* weights) {
  return std::make_unique<SeedingOnGpu<W>>(queue, X, host_weights, weights);
}

template std::unique_ptr<Seeding> make_seeding(Queue&, const DenseView&, Doubles, const double*);
template std::unique_ptr<Seeding> make_seeding(Queue&, const DenseView&, Doubles, const Pair*);

}  // namespace hasten::gpu
