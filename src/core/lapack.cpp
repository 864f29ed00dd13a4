#include "core/lapack.hpp"

#include <atomic>
#include <limits>
#include <mutex>
#include <string>

#include "core/linked_lapack.hpp"
#include "core/system.hpp"
#include "hasten/errors.hpp"
#include "hasten/lapack.hpp"

namespace hasten {
namespace {

LapackRoutines routines{};
std::atomic<bool> is_adopted = false;

struct ThreadControl {
  int (*get)() = nullptr;
  void (*set)(int) = nullptr;
  std::mutex* mutex = nullptr;
  int guards = 0;
  int threads_before = 1;
} control;

void find_thread_control(void* routine) {
  constexpr const char* names[][2] = {
      {"scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"},
      {"openblas_get_num_threads", "openblas_set_num_threads"},
      {"MKL_Get_Max_Threads", "MKL_Set_Num_Threads"},
      {"flexiblas_get_num_threads", "flexiblas_set_num_threads"}};
  for (const auto& [get, set] : names) {
    control.get = reinterpret_cast<int (*)()>(os::find_symbol_near(routine, get));
    control.set = reinterpret_cast<void (*)(int)>(os::find_symbol_near(routine, set));
    if (control.get != nullptr && control.set != nullptr) return;
  }
  control.get = [] { return 1; };
}

/// The first to be adopted stays, since a factorisation may be using it.
void adopt(const LapackRoutines& found, void* any_routine) {
  [[maybe_unused]] static const bool once = [&] {
    routines = found;
    find_thread_control(any_routine);
    control.mutex = new std::mutex;
    // The threads that held guards, or the lock, do not exist in a forked child.
    os::in_forked_child([] {
      control.mutex = new std::mutex;
      control.guards = 0;
    });
    is_adopted = true;
    return true;
  }();
}

}  // namespace

void use_lapack(const std::function<void*(const char*)>& lookup) {
  LapackRoutines found{};
  const auto bind = [&]<class Routine>(Routine& routine, const char* name) {
    routine = reinterpret_cast<Routine>(lookup(name));
    if (routine == nullptr) throw Error(std::string("LAPACK lacks ") + name);
  };
  bind(found.dgemm, "dgemm");
  bind(found.dpotrf, "dpotrf");
  bind(found.dtrtri, "dtrtri");
  bind(found.dsterf, "dsterf");
  bind(found.dstedc, "dstedc");
  bind(found.dstein, "dstein");
  bind(found.dlarft, "dlarft");
  bind(found.dlarfb, "dlarfb");
  bind(found.dgeqrf, "dgeqrf");
  bind(found.dorgqr, "dorgqr");
  bind(found.dgesdd, "dgesdd");
  adopt(found, reinterpret_cast<void*>(found.dgemm));
}

Lapack::Lapack() {
  if (!is_adopted) {
    const LinkedLapack linked = linked_lapack();
    adopt(linked.routines, linked.any_routine);
  }
  const std::scoped_lock lock(*control.mutex);
  if (control.guards++ > 0) return;
  control.threads_before = control.get();
  if (control.threads_before > 1) control.set(1);
}

Lapack::~Lapack() {
  const std::scoped_lock lock(*control.mutex);
  if (--control.guards == 0 && control.threads_before > 1) control.set(control.threads_before);
}

const LapackRoutines* Lapack::operator->() const { return &routines; }

int lapack_size(Index size) {
  if (size > std::numeric_limits<int>::max()) {
    throw InvalidInput("a factorisation needs " + std::to_string(size) +
                       " elements, which is beyond LAPACK's 32-bit sizes");
  }
  return static_cast<int>(size);
}

void check_lapack(int info, const char* routine) {
  if (info != 0) throw Error(std::string(routine) + " failed with code " + std::to_string(info));
}

}  // namespace hasten
