#include "arrays.hpp"

namespace hasten::bindings {

void bind_manifold(nb::module_& /*module*/) {}

}  // namespace hasten::bindings
