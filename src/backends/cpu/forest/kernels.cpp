#include "backends/cpu/forest/dense_columns.hpp"
#include "backends/cpu/forest/sparse_columns.hpp"
#include "backends/cpu/forest/splitter.hpp"

namespace hasten::cpu {
namespace {

class CpuForests final : public ForestKernels {
 public:
  explicit CpuForests(const Machine& machine) : machine_(machine) {}

  std::unique_ptr<CodedTable> code(const ForestSetup& setup) override {
    if (setup.X.is_sparse())
      return std::make_unique<SparseColumns>(machine_.context, setup.X.sparse());
    return std::make_unique<DenseColumns>(machine_, setup);
  }
  std::unique_ptr<Splitter> splitter(const ForestSetup& setup, CodedTable& table) override {
    return make_splitter(machine_, setup, table);
  }

 private:
  Machine machine_;
};

}  // namespace

std::shared_ptr<ForestKernels> forest_kernels(const Machine& machine) {
  return std::make_unique<CpuForests>(machine);
}

}  // namespace hasten::cpu
