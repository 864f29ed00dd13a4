// A float32 Gram matrix on tensor cores, at float32 accuracy. Each value is split into two TF32
// numbers, and three products stand for one. Tensor cores round sums towards zero, so each step
// starts from zero and is added up outside them (Ootomo and Yokota, 2022).
#include "backends/gpu/tuned.hpp"

namespace hasten::gpu {
namespace {

constexpr int block_threads = 128;
constexpr int step_rows = 8;
constexpr Index run_rows = 4096;  // Between additions to the float64 totals.

/// 8 rows of 32 columns. Lane 4g + t has rows t and t + 4 of columns 4g to 4g + 3, which is a
/// fragment's layout if each of the four is taken as a column of a fragment of its own.
struct Strip {
  float values[2][4];
};

struct SplitStrip {
  unsigned high[2][4];
  unsigned low[2][4];
};

template <bool Aligned>
__device__ __forceinline__ Strip load_strip(const Tensor& X, Index row, Index end, Index column,
                                            const float (&shift)[4]) {
  Strip strip;
  HASTEN_UNROLL for (int half = 0; half < 2; ++half) {
    const float* from = static_cast<const float*>(X.data) + X.offset(row + 4 * half, column);
    const bool in_rows = row + 4 * half < end;
    // What lies outside reads as the shift, and so comes to zero.
    float4 four{shift[0], shift[1], shift[2], shift[3]};
    if constexpr (Aligned) {
      if (in_rows && column < X.columns) four = __ldg(reinterpret_cast<const float4*>(from));
    } else if (in_rows) {
      if (column < X.columns) four.x = __ldg(from);
      if (column + 1 < X.columns) four.y = __ldg(from + X.column_stride);
      if (column + 2 < X.columns) four.z = __ldg(from + 2 * X.column_stride);
      if (column + 3 < X.columns) four.w = __ldg(from + 3 * X.column_stride);
    }
    strip.values[half][0] = four.x;
    strip.values[half][1] = four.y;
    strip.values[half][2] = four.z;
    strip.values[half][3] = four.w;
  }
  return strip;
}

__device__ __forceinline__ SplitStrip split(const Strip& strip, const float (&shift)[4]) {
  SplitStrip parts;
  HASTEN_UNROLL for (int half = 0; half < 2; ++half) {
    HASTEN_UNROLL for (int q = 0; q < 4; ++q) {
      const float value = strip.values[half][q] - shift[q];
      parts.high[half][q] = (__float_as_uint(value) + 0x1000U) & 0xffffe000U;
      parts.low[half][q] = __float_as_uint(value - __uint_as_float(parts.high[half][q]));
    }
  }
  return parts;
}

__device__ __forceinline__ void multiply(float (&sums)[4], const unsigned (&a)[2][4], int pair,
                                         const unsigned (&b)[2][4], int q) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0][2 * pair]), "r"(a[0][2 * pair + 1]), "r"(a[1][2 * pair]), "r"(a[1][2 * pair + 1]),
        "r"(b[0][q]), "r"(b[1][q]));
#endif
}

/// A warp takes 64 by 32 of a tile, straight from global memory.
template <bool Aligned>
__global__ void __launch_bounds__(block_threads, 3)
    gram_on_tensor_cores(const GramJob<float, double> job) {
  const Index warp = (Index{blockIdx.x} * block_threads + threadIdx.x) / 32;
  if (warp >= 2 * job.tiles * job.strips) return;
  const int g = threadIdx.x % 32 / 4;
  const int t = threadIdx.x % 4;
  const auto corner = job.corner(warp / 2 % job.tiles);
  const int b_half = warp % 2 * 32;
  const Index first = warp / 2 / job.tiles * job.strip_rows;
  const Index end = min(first + job.strip_rows, job.B.rows);
  Sum<double>* out = job.partials + warp / 2 * gram_tile_values;

  const Index columns[3] = {corner.a + 4 * g, corner.a + 32 + 4 * g, corner.b + b_half + 4 * g};
  float shifts[3][4];
  Strip ahead[3];
  HASTEN_UNROLL for (int s = 0; s < 3; ++s) {
    HASTEN_UNROLL for (int q = 0; q < 4; ++q) {
      shifts[s][q] = job.shift != nullptr && columns[s] + q < job.B.columns
                         ? job.shift[columns[s] + q].high
                         : 0;
    }
    ahead[s] = load_strip<Aligned>(job.B, first + t, end, columns[s], shifts[s]);
  }
  for (Index run = first; run < end; run += run_rows) {
    float totals[2][2][4][4] = {};
    float sums[4] = {};
    for (Index row = run; row < min(run + run_rows, end); row += step_rows) {
      HASTEN_UNROLL for (int q = 0; q < 4; ++q) sums[q] +=
          (ahead[2].values[0][q] - shifts[2][q]) + (ahead[2].values[1][q] - shifts[2][q]);
      SplitStrip parts[3];
      HASTEN_UNROLL for (int s = 0; s < 3; ++s) {
        parts[s] = split(ahead[s], shifts[s]);
        ahead[s] = load_strip<Aligned>(job.B, row + step_rows + t, end, columns[s], shifts[s]);
      }
      HASTEN_UNROLL for (int s = 0; s < 2; ++s) {
        HASTEN_UNROLL for (int pair = 0; pair < 2; ++pair) {
          HASTEN_UNROLL for (int q = 0; q < 4; ++q) {
            float step[4] = {};
            multiply(step, parts[s].low, pair, parts[2].high, q);
            multiply(step, parts[s].high, pair, parts[2].low, q);
            multiply(step, parts[s].high, pair, parts[2].high, q);
            HASTEN_UNROLL for (int e = 0; e < 4; ++e) totals[s][pair][q][e] += step[e];
          }
        }
      }
    }
    HASTEN_UNROLL for (int q = 0; q < 4; ++q) {
      HASTEN_UNROLL for (int at = 0; at < 16; ++at) {
        const int s = at / 8;
        const int pair = at / 4 % 2;
        const int e = at % 4;
        out[(32 * s + 4 * g + 2 * pair + e / 2) * gram_tile + b_half + 4 * (2 * t + e % 2) + q]
            .value += totals[s][pair][q][e];
      }
      double sum = sums[q];
      sum += __shfl_xor_sync(0xffffffffU, sum, 1);
      sum += __shfl_xor_sync(0xffffffffU, sum, 2);
      if (t == 0) out[gram_tile * gram_tile + b_half + 4 * g + q].value += sum;
    }
  }
}

}  // namespace

bool tuned_gram(Queue& queue, const GramJob<float, double>& job) {
  // On few rows the splitting's errors would not average out, and there is no time to gain.
  if (!job.symmetric || job.B.rows < 4096 || !queue.stream().capabilities().tensor_cores)
    return false;
  const Tensor& X = job.B;
  const bool aligned = X.column_stride == 1 && X.columns % 4 == 0 && X.row_stride % 4 == 0 &&
                       reinterpret_cast<std::uintptr_t>(X.data) % 16 == 0;
  const auto blocks =
      static_cast<unsigned>(ceil_div(2 * job.tiles * job.strips * 32, block_threads));
  const auto kernel = aligned ? gram_on_tensor_cores<true> : gram_on_tensor_cores<false>;
  kernel<<<blocks, block_threads, 0, static_cast<cudaStream_t>(queue.stream().native())>>>(job);
  check(cudaGetLastError());
  return true;
}

}  // namespace hasten::gpu
