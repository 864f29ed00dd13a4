// What a backend provides. A `Backend` lasts for one call. Tables, outputs and labels handed to its
// kernels are in its own memory; parameters and returned values are in the host's.
#pragma once

#include <memory>
#include <vector>

#include "core/parallel.hpp"
#include "hasten/communicator.hpp"
#include "hasten/context.hpp"
#include "hasten/errors.hpp"
#include "kernels/factors.hpp"
#include "kernels/products.hpp"
#include "kernels/scaling.hpp"
#include "kernels/statistics.hpp"

namespace hasten {

using detail::Number;

// Only named, and held by `shared_ptr`, so that one family's header does not recompile the others.
class BoostingKernels;
class DistanceKernels;
class ForestKernels;
class KMeansKernels;
class LinearKernels;
class ManifoldKernels;
class MixtureKernels;
class NeighborKernels;
class NodeWalker;
class OrderKernels;
class PairSolver;
class SvmKernels;
class TreeKernels;

class Memory : public Interface {
 public:
  [[nodiscard]] virtual Device device() const = 0;
  /// Uninitialised. Let go of it before the backend ends.
  virtual std::shared_ptr<void> allocate(Index bytes) = 0;
  /// Both wait for earlier kernels, and are done with the host's memory when they return.
  virtual void upload(const void* host, void* device, Index bytes) = 0;
  virtual void download(const void* device, void* host, Index bytes) = 0;
  /// Copies the given rows of X to `out`, which is row-major and of X's type.
  virtual void gather_rows(const DenseView& X, std::span<const Index> rows,
                           const MutableDenseView& out) = 0;
  /// Over the ranks, without the host. If it cannot, every rank's does nothing and returns false.
  virtual bool allreduce(void* /*values*/, Index /*count*/, Number /*type*/,
                         Reduction /*reduction*/) {
    return false;
  }
  /// Puts later kernels behind what the caller has queued by now, as opening the backend does.
  virtual void follow_caller() {}
  /// Waits for every kernel.
  virtual void finish() = 0;
  /// Without float64 arithmetic a backend still reads and writes the type, to about 14 digits and
  /// within float32's range. That serves for workspaces, but not for the caller's data.
  [[nodiscard]] virtual bool takes_float64() const = 0;
};

struct Backend {
  Context context;
  std::unique_ptr<Memory> memory;
  std::unique_ptr<StatisticsKernels> statistics;
  std::unique_ptr<ProductKernels> products;
  std::unique_ptr<ScalingKernels> scaling;
  std::shared_ptr<KMeansKernels> kmeans;
  std::shared_ptr<BoostingKernels> boosting;
  std::shared_ptr<TreeKernels> trees;
  std::shared_ptr<LinearKernels> linear;
  std::shared_ptr<NeighborKernels> neighbors{};
  std::shared_ptr<SvmKernels> svm{};
  std::shared_ptr<ForestKernels> forests{};
  std::shared_ptr<MixtureKernels> mixtures{};
  std::shared_ptr<ManifoldKernels> manifolds{};
  std::shared_ptr<OrderKernels> order{};
  std::shared_ptr<DistanceKernels> distances{};
  // A GPU module leaves these to the CPU's.
  std::unique_ptr<FactorKernels> factors{};
  std::shared_ptr<PairSolver> pair_solver{};
  std::shared_ptr<NodeWalker> node_walker{};
};

/// As the public function of that name.
void allreduce(Backend& backend, void* values, Index count, Number type, Reduction reduction);

/// For a driver whose threads each need a backend of their own.
using OpenBackend = std::function<Backend(const Context&)>;

/// What a GPU module exports, through a C function `hasten_gpu_module` that returns its address.
struct GpuModule {
  /// Sets `reason` if there are none.
  std::vector<DeviceInfo> (*devices)(std::string& reason);
  Backend (*open)(const Context& context);
  Index (*memory_held)(int device);
};

}  // namespace hasten
