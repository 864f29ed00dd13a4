#include "algorithms/kmeans/moving_centers.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/kmeans/side_by_side.hpp"
#include "core/constants.hpp"
#include "core/linalg.hpp"
#include "core/sparse.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::algorithms {
namespace {

/// The rows of each cluster, in order.
class Members {
 public:
  Members(std::span<const std::int32_t> labels, Index clusters)
      : starts_(clusters + 1), rows_(labels.size()) {
    for (const std::int32_t label : labels) ++starts_[label];
    std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
    for (Index i = std::ssize(labels) - 1; i >= 0; --i) rows_[--starts_[labels[i]]] = i;
  }

  [[nodiscard]] std::span<const Index> of(Index k) const {
    return std::span(rows_).subspan(starts_[k], starts_[k + 1] - starts_[k]);
  }
  [[nodiscard]] double weight_of(Index k, Doubles weights) const {
    double total = 0;
    for (const Index row : of(k)) total += value_or(weights, row, 1);
    return total;
  }

 private:
  std::vector<Index> starts_;
  std::vector<Index> rows_;
};

/// Each mean takes scikit-learn's own operations, in its order.
class DenseCenters final : public MovingCenters {
 public:
  DenseCenters(Backend& backend, std::span<double> centers, Index columns)
      : backend_(backend), centers_(centers), columns_(columns) {}

  double label(const Table& X, Doubles weights, std::int32_t* labels) override {
    const DenseView centers = row_major(centers_.data(), std::ssize(centers_) / columns_, columns_);
    return backend_.kmeans->inertia(X, weights, centers, labels);
  }

  double absorb(const Table& batch, Doubles weights, std::span<double> counts) override {
    Memory& memory = *backend_.memory;
    const Index clusters = std::ssize(counts);
    std::vector<std::int32_t> labels(batch.rows());
    const auto found = memory.allocate(4 * batch.rows());
    const double inertia = label(batch, weights, static_cast<std::int32_t*>(found.get()));
    memory.download(found.get(), labels.data(), 4 * batch.rows());
    batch_ = batch.dense();
    if (!batch_.device.is_host()) {
      memory.download(batch_.data, staged_.reserve(batch_.bytes()), batch_.bytes());
      batch_ = {staged_.data(), batch_.dtype, batch_.rows, columns_, columns_};
    }
    const Members members(labels, clusters);
    const Chunks chunks = chunks_by_cost(clusters, (batch_.rows / clusters + 2) * columns_);
    parallel_for(backend_.context, chunks, [&](Range part, int) {
      for (Index k = part.first; k < part.end(); ++k) {
        const double weight = members.weight_of(k, weights);
        if (!(weight > 0)) continue;
        scale(center(k), counts[k]);
        for (const Index row : members.of(k)) add_row(center(k), row, value_or(weights, row, 1));
        scale(center(k), 1 / (counts[k] += weight));
      }
    });
    return inertia;
  }

  void replace(std::span<const Index> clusters, std::span<const Index> rows) override {
    for (std::size_t i = 0; i < clusters.size(); ++i)
      copy_on_host(batch_.slice_rows(rows[i], 1),
                   row_major(center(clusters[i]).data(), 1, columns_));
  }

  double shift() override {
    add_scaled(before_, before_.empty() ? Doubles() : centers_, -1);
    const double total = dot(before_, before_);
    before_.assign(centers_.begin(), centers_.end());
    return total;
  }

  void finish() override {}

 private:
  [[nodiscard]] std::span<double> center(Index k) const {
    return centers_.subspan(k * columns_, columns_);
  }

  void add_row(std::span<double> sums, Index row, double weight) const {
    with_type(batch_.dtype, [&]<class T>(T) {
      const auto* values = static_cast<const T*>(batch_.address(row, 0));
      for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += values[j] * weight;
    });
  }

  Backend& backend_;
  std::span<double> centers_;
  Index columns_;
  DenseView batch_;  ///< In host memory.
  Buffer<char> staged_;
  std::vector<double> before_;
};

/// A centre is a vector times a factor, so a step changes only the columns that its batch stores.
/// For many steps the vectors lie side by side, as the sparse product reads them.
class SparseCenters final : public MovingCenters {
 public:
  SparseCenters(Backend& backend, double* values, Index clusters, Index columns, bool side_by_side)
      : backend_(backend),
        values_(values),
        clusters_(clusters),
        columns_(columns),
        side_by_side_(side_by_side),
        vectors_(row_major(values, clusters, columns).transposed()),
        factors_(clusters_, 1),
        norms_(clusters_) {
    parallel_for(backend.context, chunks_by_cost(clusters_, columns), [&](Range part, int) {
      for (Index k = part.first; k < part.end(); ++k) {
        const Doubles center(values + k * columns, columns);
        norms_[k] = backend.factors->dot(center, center);
      }
    });
    if (side_by_side) vectors_ = lay_side_by_side(backend.context, values, clusters, columns);
  }

