#include "backends/gpu/queue.hpp"

namespace hasten::gpu {
namespace {

Backend open(const Context& context) {
  auto memory = std::make_unique<Queue>(context);
  Queue& queue = *memory;
  return {context,
          std::move(memory),
          statistics_kernels(queue),
          product_kernels(queue),
          scaling_kernels(queue),
          kmeans_kernels(queue),
          boosting_kernels(queue),
          tree_kernels(queue),
          linear_kernels(queue),
          neighbor_kernels(queue),
          svm_kernels(queue),
          forest_kernels(queue),
          mixture_kernels(queue),
          manifold_kernels(queue),
          order_kernels(queue),
          distance_kernels(queue)};
}

Index memory_held(int device) { return Pool::of(device).held(); }

}  // namespace
}  // namespace hasten::gpu

extern "C" const hasten::GpuModule* hasten_gpu_module() {
  static constexpr hasten::GpuModule table{hasten::gpu::list_devices, hasten::gpu::open,
                                           hasten::gpu::memory_held};
  return &table;
}
