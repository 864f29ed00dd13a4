#include "arrays.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <new>

#include "api/front.hpp"
#include "hasten/context.hpp"
#include "hasten/errors.hpp"
#include "hasten/lapack.hpp"
#include "hasten/quirks.hpp"
#include "hasten/random.hpp"

namespace hasten::bindings {
namespace {

#ifdef __clang__
constexpr const char* compiler = "Clang " __clang_version__;
#else
constexpr const char* compiler = "GCC " __VERSION__;
#endif

using Clock = std::chrono::steady_clock;
using Progress = std::function<void(std::string_view, Index, Index)>;

/// Takes the GIL now and then, to run signal handlers and to show progress. What they raise ends
/// the call, and reaches the caller.
class PythonMonitor final : public Monitor {
 public:
  PythonMonitor(bool handles_signals, Progress progress)
      : handles_signals_(handles_signals), progress_(std::move(progress)) {}

  bool cancelled() override {
    if (!handles_signals_ || !is_due(next_poll_)) return false;
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return false;
  }

  void progress(std::string_view phase, Index done, Index total) override {
    if (progress_ && is_due(next_report_)) progress_(phase, done, total);
  }

  void timed(std::string_view phase, double seconds) noexcept override {
    try {
      timings[std::string(phase)] += seconds;
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the call matters more
    }
  }

  std::map<std::string, double> timings;

 private:
  static constexpr std::chrono::milliseconds interval{50};

  static bool is_due(Clock::time_point& next) {
    const auto now = Clock::now();
    if (now < next) return false;
    next = now + interval;
    return true;
  }

  bool handles_signals_;
  Progress progress_;
  Clock::time_point next_poll_ = Clock::now() + interval;
  Clock::time_point next_report_ = next_poll_;
};

/// For one call at a time, on the thread that made it.
struct PythonContext : Context {
  PythonMonitor own_monitor;

  PythonContext(const std::string& device_name, int thread_count, bool handles_signals,
                std::optional<Progress> progress)
      : own_monitor(handles_signals, std::move(progress).value_or(nullptr)) {
    device = find_device(device_name);
    threads = thread_count;
    monitor = &own_monitor;
  }
};

void bind_random(nb::module_& module) {
  nb::class_<RandomState>(module, "Random")
      .def(nb::init<std::uint32_t>(), "seed"_a)
      .def("set_state",
           [](RandomState& self, const HostVector<std::uint32_t>& key, int position, bool has_spare,
              double spare) {
             if (key.size() != RandomState::words || position < 0)
               throw InvalidInput("that is not a state of MT19937");
             std::copy_n(key.data(), key.size(), self.key.begin());
             self.position = position;
             self.has_spare_normal = has_spare;
             self.spare_normal = spare;
           })
      .def("get_state",
           [](const RandomState& self) {
             const nb::bytes key(self.key.data(), sizeof self.key);
             return std::tuple(key, self.position, self.has_spare_normal, self.spare_normal);
           })
      .def("uniform", &RandomState::uniform)
      .def("normal", &RandomState::normal)
      .def("below", &RandomState::below);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  // NOLINTNEXTLINE(bugprone-unused-raii): it registers the class
  nb::class_<Context>(module, "BaseContext");
  nb::class_<PythonContext, Context>(module, "Context")
      .def(nb::init<const std::string&, int, bool, std::optional<Progress>>(), "device"_a,
           "threads"_a, "handles_signals"_a, "progress"_a.none())
      .def(
          "join", [](PythonContext& self, Communicator& ranks) { self.communicator = &ranks; },
          nb::keep_alive<1, 2>())
      .def_prop_ro("timings", [](const PythonContext& self) { return self.own_monitor.timings; });
  bind_random(module);
  nb::class_<detail::Quirks>(module, "Quirks")
      .def(nb::init<bool, bool, bool, bool>(), "ends_descent_sooner"_a = false,
           "tries_missing_alone_last"_a = false, "draws_missing_side_first"_a = false,
           "draws_batches_evenly"_a = false)
      .def_ro("draws_batches_evenly", &detail::Quirks::draws_batches_evenly);

  module.def("devices", [] {
    std::vector<std::string> names;
    for (const DeviceInfo& info : devices()) names.push_back(to_string(info.device));
    return names;
  });
  module.def("device_models", [] {
    std::map<std::string, std::string> models;
    for (const DeviceInfo& info : devices()) models[to_string(info.device)] = info.name;
    return models;
  });
  module.def("why_unavailable", [](const std::string& kind) {
    return why_unavailable(kind == "cuda" ? DeviceKind::cuda : DeviceKind::sycl);
  });
  module.def("add_library_folder", &add_library_folder);
  module.attr("COMPILER") = compiler;
  module.def("device_memory_held",
             [](const std::string& name) { return device_memory_held(find_device(name)); });
  module.def("instruction_set", &instruction_set);
  module.def("instruction_sets", &instruction_sets);
  module.def("default_threads", &default_threads);
  module.def("limit_threads", &limit_threads);
  module.def("use_lapack", [](const std::map<std::string, nb::object>& capsules) {
    use_lapack([&](const char* name) {
      PyObject* capsule = capsules.at(name).ptr();
      return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    });
  });
}

}  // namespace hasten::bindings
