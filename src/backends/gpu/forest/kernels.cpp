#include "backends/gpu/forest/splitter.hpp"

namespace hasten::gpu {
namespace {

class GpuForests final : public ForestKernels {
 public:
  explicit GpuForests(Queue& queue) : queue_(queue) {}

  std::unique_ptr<CodedTable> code(const ForestSetup& setup) override {
    return std::make_unique<ForestTable>(queue_, setup);
  }
  std::unique_ptr<Splitter> splitter(const ForestSetup& setup, CodedTable& table) override {
    return make_splitter(queue_, setup, static_cast<ForestTable&>(table));
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<ForestKernels> forest_kernels(Queue& queue) {
  return std::make_unique<GpuForests>(queue);
}

}  // namespace hasten::gpu
