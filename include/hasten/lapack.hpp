#pragma once

#include <functional>

namespace hasten {

/// Names the LAPACK that small factorisations use. `lookup("dgemm")` returns the address of that
/// routine, with 32-bit sizes and no hidden string lengths. Call it once, before any factorisation.
void use_lapack(const std::function<void*(const char*)>& lookup);

}  // namespace hasten
