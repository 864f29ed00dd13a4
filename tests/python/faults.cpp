// Preloaded by faults.py. Counts Hasten's allocations, and makes a chosen one fail or be
// interrupted; it can also refuse Hasten new threads. Needs glibc.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <new>

// faults.py has the same declarations.
enum Fault : int { none, one_fails, all_fail, workers_fail, interrupt, no_threads };

struct Plan {
  std::uintptr_t library[2], bindings[2], runtime[2];  // The first address and the last.
  int (*holds_gil)();
  std::atomic<std::int64_t> seen;
  std::atomic<std::int64_t> chosen;
  std::atomic<int> fault;
  std::atomic<int> has_struck;
};

Plan plan;

namespace {

bool is_in(const std::uintptr_t (&range)[2], const void* caller) {
  const auto address = reinterpret_cast<std::uintptr_t>(caller);
  return range[0] <= address && address < range[1];
}

/// Leaves out small blocks for arguments, which nanobind converts where nothing may be thrown.
bool is_hastens(const void* caller, std::size_t bytes) {
  if (is_in(plan.library, caller)) return true;
  if (!is_in(plan.bindings, caller) && !is_in(plan.runtime, caller)) return false;
  return plan.holds_gil() == 0 || (is_in(plan.bindings, caller) && bytes >= 4096);
}

bool fails(const void* caller, std::size_t bytes) {
  const int fault = plan.fault;
  if (fault == none || fault == no_threads || !is_hastens(caller, bytes)) return false;
  if (fault == workers_fail && gettid() == getpid()) return false;
  const std::int64_t number = plan.seen++;
  const bool lasts = fault == all_fail || fault == workers_fail;
  if (lasts ? number < plan.chosen : number != plan.chosen) return false;
  plan.has_struck = 1;
  if (fault != interrupt) return true;
  kill(getpid(), SIGINT);
  usleep(51'000);  // By now the call is due to look for signals.
  return false;
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void* operator new(std::size_t bytes) {
  static const auto real = next<void*(std::size_t)>("_Znwm");
  if (fails(__builtin_return_address(0), bytes)) throw std::bad_alloc();
  return real(bytes);
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
  static const auto real = next<void*(std::size_t, std::align_val_t)>("_ZnwmSt11align_val_t");
  if (fails(__builtin_return_address(0), bytes)) throw std::bad_alloc();
  return real(bytes, alignment);
}

extern "C" int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) {
  static const auto real = next<int(void**, std::size_t, std::size_t)>("posix_memalign");
  return fails(__builtin_return_address(0), bytes) ? ENOMEM : real(block, alignment, bytes);
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*start)(void*), void* argument) {
  static const auto real = next<decltype(pthread_create)>("pthread_create");
  if (plan.fault == no_threads && is_in(plan.runtime, __builtin_return_address(0)) &&
      plan.seen++ >= plan.chosen) {
    plan.has_struck = 1;
    return EAGAIN;
  }
  return real(thread, attributes, start, argument);
}
