// Before 3.14, CPython ends a daemon thread that wants the GIL while the interpreter exits. With
// glibc that unwinds the thread's stack, which aborts the process at the first destructor or
// `catch (...)`. So every wait for the GIL under C++ frames is made here, where such a thread
// sleeps until the process is gone, as it does in later versions.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace hasten::bindings {

/// Calls a function of CPython's, which cannot throw: whatever unwinds it is ending the thread.
/// It must not be inlined, for a `noexcept` caller need not run destructors.
template <class Call>
[[gnu::noinline]] void sleeping_if_ended(const Call& call) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      while (!has_returned) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  call();
  sleeper.has_returned = true;
}

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    sleeping_if_ended([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

class WithGil {
 public:
  WithGil() {
    sleeping_if_ended([this] { state_ = PyGILState_Ensure(); });
  }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_{};
};

/// Runs `call` without the GIL.
template <class Call>
auto released(const Call& call) {
  const WithoutGil release;
  return call();
}

/// For a caller that holds the GIL, which Python code may let go of and wait for at any line.
template <class... Arguments>
nanobind::object call_python(nanobind::handle function, Arguments&&... arguments) {
  const nanobind::tuple packed = nanobind::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* result = nullptr;
  sleeping_if_ended([&] { result = PyObject_Call(function.ptr(), packed.ptr(), nullptr); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

}  // namespace hasten::bindings
