#include "backends/cpu/kmeans/clustering.hpp"
#include "backends/cpu/kmeans/seeding.hpp"

namespace hasten::cpu {
namespace {

class SparseClustering final : public HostClustering {
 public:
  SparseClustering(const Machine& machine, const CsrView& X, Doubles weights,
                   const ClusteringSetup& setup)
      : HostClustering(machine, X, weights, setup),
        kernels_(kmeans_kernels(machine)),
        fresh_(X.rows) {}

  std::unique_ptr<Seeding> start_seeding() override {
    return sparse_seeding(machine_, X_.sparse(), weights_);
  }

 private:
  std::vector<Move> relabel(const Matrix& centers, bool first_time) override {
    kernels_->nearest(X_, centers.view(), fresh_.data());
    std::vector<Move> moves;
    for (Index i = 0; i < X_.rows() && !first_time; ++i) {
      if (fresh_[i] != labels_[i]) moves.push_back({i, labels_[i]});
    }
    std::swap(fresh_, labels_);
    return moves;
  }

  std::shared_ptr<KMeansKernels> kernels_;
  Buffer<std::int32_t> fresh_;
};

}  // namespace

std::unique_ptr<Clustering> sparse_clustering(const Machine& machine, const CsrView& X,
                                              Doubles weights, const ClusteringSetup& setup) {
  return std::make_unique<SparseClustering>(machine, X, weights, setup);
}

}  // namespace hasten::cpu
