// Work is cut into tasks by the size of the problem alone, and partial results merge in task order,
// so no result depends on the number of threads or on which of them ran a task.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "core/buffer.hpp"
#include "hasten/context.hpp"

namespace hasten {

int thread_count(const Context& context);

/// Throws `Cancelled` if the monitor asks for it, or if the loop that this task is part of failed.
/// Loops check between tasks; a task that can take long calls this itself.
void checkpoint(const Context& context);

/// Runs task(index, worker) for every index below `tasks`, in rising order of start. No two tasks
/// that run at once share a `worker`, which is below `thread_count`. The calling thread takes part,
/// and never waits for a thread that has not yet begun. Rethrows the first exception.
void parallel_for(const Context& context, Index tasks, const std::function<void(Index, int)>& task);

/// Runs `job` on a thread of its own while this one answers cancellation. A cancelled job is left
/// to finish alone, so it must own all that it touches.
void run_abandonable(const Context& context, std::function<void()> job);

struct Range {
  Index first = 0;
  Index count = 0;
  [[nodiscard]] Index end() const { return first + count; }
};

/// `total` items, cut into runs of `step`.
struct Chunks {
  Index total = 0;
  Index step = 1;

  [[nodiscard]] Index count() const { return ceil_div(total, step); }
  Range operator[](Index i) const { return {i * step, std::min(step, total - i * step)}; }
};

/// Runs worth waking a thread for, if an item costs about `cost` simple operations.
inline Chunks chunks_by_cost(Index total, Index cost, Index multiple = 1) {
  constexpr Index task_cost = Index{1} << 17;
  return {total, round_up(ceil_div(task_cost, std::max<Index>(cost, 1)), multiple)};
}

/// Tasks that write a large, fresh output. Two threads that fault in one huge page both clear it,
/// so each task takes a few pages.
inline Chunks output_chunks(Index items, Index item_bytes, Index item_cost, Index multiple = 1) {
  constexpr Index task_bytes = Index{8} << 20;
  Chunks chunks = chunks_by_cost(items, item_cost, multiple);
  if (items * item_bytes >= 8 * task_bytes) {
    chunks.step = std::max(chunks.step,
                           round_up(std::min(task_bytes / item_bytes, 64 * chunks.step), multiple));
  }
  return chunks;
}

/// At most `parts` runs of items, none empty, whose total sizes are about equal.
std::vector<Range> even_ranges(std::span<const Index> sizes, Index parts);

template <class Task>
void parallel_for(const Context& context, const Chunks& chunks, const Task& task) {
  parallel_for(context, chunks.count(), [&](Index i, int worker) { task(chunks[i], worker); });
}

/// Scratch space for each worker of a loop.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Context& context) : slots_(thread_count(context)) {}
  T& operator[](int worker) { return slots_[worker].value; }
  /// Calls visit(value) for each worker's.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) visit(slot.value);
  }

 private:
  struct alignas(64) Slot {
    T value{};
  };
  std::vector<Slot> slots_;
};

/// Calls merge(compute(range, worker)) for each chunk, the merges one at a time and in order.
/// A result that is early waits in a list, so that its thread need not.
template <class Compute, class Merge>
void ordered_reduce(const Context& context, const Chunks& chunks, const Compute& compute,
                    const Merge& merge) {
  std::mutex mutex;
  std::map<Index, decltype(compute(Range{}, 0))> early;
  Index next = 0;
  parallel_for(context, chunks.count(), [&](Index i, int worker) {
    auto partial = compute(chunks[i], worker);
    std::unique_lock lock(mutex);
    early.emplace(i, std::move(partial));
    while (auto due = early.extract(next)) {
      lock.unlock();
      merge(std::move(due.mapped()));
      lock.lock();
      ++next;
    }
  });
}

/// The sum of compute(range, worker) over the chunks, in order.
template <class Compute>
double ordered_sum(const Context& context, const Chunks& chunks, const Compute& compute) {
  double total = 0;
  ordered_reduce(context, chunks, compute, [&](double partial) { total += partial; });
  return total;
}

}  // namespace hasten
