// Python callables as `std::function` arguments. This stands in for <nanobind/stl/function.h>,
// which takes the GIL in the way that gil.hpp is there to avoid.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "gil.hpp"

namespace hasten::bindings {

/// May be called, copied and destroyed with or without the GIL.
template <class Returned, class... Arguments>
class Callback {
 public:
  explicit Callback(nanobind::handle function)
      : function_(function.inc_ref().ptr(), [](PyObject* held) {
          const WithGil gil;
          sleeping_if_ended([held] { Py_DECREF(held); });
        }) {}

  Returned operator()(Arguments... arguments) const {
    const WithGil gil;
    const nanobind::object result =
        call_python(function_.get(), std::forward<Arguments>(arguments)...);
    if constexpr (!std::is_void_v<Returned>) return nanobind::cast<Returned>(result);
  }

  [[nodiscard]] nanobind::handle function() const { return function_.get(); }

 private:
  std::shared_ptr<PyObject> function_;
};

}  // namespace hasten::bindings

namespace nanobind::detail {

template <class Returned, class... Arguments>
struct type_caster<std::function<Returned(Arguments...)>> {
  using Callback = hasten::bindings::Callback<Returned, Arguments...>;
  using Shown = std::conditional_t<std::is_void_v<Returned>, void_type, Returned>;
  NB_TYPE_CASTER(std::function<Returned(Arguments...)>,
                 const_name("collections.abc.Callable[[") +
                     concat(make_caster<Arguments>::Name...) + const_name("], ") +
                     make_caster<Shown>::Name + const_name("]"))

  // NOLINTNEXTLINE(bugprone-exception-escape): as in nanobind's own, only for want of a few bytes
  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (PyCallable_Check(source.ptr()) == 0) return false;
    value = Callback(source);
    return true;
  }

  /// Only what came from Python goes back to it.
  static handle from_cpp(const Value& function, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    const auto* callback = function.template target<Callback>();
    return callback != nullptr ? callback->function().inc_ref() : none().release();
  }
};

}  // namespace nanobind::detail