  double label(const Table& X, Doubles weights, std::int32_t* labels) override {
    const Index width = vectors_.columns;
    const Chunks runs = workspace_chunks(backend_, X.rows(), 8 * width);
    double* products = products_.reserve(runs.step * width);
    std::vector<double> squares(clusters_);
    for (Index k = 0; k < clusters_; ++k) squares[k] = norms_[k] * factors_[k] * factors_[k];
    double inertia = 0;
    for (Index r = 0; r < runs.count(); ++r) {
      const Range run = runs[r];
      if (!backend_.products->project(X.slice_rows(run.first, run.count), {.weights = vectors_},
                                      row_major(products, run.count, width)))
        throw NonFiniteInput();
      const Chunks chunks = chunks_by_cost(run.count, 2 * (width + values_per_row(X)));
      inertia += ordered_sum(backend_.context, chunks, [&](Range part, int) {
        double total = 0;
        for (Index i = part.first; i < part.end(); ++i) {
          const Index row = run.first + i;
          double least = infinity;
          for (std::int32_t k = 0; k < clusters_; ++k) {
            const double square = squares[k] - 2 * factors_[k] * products[i * width + k];
            labels[row] = square < least ? k : labels[row];
            least = std::min(least, square);
          }
          double norm = 0;
          for_each_entry(X.sparse(), row, [&](Index, double value) { norm += value * value; });
          total += value_or(weights, row, 1) * std::max(least + norm, 0.0);
        }
        return total;
      });
    }
    if (!std::isfinite(inertia)) throw NonFiniteInput();
    return inertia;
  }

  double absorb(const Table& batch, Doubles weights, std::span<double> counts) override {
    batch_ = batch.sparse();
    std::vector<std::int32_t> labels(batch_.rows);
    const double inertia = label(batch, weights, labels.data());
    const Members members(labels, clusters_);
    std::vector<double> gains(clusters_);
    std::vector<Index> fresh;
    for (Index k = 0; k < clusters_; ++k) {
      gains[k] = members.weight_of(k, weights);
      if (gains[k] > 0 && counts[k] == 0) fresh.push_back(k);
    }
    clear(fresh);
    // One thread: neighbouring clusters share cache lines.
    for (Index k = 0; k < clusters_; ++k) {
      if (!(gains[k] > 0)) continue;
      const double unit = counts[k] == 0 ? 1 : factors_[k] * counts[k];
      for (const Index row : members.of(k)) add_row(k, row, value_or(weights, row, 1) / unit);
      factors_[k] = unit / (counts[k] += gains[k]);
    }
    return inertia;
  }

  void replace(std::span<const Index> clusters, std::span<const Index> rows) override {
    clear(clusters);
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      add_row(clusters[i], rows[i], 1);
      factors_[clusters[i]] = 1;
    }
  }

  double shift() override {
    if (before_.size() == 0) before_ = Buffer<double>(columns_ * clusters_, 0);
    return ordered_sum(backend_.context, bands(), [&](Range band, int) {
      std::vector<double> squares(clusters_);
      for (Index j = band.first; j < band.end(); ++j) {
        double* before = &before_[j * clusters_];
        for (Index k = 0; k < clusters_; ++k) {
          const double now = at(j, k) * factors_[k];
          squares[k] += (now - before[k]) * (now - before[k]);
          before[k] = now;
        }
      }
      return sum(squares);
    });
  }

  void finish() override {
    if (side_by_side_) lay_end_to_end(backend_.context, values_, clusters_, columns_);
    in_bands([&](Range band) {
      for (Index k = 0; k < clusters_; ++k)
        scale(std::span(values_ + k * columns_ + band.first, band.count), factors_[k]);
    });
  }

 private:
  [[nodiscard]] double& at(Index column, Index k) const {
    return values_[column * vectors_.row_stride + k * vectors_.column_stride];
  }
  [[nodiscard]] Chunks bands() const { return chunks_by_cost(columns_, 4 * clusters_, 64); }
  template <class Visit>
  void in_bands(const Visit& visit) const {
    parallel_for(backend_.context, bands(), [&](Range band, int) { visit(band); });
  }

  void clear(std::span<const Index> clusters) {
    if (clusters.empty()) return;
    in_bands([&](Range band) {
      for (const Index k : clusters) {
        for (Index j = band.first; j < band.end(); ++j) at(j, k) = 0;
      }
    });
    for (const Index k : clusters) norms_[k] = 0;
  }

  void add_row(Index k, Index row, double weight) {
    double gain = 0;
    for_each_entry(batch_, row, [&](Index j, double value) {
      double& entry = at(j, k);
      const double term = weight * value;
      gain += term * (2 * entry + term);
      entry += term;
    });
    norms_[k] += gain;
  }

  Backend& backend_;
  double* values_;
  Index clusters_;
  Index columns_;
  bool side_by_side_;
  MutableDenseView vectors_;  ///< It has a column for each cluster.
  std::vector<double> factors_;
  std::vector<double> norms_;  ///< Squared, of the vectors.
  Buffer<double> products_;
  Buffer<double> before_;
  CsrView batch_;
};

}  // namespace

std::unique_ptr<MovingCenters> moving_centers(Backend& backend, const Table& X, Index clusters,
                                              std::span<double> room, bool is_whole_fit) {
  const Index columns = X.columns();
  if (X.is_sparse())
    return std::make_unique<SparseCenters>(backend, room.data(), clusters, columns, is_whole_fit);
  return std::make_unique<DenseCenters>(backend, room.first(clusters * columns), columns);
}

}  // namespace hasten::algorithms
