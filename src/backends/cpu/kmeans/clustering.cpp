#include "backends/cpu/kmeans/clustering.hpp"

#include <cmath>

#include "core/linalg.hpp"

namespace hasten::cpu {
namespace {

Table contiguous_rows(const Context& context, const Table& X, Buffer<char>& memory) {
  if (X.is_sparse() || X.dense().column_stride == 1) return X;
  const DenseView& source = X.dense();
  const MutableDenseView copy{memory.reserve(source.bytes()), source.dtype, source.rows,
                              source.columns, source.columns};
  parallel_for(
      context,
      output_chunks(source.rows, source.columns * size_of(source.dtype), source.columns, 64),
      [&](Range chunk, int) {
        for (Index first = chunk.first; first < chunk.end(); first += 256) {
          const Index count = std::min<Index>(256, chunk.end() - first);
          copy_on_host(source.slice_rows(first, count), copy.slice_rows(first, count));
        }
      });
  return copy;
}

}  // namespace

HostClustering::HostClustering(const Machine& machine, const Table& X, Doubles weights,
                               const ClusteringSetup& setup)
    : machine_(machine),
      X_(contiguous_rows(machine.context, X, copy_)),
      weights_(weights),
      labels_(X.rows()),
      origin_(setup.origin),
      clusters_(setup.clusters) {}

void HostClustering::restart() { labelled_ = sums_current_ = false; }

Index HostClustering::assign(const Matrix& centers) {
  const bool first_time = !std::exchange(labelled_, true);
  if (!moves_.empty()) sums_current_ = false;
  moves_ = relabel(centers, first_time);
  return first_time ? X_.rows() : std::ssize(moves_);
}

/// A transfer adds its row to the cluster `from`, or takes it from the cluster `~from`.
void HostClustering::add_rows(std::span<const Move> transfers, Matrix& sums) const {
  const Index columns = X_.columns();
  const auto add_shifted = machine_.rows(X_.dtype()).add_shifted;
  const auto add = [&](Index k) {
    const auto [row, cluster] = transfers[k];
    const double weight = value_or(weights_, row, 1) * (cluster < 0 ? -1 : 1);
    double* target = sums.row(cluster < 0 ? ~cluster : cluster).data();
    target[columns] += weight;
    if (!X_.is_sparse())
      return add_shifted(X_.dense().address(row, 0), origin_.data(), weight, target, columns);
    for_each_entry(X_.sparse(), row, [&](Index j, double value) { target[j] += weight * value; });
  };
  if (!X_.is_sparse())
    return visit_rows(
        X_.dense(), std::ssize(transfers), [&](Index k) { return transfers[k].row; }, add);
  for (Index k = 0; k < std::ssize(transfers); ++k) add(k);
}

// Each cluster's sum takes the rows of a segment in order, so the clusters can be dealt out to any
// number of threads without changing a bit.
template <class MoveAt>
void HostClustering::apply(Index count, const MoveAt& move_at) {
  if (count == 0) return;
  const Context& context = machine_.context;
  const Index size = std::ssize(sums_.values());
  const Index work = count * (values_per_row(X_) + 32);
  const Index most_segments = std::clamp<Index>((Index{1} << 20) / size, 1, 64);
  const Chunks segments{
      count, ceil_div(count, std::clamp<Index>(work / (32 * size + (1 << 17)), 1, most_segments))};
  const Index owners =
      work < (1 << 17) ? 1 : ceil_div(Index{2} * thread_count(context), segments.count());
  const Chunks shares{clusters_, ceil_div(clusters_, owners)};
  std::vector<Matrix> partials(segments.count() - 1,
                               Matrix(segments.count() > 1 ? clusters_ : 0, sums_.columns()));
  parallel_for(context, segments.count() * shares.count(), [&](Index task, int) {
    const Index segment = task / shares.count();
    const Range own = shares[task % shares.count()];
    const auto owns = [&](std::int32_t cluster) {
      return static_cast<std::uint64_t>(cluster - own.first) <
             static_cast<std::uint64_t>(own.count);
    };
    constexpr Index batch = 512;
    Move transfers[2 * batch + 1];
    for (Index first = segments[segment].first, end = segments[segment].end(); first < end;
         first += batch) {
      checkpoint(context);
      std::size_t listed = 0;
      for (Index k = first; k < std::min(first + batch, end); ++k) {
        const Move move = move_at(k);
        transfers[listed] = {move.row, labels_[move.row]};
        listed += owns(labels_[move.row]);
        transfers[listed] = {move.row, ~move.from};
        listed += owns(move.from);
      }
      add_rows({transfers, listed}, segment == 0 ? sums_ : partials[segment - 1]);
    }
  });
  for (const Matrix& partial : partials) add_scaled(sums_.values(), partial.values());
}

/// Whether a cluster has lost so much, a far or heavy row or all its rows, that the rounding errors
/// left behind could matter.
bool HostClustering::lost_precision() {
  bool lost = false;
  for (Index j = 0; j < clusters_; ++j) {
    const double sizes[] = {machine_.rows().norm(sums_.row(j).data(), Norm::l1, X_.columns()),
                            sums_(j, X_.columns())};
    for (Index kind = 0; kind < 2; ++kind) {
      peaks_(j, kind) = std::max(peaks_(j, kind), sizes[kind]);
      lost |= sizes[kind] < 1e-4 * peaks_(j, kind);
    }
  }
  return lost;
}

void HostClustering::add_sums(ClusterSums& totals) {
  if (sums_current_) apply(std::ssize(moves_), [&](Index k) { return moves_[k]; });
  if (!sums_current_ || lost_precision()) {
    sums_ = Matrix(clusters_, X_.columns() + 1);
    peaks_ = Matrix(clusters_, 2);
    apply(X_.rows(), [](Index row) { return Move{row, -1}; });
    lost_precision();
  }
  sums_current_ = true;
  moves_.clear();
  for (Index j = 0; j < clusters_; ++j) {
    add_scaled(totals.sums.row(j), sums_.row(j).first(X_.columns()));
    totals.weights[j] += sums_(j, X_.columns());
  }
}

template <class Consume>
void HostClustering::own_distances(const Matrix& centers, const Chunks& chunks,
                                   const Consume& consume) const {
  std::vector<double> norms(X_.is_sparse() ? clusters_ : 0);
  std::vector<Index> supports(norms.size());
  for (Index j = 0; j < std::ssize(norms); ++j) {
    norms[j] = dot(centers.row(j), centers.row(j));
    supports[j] = centers.columns() - std::ranges::count(centers.row(j), 0.0);
  }
  const auto squared_distance = machine_.rows(X_.dtype()).squared_distance;
  parallel_for(machine_.context, chunks.count(), [&](Index chunk, int) {
    for (Index i = chunks[chunk].first; i < chunks[chunk].end(); ++i) {
      const double* center = centers.row(labels_[i]).data();
      if (!X_.is_sparse()) {
        consume(chunk, i, squared_distance(X_.dense().address(i, 0), center, X_.columns()));
        continue;
      }
      double stored = 0;
      double covered = 0;
      Index uncovered = supports[labels_[i]];
      for_each_entry(X_.sparse(), i, [&](Index j, double value) {
        stored += (value - center[j]) * (value - center[j]);
        covered += center[j] * center[j];
        uncovered -= center[j] != 0 ? 1 : 0;
      });
      // Counting makes the distance from a row to its own copy exactly zero.
      consume(chunk, i, stored + (uncovered > 0 ? std::max(norms[labels_[i]] - covered, 0.0) : 0));
    }
  });
}

double HostClustering::inertia(const Matrix& centers) {
  const Chunks chunks = chunks_by_cost(X_.rows(), values_per_row(X_) + 8);
  Matrix totals(chunks.count(), 8);  // A cache line each.
  own_distances(centers, chunks, [&](Index chunk, Index row, double square) {
    totals(chunk, 0) += value_or(weights_, row, 1) * square;
  });
  return sum(totals.values());
}

void HostClustering::read_squared_distances(const Matrix& centers, double* out) {
  own_distances(centers, chunks_by_cost(X_.rows(), values_per_row(X_) + 8),
                [&](Index, Index row, double square) { out[row] = square; });
}

void HostClustering::read_labels(std::int32_t* out) { std::ranges::copy(labels_.span(), out); }

}  // namespace hasten::cpu
