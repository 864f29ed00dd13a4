#include "backends/cpu/backend.hpp"

#include <cstring>

#include "core/buffer.hpp"

namespace hasten::cpu {
namespace {

class HostMemory final : public Memory {
 public:
  std::shared_ptr<void> allocate(Index bytes) override {
    return {os::allocate(bytes), os::release};
  }
  void upload(const void* host, void* device, Index bytes) override {
    std::memcpy(device, host, bytes);
  }
  void download(const void* device, void* host, Index bytes) override {
    std::memcpy(host, device, bytes);
  }
  void gather_rows(const DenseView& X, std::span<const Index> rows,
                   const MutableDenseView& out) override {
    for (Index i = 0; i < std::ssize(rows); ++i)
      copy_on_host(X.slice_rows(rows[i], 1), out.slice_rows(i, 1));
  }
  void finish() override {}
  [[nodiscard]] bool takes_float64() const override { return true; }
};

}  // namespace

Backend open(const Context& context, const Routines& routines) {
  const Machine machine{context, routines};
  return {context,
          std::make_unique<HostMemory>(),
          statistics_kernels(machine),
          product_kernels(machine),
          scaling_kernels(machine),
          kmeans_kernels(machine),
          boosting_kernels(machine),
          tree_kernels(machine),
          factor_kernels(machine)};
}

}  // namespace hasten::cpu
