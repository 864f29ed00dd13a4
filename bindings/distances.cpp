#include "arrays.hpp"

namespace hasten::bindings {

void bind_distances(nb::module_& /*module*/) {}

}  // namespace hasten::bindings
