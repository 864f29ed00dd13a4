#pragma once

#include "core/lapack.hpp"

namespace hasten {

struct LinkedLapack {
  LapackRoutines routines;
  void* any_routine;  ///< An address within the BLAS itself.
};

/// The system's. Throws `Error` if this build has none.
LinkedLapack linked_lapack();

}  // namespace hasten
