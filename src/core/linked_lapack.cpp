#include "core/linked_lapack.hpp"

#include <cstddef>

#include "hasten/errors.hpp"

#ifdef HASTEN_SYSTEM_LAPACK

// NOLINTBEGIN(readability-identifier-naming): Fortran's names
extern "C" {
void dgemm_();
void dpotrf_();
void dtrtri_();
void dsterf_();
void dstedc_();
void dstein_();
void dlarft_();
void dlarfb_();
void dgeqrf_();
void dorgqr_();
void dgesdd_();
}
// NOLINTEND(readability-identifier-naming)

namespace hasten {
namespace {

/// Fortran takes the length of each string after the other arguments, and may write to that part of
/// the stack. No routine here has more than four, and spare arguments are ignored.
template <void (*Routine)(), class... Arguments>
void with_lengths(Arguments... arguments) {
  using Length = std::size_t;
  // Through a variable, or the compiler would hold the call against the declaration above.
  void (*const volatile untyped)() = Routine;
  reinterpret_cast<void (*)(Arguments..., Length, Length, Length, Length)>(untyped)(arguments..., 1,
                                                                                    1, 1, 1);
}

}  // namespace

LinkedLapack linked_lapack() {
  return {
      {with_lengths<dgemm_>, with_lengths<dpotrf_>, with_lengths<dtrtri_>, with_lengths<dsterf_>,
       with_lengths<dstedc_>, with_lengths<dstein_>, with_lengths<dlarft_>, with_lengths<dlarfb_>,
       with_lengths<dgeqrf_>, with_lengths<dorgqr_>, with_lengths<dgesdd_>},
      reinterpret_cast<void*>(dgemm_)};
}

}  // namespace hasten

#else

hasten::LinkedLapack hasten::linked_lapack() {
  throw Error("this build has no LAPACK of its own: call hasten::use_lapack first");
}

#endif
