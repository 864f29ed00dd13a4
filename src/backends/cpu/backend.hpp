#pragma once

#include "backends/cpu/routines.hpp"
#include "kernels/backend.hpp"

namespace hasten::cpu {

Backend open(const Context& context, const Routines& routines);

/// What every CPU kernel works with.
struct Machine {
  Context context;
  const Routines& routines;

  [[nodiscard]] const RowRoutines& rows(DType dtype = DType::float64) const {
    return dtype == DType::float32 ? routines.float_rows : routines.double_rows;
  }
  template <class T>
  [[nodiscard]] const TileRoutines<T>& tiles() const {
    if constexpr (sizeof(T) == 4)
      return routines.float_tiles;
    else
      return routines.double_tiles;
  }
  template <class T>
  [[nodiscard]] Index lanes() const {
    return routines.vector_bytes / Index{sizeof(T)};
  }
};

std::unique_ptr<StatisticsKernels> statistics_kernels(const Machine& machine);
std::unique_ptr<ProductKernels> product_kernels(const Machine& machine);
std::unique_ptr<ScalingKernels> scaling_kernels(const Machine& machine);
std::shared_ptr<KMeansKernels> kmeans_kernels(const Machine& machine);
std::unique_ptr<FactorKernels> factor_kernels(const Machine& machine);
std::shared_ptr<BoostingKernels> boosting_kernels(const Machine& machine);
std::shared_ptr<TreeKernels> tree_kernels(const Machine& machine);
std::shared_ptr<LinearKernels> linear_kernels(const Machine& machine);
std::shared_ptr<NeighborKernels> neighbor_kernels(const Machine& machine);
std::shared_ptr<SvmKernels> svm_kernels(const Machine& machine);
std::shared_ptr<ForestKernels> forest_kernels(const Machine& machine);
std::shared_ptr<MixtureKernels> mixture_kernels(const Machine& machine);
std::shared_ptr<ManifoldKernels> manifold_kernels(const Machine& machine);
std::shared_ptr<OrderKernels> order_kernels(const Machine& machine);
std::shared_ptr<DistanceKernels> distance_kernels(const Machine& machine);
std::shared_ptr<PairSolver> pair_solver(const Machine& machine);
std::shared_ptr<NodeWalker> node_walker(const Machine& machine);

}  // namespace hasten::cpu
