#pragma once

/// Marks scalar code that both host and device kernels call. It is always inlined, so that no
/// instruction set's copy can stand in for another's.
#if defined(__CUDACC__)
#define HASTEN_SHARED __host__ __device__ __forceinline__
#else
#define HASTEN_SHARED inline __attribute__((always_inline))
#endif
