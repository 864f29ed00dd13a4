// Float16 products on tensor cores, with float32 sums.
#pragma once

#include <cuda_fp16.h>

namespace hasten::gpu {

/// A block of 8 rows by this many columns is one 16-byte word per lane: lane 4g + t has columns 8t
/// to 8t + 7 of row g. The order of columns within a product is free, so that is two fragments.
inline constexpr int chunk_columns = 32;

/// Adds to sums[2 h + e] the product of row g of a's block h with row 2t + e of b.
__device__ __forceinline__ void multiply_blocks(float (&sums)[4], uint4 a0, uint4 a1, uint4 b) {
#if __CUDA_ARCH__ >= 800
  const auto step = [&](unsigned w, unsigned x, unsigned y, unsigned z, unsigned u, unsigned v) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(w), "r"(x), "r"(y), "r"(z), "r"(u), "r"(v));
  };
  step(a0.x, a1.x, a0.y, a1.y, b.x, b.y);
  step(a0.z, a1.z, a0.w, a1.w, b.z, b.w);
#endif
}

/// The error of such a sum, as a share of the magnitudes of its terms. A tensor core truncates each
/// of a step's 17 terms, and their sum, at 24 bits or more below the largest.
__device__ __forceinline__ float tensor_error(int chunks) {
  return static_cast<float>(chunks * chunk_columns * 5 / 4 + 16) * 0x1p-24F;
}

}  // namespace hasten::gpu
