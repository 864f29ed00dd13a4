#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>
#include <thread>

#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/system.hpp"
#include "harness.hpp"
#include "hasten/errors.hpp"

namespace hasten::testing {
namespace {

struct Recorder final : Monitor {
  bool cancelled() override { return stop; }
  void progress(std::string_view phase, Index, Index) override { reported.emplace_back(phase); }
  void timed(std::string_view, double) noexcept override { ++timings; }

  std::atomic<bool> stop = false;
  std::vector<std::string> reported;
  int timings = 0;
};

TEST(every_task_runs_once_with_a_worker_of_its_own) {
  const auto caller = [] {
    for (int round = 0; round < 200; ++round) {
      std::vector<int> runs(50);
      std::atomic<int> busy[4] = {};
      parallel_for({.threads = 4}, 50, [&](Index task, int worker) {
        CHECK(worker < 4 && busy[worker]++ == 0);
        if (task == 7) parallel_for({.threads = 2}, 3, [](Index, int) {});
        ++runs[task];
        --busy[worker];
      });
      CHECK(std::ranges::count(runs, 1) == 50);
    }
  };
  std::future<void> callers[] = {std::async(std::launch::async, caller),
                                 std::async(std::launch::async, caller)};
  caller();
  for (auto& other : callers) other.get();
}

TEST(a_stalled_thread_holds_up_one_task_only) {
  std::atomic<int> done = 0;
  parallel_for({.threads = 2}, 100, [&](Index task, int) {
    while (task == 1 && done < 99) std::this_thread::yield();
    ++done;
  });
  CHECK(done == 100);
}

TEST(partial_results_merge_in_order) {
  std::vector<Index> order;
  const auto slow_at_times = [](Range range, int) {
    if (range.first % 16 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return range.first;
  };
  ordered_reduce({.threads = 5}, {100, 1}, slow_at_times,
                 [&](Index first) { order.push_back(first); });
  CHECK(order.size() == 100 && std::ranges::is_sorted(order));
}

TEST(a_failed_loop_ends_the_loops_within_its_other_tasks) {
  const Context context{.threads = 3};
  std::atomic<bool> has_begun = false;
  const auto task = [&](Index number, int) {
    if (number == 0) {
      for (;;) parallel_for(context, 2, [&](Index, int) { has_begun = true; });
    }
    while (!has_begun) std::this_thread::yield();
    throw InvalidInput("task 1");
  };
  CHECK(throws<InvalidInput>([&] { parallel_for(context, 2, task); }));
}

TEST(errors_and_cancellation_end_a_loop) {
  Recorder monitor;
  const Context context{.threads = 3, .monitor = &monitor};
  const auto spin = [&](Index task, int) {
    if (task == 2) throw InvalidInput("task 2");
    for (;;) checkpoint(context);
  };
  CHECK(throws<InvalidInput>([&] { parallel_for(context, 10, spin); }));
  CHECK(throws<Cancelled>([&] {
    parallel_for(context, 10, [&](Index, int) {
      monitor.stop = true;
      for (;;) checkpoint(context);
    });
  }));
  const auto release = std::make_shared<std::promise<void>>();
  CHECK(throws<Cancelled>(
      [&] { run_abandonable(context, [release] { release->get_future().wait(); }); }));
  release->set_value();
}

TEST(only_the_outer_phase_reports_progress) {
  Recorder monitor;
  const Context context{.monitor = &monitor};
  {
    const Phase outer(context, "outer", 2);
    Phase(context, "inner", 5).reached(1);
    outer.reached(1);
  }
  CHECK(monitor.reported == std::vector<std::string>{"outer"} && monitor.timings == 2);
}

TEST(the_tightest_quota_of_a_control_group_binds) {
  const auto root =
      std::filesystem::temp_directory_path() / ("hasten-" + std::to_string(os::process_id()));
  std::filesystem::create_directories(root / "a/b");
  std::filesystem::create_directories(root / "cpu,cpuacct/c");
  std::ofstream(root / "a/cpu.max") << "250000 100000\n";
  std::ofstream(root / "a/b/cpu.max") << "max 100000\n";
  std::ofstream(root / "cpu,cpuacct/c/cpu.cfs_quota_us") << "150000\n";
  std::ofstream(root / "cpu,cpuacct/c/cpu.cfs_period_us") << "100000\n";
  const auto quota = [&](const char* membership) {
    std::ofstream(root / "membership") << membership;
    return os::control_group_quota(root / "membership", root);
  };
  const double found[] = {quota("0::/a/b\n"), quota("5:memory:/a\n4:cpu,cpuacct:/c\n"),
                          quota("0::/\n")};
  std::filesystem::remove_all(root);
  CHECK(found[0] == 2.5 && found[1] == 1.5 && found[2] == 0);
}

}  // namespace
}  // namespace hasten::testing
