#include "backends/cpu/backend.hpp"

#include <algorithm>

#include "core/parallel.hpp"

namespace hasten::cpu {
namespace {

class HostMemory final : public Memory {
 public:
  explicit HostMemory(const Context& context) : context_(context) {}

  [[nodiscard]] Device device() const override { return {}; }
  std::shared_ptr<void> allocate(Index bytes) override {
    return {os::allocate(bytes), os::release};
  }
  void upload(const void* host, void* device, Index bytes) override {
    std::copy_n(static_cast<const char*>(host), bytes, static_cast<char*>(device));
  }
  void download(const void* device, void* host, Index bytes) override {
    std::copy_n(static_cast<const char*>(device), bytes, static_cast<char*>(host));
  }
  void gather_rows(const DenseView& X, std::span<const Index> rows,
                   const MutableDenseView& out) override {
    // Where rows are strided, neighbours share the cache lines of a narrow band.
    const Chunks bands{X.columns, X.column_stride == 1 ? Index{1} << 16 : 64};
    const Chunks runs = chunks_by_cost(std::ssize(rows), 4 * std::min(bands.step, X.columns) + 16);
    parallel_for(context_, bands.count() * runs.count(), [&](Index task, int) {
      const Range band = bands[task / runs.count()];
      const Range run = runs[task % runs.count()];
      for (Index i = run.first; i < run.end(); ++i)
        copy_on_host(X.slice_rows(rows[i], 1).slice_columns(band.first, band.count),
                     out.slice_rows(i, 1).slice_columns(band.first, band.count));
    });
  }
  void finish() override {}
  [[nodiscard]] bool takes_float64() const override { return true; }

 private:
  Context context_;
};

}  // namespace

Backend open(const Context& context, const Routines& routines) {
  const Machine machine{context, routines};
  return {context,
          std::make_unique<HostMemory>(context),
          statistics_kernels(machine),
          product_kernels(machine),
          scaling_kernels(machine),
          kmeans_kernels(machine),
          boosting_kernels(machine),
          tree_kernels(machine),
          linear_kernels(machine),
          neighbor_kernels(machine),
          svm_kernels(machine),
          forest_kernels(machine),
          mixture_kernels(machine),
          manifold_kernels(machine),
          order_kernels(machine),
          distance_kernels(machine),
          factor_kernels(machine),
          pair_solver(machine),
          node_walker(machine)};
}

}  // namespace hasten::cpu
