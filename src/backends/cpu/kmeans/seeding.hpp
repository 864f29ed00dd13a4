#pragma once

#include "backends/cpu/grid.hpp"
#include "kernels/kmeans.hpp"

namespace hasten::cpu {

/// Each row's squared distance to its nearest seed, and the potentials summed by chunk.
class HostSeeding : public Seeding {
 public:
  Index find(double target) final;

 protected:
  HostSeeding(const Machine& machine, const Table& X, Doubles weights);

  /// Call it for each chunk in which a distance changed.
  void sum_chunk(Index chunk);
  [[nodiscard]] double potential() const;

  const Machine& machine_;
  Doubles weights_;
  Chunks chunks_;
  Buffer<double> closest_;  ///< Padded to a multiple of 64 with zeros.

 private:
  std::vector<double> chunk_potentials_;
};

std::unique_ptr<Seeding> dense_seeding(const Machine& machine, const DenseView& X, Doubles weights,
                                       const Grid& grid, const GridBuffer& rows);
std::unique_ptr<Seeding> sparse_seeding(const Machine& machine, const CsrView& X, Doubles weights);

}  // namespace hasten::cpu
