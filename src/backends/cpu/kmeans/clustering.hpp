#pragma once

#include "backends/cpu/rows.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::cpu {

struct Move {
  Index row;
  std::int32_t from;
};

/// Labels, and the sums of the clusters, which are brought up to date from the rows that moved.
class HostClustering : public Clustering {
 public:
  void restart() override;
  Index assign(const Matrix& centers) final;
  void add_sums(ClusterSums& totals) final;
  double inertia(const Matrix& centers) final;
  void read_squared_distances(const Matrix& centers, double* out) final;
  void read_labels(std::int32_t* out) final;

 protected:
  HostClustering(const Machine& machine, const Table& X, Doubles weights,
                 const ClusteringSetup& setup);

  /// Sets every label. Unless it is the first time since a restart, returns those that changed, in
  /// order of rows.
  virtual std::vector<Move> relabel(const Matrix& centers, bool first_time) = 0;

  Machine machine_;
  Buffer<char> copy_;  ///< Rows are visited one at a time, so they are made contiguous.
  Table X_;
  Doubles weights_;
  Buffer<std::int32_t> labels_;

 private:
  template <class MoveAt>
  void apply(Index count, const MoveAt& move_at);
  void add_rows(std::span<const Move> transfers, Matrix& sums) const;
  bool lost_precision();
  template <class Consume>
  void own_distances(const Matrix& centers, const Chunks& chunks, const Consume& consume) const;

  Doubles origin_;
  Index clusters_;
  bool labelled_ = false;
  bool sums_current_ = false;  ///< But for `moves_`.
  std::vector<Move> moves_;
  Matrix sums_;  ///< The last column is the weight.
  Matrix peaks_;
};

std::unique_ptr<Clustering> dense_clustering(const Machine& machine, const DenseView& X,
                                             Doubles weights, const ClusteringSetup& setup);
std::unique_ptr<Clustering> sparse_clustering(const Machine& machine, const CsrView& X,
                                              Doubles weights, const ClusteringSetup& setup);

}  // namespace hasten::cpu
