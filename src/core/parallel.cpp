// One pool serves every calling thread. A loop is posted on a board, idle threads join it, and all
// claim tasks from a shared counter: a thread that loses its core delays one task and no more.
#include "core/parallel.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <future>
#include <list>
#include <memory>
#include <numeric>
#include <system_error>
#include <thread>
#include <utility>

#include "core/system.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int most_threads = 1024;
constexpr auto eager_time = 50us;
constexpr auto spin_time = 1ms;  // Bridges the serial steps of an iteration.
constexpr auto poll_time = 20ms;

struct Loop {
  const Context& context;
  const std::function<void(Index, int)>& task;
  Index tasks;
  int seats;
  const Loop* outer;  ///< The loop from one of whose tasks this one was started.
  std::atomic<bool> failed = false;
  std::exception_ptr failure = nullptr;
  alignas(64) std::atomic<Index> next = 0;
  std::atomic<int> seats_taken = 1;

  void fail() {
    if (!failed.exchange(true)) failure = std::current_exception();
  }
};

thread_local const Loop* current_loop = nullptr;
thread_local bool in_pool = false;
thread_local int thread_limit = 0;

void take_part(Loop& loop, int worker) {
  const Loop* outer = std::exchange(current_loop, &loop);
  try {
    for (Index i = loop.next++; i < loop.tasks; i = loop.next++) {
      checkpoint(loop.context);
      loop.task(i, worker);
    }
  } catch (...) {
    loop.fail();
  }
  current_loop = outer;
}

/// A thread's record of its exceptions may be allocated at its first `throw`, and the process
/// aborts if that fails, as it would if the exception were `bad_alloc`.
void prepare_to_throw() { static_cast<void>(std::current_exception()); }

/// Leaves the core to its other hardware thread for a moment.
void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// After a short while it gives way to any other thread that wants the core.
template <class Condition>
bool spin_until(const Condition& condition) {
  const auto start = Clock::now();
  for (int turn = 1; !condition(); ++turn) {
    relax();
    if (turn % 16 != 0) continue;
    const auto waited = Clock::now() - start;
    if (waited > spin_time) return false;
    if (waited > eager_time) std::this_thread::yield();
  }
  return true;
}

/// Lets threads wait for a change of atomic values. While they spin, announcing one is free.
class Signal {
 public:
  template <class Condition>
  bool wait_for(Clock::duration time, const Condition& condition) {
    if (spin_until(condition)) return true;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool holds = changed_.wait_for(lock, time, condition);
    --sleepers_;
    return holds;
  }

  void announce(int most_woken) {
    if (sleepers_ == 0) return;
    const bool wakes_all = [&] {
      const std::scoped_lock lock(mutex_);  // A sleeper is then past its last look.
      return most_woken >= sleepers_;
    }();
    if (wakes_all) return changed_.notify_all();
    for (int i = 0; i < most_woken; ++i) changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
};

class Pool {
 public:
  void run(Loop& loop) {
    hire(loop.seats - 1);
    Place* place = claim_place();
    if (place == nullptr) return take_part(loop, 0);
    place->loop = &loop;
    ++posts_;
    posted_.announce(loop.seats - 1);
    take_part(loop, 0);
    place->loop = nullptr;
    while (!visitor_left_.wait_for(poll_time, [&] { return place->visitors == 0; })) {
      try {
        checkpoint(loop.context);
      } catch (...) {
        loop.fail();
      }
    }
    place->is_claimed = false;
  }

 private:
  /// A thread counts itself as a visitor before it reads `loop`, which lasts until it has left.
  struct alignas(64) Place {
    std::atomic<Loop*> loop = nullptr;
    std::atomic<int> visitors = 0;
    std::atomic<bool> is_claimed = false;
  };

