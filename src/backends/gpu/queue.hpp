#pragma once

#include <span>

#include "backends/gpu/pool.hpp"
#include "core/parallel.hpp"
#include "kernels/workspace.hpp"

namespace hasten::gpu {

/// One call's stream and memory. A block that the call frees is its own to reuse at once, since the
/// stream is in order; other calls get it when this one has ended.
class Queue final : public Memory {
 public:
  explicit Queue(const Context& context);
  ~Queue() override;

  [[nodiscard]] Device device() const override { return context_.device; }
  std::shared_ptr<void> allocate(Index bytes) override;
  void upload(const void* host, void* device, Index bytes) override;
  void download(const void* device, void* host, Index bytes) override;
  void gather_rows(const DenseView& X, std::span<const Index> rows,
                   const MutableDenseView& out) override;
  bool allreduce(void* values, Index count, Number type, Reduction reduction) override;
  void follow_caller() override { stream().follow(context_.stream); }
  void finish() override;
  [[nodiscard]] bool takes_float64() const override { return float64_; }

  Stream& stream() { return channel_->stream; }
  [[nodiscard]] const Context& context() const { return context_; }
  /// Enough groups to fill the device, for a kernel whose groups take turns at `tasks`.
  Index groups_for(Index tasks, int per_unit = 8) {
    return std::clamp<Index>(tasks, 1, Index{stream().capabilities().units} * per_unit);
  }

  /// Up to this many bytes are packed straight into pinned memory, while the last are on the bus.
  static constexpr Index piece_bytes = Index{16} << 20;
  /// Uploads what pack(host) writes.
  void upload_packed(void* device, Index bytes, const std::function<void(char*)>& pack);

  /// Frees the blocks that are not in use, and says whether so many more bytes would fit.
  bool has_room(Index bytes);
  void require_room(Index bytes) {
    if (!has_room(bytes)) throw_no_room(bytes);
  }

  /// Calls launch(rows) on runs of rows, a `multiple` each, that are short enough for a
  /// cancellation to be answered between them. A row costs `row_cost` multiplications.
  template <class Launch>
  void in_batches(Index rows, Index row_cost, Index multiple, const Launch& launch) {
    const Index budget = stream().capabilities().is_gpu ? Index{1} << 38 : Index{1} << 29;
    const Chunks batches{
        rows, round_up(std::clamp<Index>(budget / std::max<Index>(row_cost, 1), 1, Index{1} << 30),
                       multiple)};
    for (Index i = 0; i < batches.count(); ++i) {
      if (i > 0) finish();
      launch(batches[i]);
    }
  }

 private:
  /// Negative if the device does not tell.
  Index room();
  [[noreturn]] void throw_no_room(Index bytes);
  char* staging(char*& memory, Index bytes);
  void copy_in_parallel(const char* source, char* target, Index bytes) const;

  Context context_;
  Pool& pool_;
  Index limit_;
  std::unique_ptr<Channel> channel_;
  bool float64_;
  FreeList free_;
  Index small_staging_used_ = 0;
  Index large_uploads_ = 0;
};

/// Typed device memory.
template <class T>
class Array {
 public:
  Array() = default;
  Array(Queue& queue, Index size)
      : queue_(&queue),
        memory_(size > 0 ? queue.allocate(size * sizeof(T)) : nullptr),
        size_(size) {}
  Array(Queue& queue, std::span<const T> values) : Array(queue, std::ssize(values)) {
    queue.upload(values.data(), data(), size_ * sizeof(T));
  }
  Array(Queue& queue, const std::vector<T>& values) : Array(queue, std::span(values)) {}

  /// Null if the array is empty.
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] Index size() const { return size_; }

  const Array& fill_bytes(unsigned char byte) const {
    if (size_ > 0) queue_->stream().fill(data(), byte, size_ * sizeof(T));
    return *this;
  }
  [[nodiscard]] std::vector<T> read(Index first, Index count) const {
    std::vector<T> values(count);
    queue_->download(data() + first, values.data(), count * sizeof(T));
    return values;
  }
  [[nodiscard]] std::vector<T> read() const { return read(0, size_); }

 private:
  Queue* queue_ = nullptr;
  std::shared_ptr<void> memory_;
  Index size_ = 0;
};

/// A flag that any thread of a kernel may set to 1.
class Flag : public Array<int> {
 public:
  explicit Flag(Queue& queue) : Array(queue, 1) { fill_bytes(0); }
  [[nodiscard]] bool is_set() const { return read()[0] != 0; }
};

std::unique_ptr<StatisticsKernels> statistics_kernels(Queue& queue);
std::unique_ptr<ProductKernels> product_kernels(Queue& queue);
std::unique_ptr<ScalingKernels> scaling_kernels(Queue& queue);
std::shared_ptr<KMeansKernels> kmeans_kernels(Queue& queue);
std::shared_ptr<BoostingKernels> boosting_kernels(Queue& queue);
std::shared_ptr<TreeKernels> tree_kernels(Queue& queue);
std::shared_ptr<LinearKernels> linear_kernels(Queue& queue);
std::shared_ptr<NeighborKernels> neighbor_kernels(Queue& queue);
std::shared_ptr<SvmKernels> svm_kernels(Queue& queue);
std::shared_ptr<ForestKernels> forest_kernels(Queue& queue);
std::shared_ptr<MixtureKernels> mixture_kernels(Queue& queue);
std::shared_ptr<ManifoldKernels> manifold_kernels(Queue& queue);
std::shared_ptr<OrderKernels> order_kernels(Queue& queue);
std::shared_ptr<DistanceKernels> distance_kernels(Queue& queue);

}  // namespace hasten::gpu
