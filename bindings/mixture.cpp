#include "arrays.hpp"

namespace hasten::bindings {

void bind_mixture(nb::module_& /*module*/) {}

}  // namespace hasten::bindings