  void hire(int wanted) {
    if (threads_ >= wanted) return;
    const std::scoped_lock lock(hiring_);
    try {
      for (; threads_ < wanted; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      return;  // The system grants no more threads; those we have will do.
    }
  }

  /// Null if as many loops are running as there can be threads to help them.
  Place* claim_place() {
    for (int i = 0; i < most_threads; ++i) {
      if (board_[i].is_claimed.exchange(true)) continue;
      int used = places_used_;
      while (used <= i && !places_used_.compare_exchange_weak(used, i + 1)) {
      }
      return &board_[i];
    }
    return nullptr;
  }

  void visit(Place& place) {
    if (place.loop == nullptr) return;
    ++place.visitors;
    Loop* loop = place.loop;
    if (loop != nullptr && loop->next < loop->tasks && loop->seats_taken < loop->seats) {
      if (const int seat = loop->seats_taken++; seat < loop->seats) take_part(*loop, seat);
    }
    if (--place.visitors == 0) visitor_left_.announce(most_threads);
  }

  [[noreturn]] void serve() {
    prepare_to_throw();
    in_pool = true;
    for (;;) {
      const Index seen = posts_;
      for (int i = 0; i < places_used_; ++i) visit(board_[i]);
      posted_.wait_for(24h, [&] { return posts_ != seen; });
    }
  }

  std::array<Place, most_threads> board_;
  std::atomic<int> places_used_ = 0;
  std::atomic<int> threads_ = 0;
  std::mutex hiring_;
  alignas(64) std::atomic<Index> posts_ = 0;
  alignas(64) Signal posted_;
  Signal visitor_left_;
};

/// The threads of jobs that may be abandoned.
class Jobs {
 public:
  /// Returns false if the system grants no more threads.
  bool start(const std::shared_ptr<std::packaged_task<void()>>& task) {
    const std::scoped_lock lock(mutex_);
    jobs_.remove_if([](const Job& job) { return job.has_ended.load(); });
    Job& job = jobs_.emplace_back();
    try {
      job.thread = std::thread([own = task, &has_ended = job.has_ended]() mutable {
        prepare_to_throw();
        (*std::exchange(own, nullptr))();
        has_ended = true;
      });
    } catch (const std::exception&) {
      jobs_.pop_back();
      return false;
    }
    return true;
  }

  void wait_for_all() {
    const std::scoped_lock lock(mutex_);
    jobs_.clear();
  }

 private:
  struct Job {
    std::atomic<bool> has_ended = false;
    std::thread thread;

    ~Job() {
      if (thread.joinable()) thread.join();
    }
  };

  std::mutex mutex_;
  std::list<Job> jobs_;
};

struct Threads {
  Pool pool;
  Jobs jobs;
};

// Never destroyed: they may outlive `main`. A forked child has none of them, and may have inherited
// a held lock, so it starts afresh.
Threads* all_threads = [] {  // NOLINT(bugprone-throwing-static-initialization)
  os::in_forked_child([] { all_threads = new Threads; });
  return new Threads;
}();

}  // namespace

int default_threads() {
  if (thread_limit > 0) return thread_limit;
  // OpenMP allows a list, of which the first number is for the outermost level.
  const Index wanted = std::strtoll(os::environment("OMP_NUM_THREADS").c_str(), nullptr, 10);
  return wanted > 0 ? static_cast<int>(std::min<Index>(wanted, most_threads))
                    : os::available_cores();
}

void limit_threads(int threads) {
  // threadpoolctl ends a limit by setting the count that it read before. That must not stick.
  thread_limit = 0;
  if (threads != default_threads()) thread_limit = threads;
}

int thread_count(const Context& context) {
  return std::min(context.threads > 0 ? context.threads : default_threads(), most_threads);
}

void checkpoint(const Context& context) {
  for (const Loop* loop = current_loop; loop != nullptr; loop = loop->outer) {
    if (loop->failed) throw Cancelled();
  }
  if (!in_pool && context.monitor != nullptr && context.monitor->cancelled()) throw Cancelled();
}

void parallel_for(const Context& context, Index tasks,
                  const std::function<void(Index, int)>& task) {
  const Index seats = tasks > 1 ? std::min<Index>(tasks, thread_count(context)) : 1;
  if (seats == 1) {
    for (Index i = 0; i < tasks; ++i) {
      checkpoint(context);
      task(i, 0);
    }
    return;
  }
  Loop loop{context, task, tasks, static_cast<int>(seats), current_loop};
  all_threads->pool.run(loop);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

std::vector<Range> even_ranges(std::span<const Index> sizes, Index parts) {
  Index rest = std::reduce(sizes.begin(), sizes.end());
  std::vector<Range> ranges;
  for (Index i = 0; i < std::ssize(sizes); --parts) {
    const Index first = i;
    Index taken = sizes[i++];
    while (i < std::ssize(sizes) && (2 * taken + sizes[i]) * parts <= 2 * rest) taken += sizes[i++];
    ranges.push_back({first, i - first});
    rest -= taken;
  }
  return ranges;
}

void run_abandonable(const Context& context, std::function<void()> job) {
  // As the process exits, BLAS frees the memory that a job is working in.
  [[maybe_unused]] static const int hook = std::atexit([] { all_threads->jobs.wait_for_all(); });
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(job));
  auto done = task->get_future();
  if (!all_threads->jobs.start(task)) (*task)();
  while (done.wait_for(poll_time) != std::future_status::ready) checkpoint(context);
  done.get();
}

}  // namespace hasten
