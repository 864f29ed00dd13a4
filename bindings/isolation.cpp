#include "arrays.hpp"

namespace hasten::bindings {

void bind_isolation(nb::module_& /*module*/) {}

}  // namespace hasten::bindings
