#include "algorithms/kmeans/streamed.hpp"

#include <cmath>
#include <numeric>

#include "core/linalg.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

class StreamedSeeding final : public Seeding {
 public:
  StreamedSeeding(Backend& backend, const Block& block)
      : backend_(backend), block_(block), potentials_(block.X.rows(), HUGE_VAL) {}

  double accept(Doubles seed, Index /*candidate*/) override {
    visit_potentials(as_row(seed),
                     [&](Index row, Index, double potential) { potentials_[row] = potential; });
    return sum(potentials_.span());
  }

  std::vector<Estimate> estimate(const Matrix& candidates) override {
    std::vector<Estimate> totals(candidates.rows());
    visit_potentials(candidates.view(),
                     [&](Index, Index c, double potential) { totals[c].value += potential; });
    return totals;
  }

  double exact(Doubles seed, Index /*candidate*/) override {
    return estimate(Matrix(as_row(seed))).front().value;
  }

  Index find(double target) override {
    Index row = 0;
    for (double running = potentials_[0]; running < target && row + 1 < potentials_.size();)
      running += potentials_[++row];
    return row;
  }

 private:
  /// Calls visit(row, point, the potential that the row would have with that point as a seed).
  template <class Visit>
  void visit_potentials(const DenseView& points, const Visit& visit) {
    const Block block = loaded(block_);
    const Chunks chunks = workspace_chunks(backend_, block.X.rows(), 8 * points.rows);
    const Workspace room(backend_, chunks.step, points.rows);
    for (Index i = 0; i < chunks.count(); ++i) {
      const auto [first, count] = chunks[i];
      if (!backend_.products->distances(block.X.slice_rows(first, count), points,
                                        room.view().slice_rows(0, count)))
        throw NonFiniteInput();
      const Matrix distances = room.read();
      for (Index row = first; row < first + count; ++row) {
        const double weight = value_or(block.weights, row, 1);
        for (Index c = 0; c < points.rows; ++c) {
          const double distance = distances(row - first, c);
          visit(row, c, std::min(potentials_[row], weight * distance * distance));
        }
      }
    }
  }

  Backend& backend_;
  const Block& block_;
  Buffer<double> potentials_;
};

/// What the blocks of one fit share.
struct Stream {
  Backend& backend;
  ClusteringSetup setup;
  Matrix centers{};  ///< By which the rows were last labelled.
  std::unique_ptr<Clustering> open{};
  const Block* opened = nullptr;  ///< Null once anything else may have been fetched.
};

class StreamedClustering final : public Clustering {
 public:
  StreamedClustering(std::shared_ptr<Stream> stream, const Block& block)
      : stream_(std::move(stream)), block_(block) {}

  std::unique_ptr<Seeding> start_seeding() override {
    close();
    labels_ = std::vector<std::int32_t>();
    return std::make_unique<StreamedSeeding>(stream_->backend, block_);
  }
  void restart() override { labels_.assign(block_.X.rows(), -1); }

  Index assign(const Matrix& centers) override {
    stream_->centers = centers;
    stream_->opened = nullptr;
    const std::vector<std::int32_t> before = labels_;
    labelled().read_labels(labels_.data());
    return std::transform_reduce(before.begin(), before.end(), labels_.begin(), Index{0},
                                 std::plus(), std::not_equal_to());
  }

  void add_sums(ClusterSums& totals) override {
    labelled().add_sums(totals);
    close();
  }
  double inertia(const Matrix& centers) override { return labelled().inertia(centers); }
  void read_squared_distances(const Matrix& centers, double* out) override {
    labelled().read_squared_distances(centers, out);
    close();
  }
  void read_labels(std::int32_t* out) override { std::ranges::copy(labels_, out); }

 private:
  Clustering& labelled() {
    Stream& stream = *stream_;
    if (stream.opened != &block_) {
      close();
      const Block block = loaded(block_);
      stream.open = stream.backend.kmeans->start(block.X, block.weights, stream.setup);
      stream.open->restart();
      stream.open->assign(stream.centers);
      stream.opened = &block_;
    }
    return *stream.open;
  }

  void close() {
    stream_->open.reset();
    stream_->opened = nullptr;
  }

  std::shared_ptr<Stream> stream_;
  const Block& block_;
  std::vector<std::int32_t> labels_;
};

}  // namespace

std::vector<std::unique_ptr<Clustering>> streamed_clusterings(Backend& backend, Blocks blocks,
                                                              const ClusteringSetup& setup) {
  const auto stream = std::make_shared<Stream>(Stream{backend, setup});
  std::vector<std::unique_ptr<Clustering>> clusterings;
  for (const Block& block : blocks)
    clusterings.push_back(std::make_unique<StreamedClustering>(stream, block));
  return clusterings;
}

}  // namespace hasten::algorithms
