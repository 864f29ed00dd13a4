// LAPACK's sizes are 32-bit and its threads change the last bits, so it gets only matrices the size
// of a model, on one thread per call.
#pragma once

#include "hasten/view.hpp"

namespace hasten {

/// Fortran's calling convention: column-major, and everything by address.
struct LapackRoutines {
  using C = const char*;
  using I = const int*;
  using D = const double*;
  void (*dgemm)(C, C, I, I, I, D, D, I, D, I, D, double*, I);
  void (*dpotrf)(C, I, double*, I, int*);
  void (*dtrtri)(C, C, I, double*, I, int*);
  void (*dsterf)(I, double*, double*, int*);
  void (*dstedc)(C, I, double*, double*, double*, I, double*, I, int*, I, int*);
  void (*dstein)(I, D, D, I, D, I, I, double*, I, double*, int*, int*, int*);
  void (*dlarft)(C, C, I, I, D, I, D, double*, I);
  void (*dlarfb)(C, C, C, C, I, I, I, D, I, D, I, double*, I, double*, I);
  void (*dgeqrf)(I, I, double*, I, double*, double*, I, int*);
  void (*dorgqr)(I, I, I, double*, I, D, double*, I, int*);
  void (*dgesdd)(C, I, I, double*, I, double*, double*, I, double*, I, double*, I, int*, int*);
};

/// Gives access to the routines, and holds their library to one thread while any such guard lives.
class Lapack {
 public:
  Lapack();
  Lapack(const Lapack&) = delete;
  Lapack& operator=(const Lapack&) = delete;
  ~Lapack();

  const LapackRoutines* operator->() const;
};

/// Throws `InvalidInput` if `size` does not fit LAPACK's integers.
int lapack_size(Index size);

/// Throws if a routine reported failure.
void check_lapack(int info, const char* routine);

}  // namespace hasten
