// Small factorisations go to a BLAS and LAPACK with 32-bit sizes. An installed library is linked to
// the system's. The Python package links none, and names SciPy's.
#pragma once

#include <functional>

namespace hasten {

/// Names another LAPACK. `lookup("dgemm")` returns the address of that routine, which takes no
/// hidden string lengths. Only the first call before any factorisation has effect. Throws `Error`
/// if a routine is missing.
void use_lapack(const std::function<void*(const char*)>& lookup);

}  // namespace hasten
