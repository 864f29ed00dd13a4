#include "arrays.hpp"

namespace hasten::bindings {

void bind_order(nb::module_& /*module*/) {}

}  // namespace hasten::bindings
