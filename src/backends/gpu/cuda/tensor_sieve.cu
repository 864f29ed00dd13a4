// The Euclidean sieve, from float16 products on tensor cores.
//
// Rows are rounded to float16, and the error e of each is measured. A pair within a reach r is then
// within r + e + e' as rounded, whose square is at most (1 + slack) r² + 2 (1 + 1 / slack)(e² +
// e'²). So each row has an offset, and a pair is open if its product and both offsets reach -r²
// / 2.
#include "backends/gpu/cuda/mma.hpp"
#include "backends/gpu/tuned.hpp"

namespace hasten::gpu {
namespace {

constexpr float slack = 0x1p-9F;
/// A warp has a square of this many places. Row g of its block b is place 8g + b.
constexpr int warp_places = 64;
constexpr int sieve_threads = 128;
/// Pairs of tiles that are listed together tend to share their points, which then stay in L1.
constexpr int pairs_per_block = 4;

struct HalfPanel {
  uint4* words;  ///< By runs of `warp_places`, then chunks, then blocks.
  float* offsets;

  explicit HalfPanel(const TunedPanel& panel)
      : words(reinterpret_cast<uint4*>(panel.words.data())), offsets(panel.offsets.data()) {}
};

int chunks_of(const PanelView<float>& panel) {
  return static_cast<int>(ceil_div(panel.depth, chunk_columns));
}

struct RoundPanel {
  PanelView<float> panel;
  int chunks;
  HalfPanel out;

  HASTEN_DEVICE void operator()(Index place) const {
    uint4* words =
        out.words + place / warp_places * chunks * 256 + place % 8 * 32 + place / 8 % 8 * 4;
    double square = 0;
    double residual = 0;
    for (int word = 0; word < 4 * chunks; ++word) {
      alignas(16) __half halves[8];
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) {
        const float value =
            8 * word < panel.depth ? panel.values[(8 * word + k) * panel.stride + place] : 0;
        halves[k] = __float2half_rn(fminf(fmaxf(value, -65504), 65504));
        const double rounded = __half2float(halves[k]);
        square = fma(rounded, rounded, square);
        residual = fma(value - rounded, value - rounded, residual);
      }
      words[word / 4 * 256 + word % 4] = *reinterpret_cast<const uint4*>(halves);
    }
    // The panel was itself rounded, to float32.
    const double error = sqrt(residual) * 1.001 + sqrt(square) * 0x1p-23;
    out.offsets[place] = __double2float_ru((1 + 1 / slack) * error * error -
                                           square * (0.5 - tensor_error(chunks) - 0x1p-22));
  }
};

/// Every offset is above -∞ and every product finite, so no sum is NaN.
__device__ __forceinline__ void sieve_square(const HalfPanel& queries, const HalfPanel& points,
                                             int chunks, const float* reaches, Index top,
                                             Index left, const OpenList& open) {
  const int lane = threadIdx.x % 32;
  const Index down = top + lane / 4 * 8;
  const Index across = left + lane % 4 * 16;
  const uint4* query_words = queries.words + top / warp_places * chunks * 256 + lane;
  const uint4* point_words = points.words + left / warp_places * chunks * 256 + lane;
  const auto eight = [](const float* first, float* values) {
    HASTEN_UNROLL for (int k = 0; k < 2; ++k) reinterpret_cast<float4*>(values)[k] =
        __ldg(reinterpret_cast<const float4*>(first) + k);
  };
  alignas(16) float own[2][8];
  alignas(16) float other[2][8];
  eight(queries.offsets + down, own[0]);
  eight(reaches + down, own[1]);
  eight(points.offsets + across, other[0]);
  eight(points.offsets + across + 8, other[1]);
  const float widening = (1 + slack) * (0.5F + tensor_error(chunks));
  float sums[4][8][4];
  HASTEN_UNROLL for (int i = 0; i < 8; ++i) {
    const float start = own[0][i] + own[1][i] * own[1][i] * widening;
    HASTEN_UNROLL for (int j = 0; j < 16; ++j) sums[i / 2][j % 8][i % 2 * 2 + j / 8] =
        start + other[j / 8][j % 8];
  }

#pragma unroll 2
  for (int chunk = 0; chunk < chunks; ++chunk) {
    uint4 a[8];
    HASTEN_UNROLL for (int i = 0; i < 8; ++i) a[i] = __ldg(query_words + chunk * 256 + i * 32);
    HASTEN_UNROLL for (int j = 0; j < 8; ++j) {
      const uint4 b = __ldg(point_words + chunk * 256 + j * 32);
      HASTEN_UNROLL for (int m = 0; m < 4; ++m)
          multiply_blocks(sums[m][j], a[2 * m], a[2 * m + 1], b);
    }
  }

  HASTEN_UNROLL for (int e = 0; e < 2; ++e) {
    unsigned signs[2] = {0, 0};
    HASTEN_UNROLL for (int bit = 63; bit >= 0; --bit) signs[bit / 32] = __funnelshift_l(
        __float_as_uint(sums[bit / 16][bit % 8][bit / 8 % 2 * 2 + e]), signs[bit / 32], 1);
    open.add(~(std::uint64_t{signs[1]} << 32 | signs[0]), down, across + 8 * e);
  }
}

__global__ void __launch_bounds__(sieve_threads, 2)
    sieve_on_tensor_cores(const HalfPanel queries, const HalfPanel points, int chunks,
                          const float* reaches, const TilePair* pairs, int count,
                          const OpenList open) {
  const int warp = threadIdx.x / 32;
  const int end = min((blockIdx.x + 1) * pairs_per_block, count);
  for (int at = blockIdx.x * pairs_per_block; at < end; ++at) {
    sieve_square(queries, points, chunks, reaches,
                 Index{pairs[at].down} * panel_rows + warp / 2 * warp_places,
                 Index{pairs[at].across} * panel_rows + warp % 2 * warp_places, open);
  }
}

}  // namespace

TunedPanel tuned_panel(Queue& queue, const PanelView<float>& panel) {
  if (!queue.stream().capabilities().tensor_cores || !queue.takes_float64() ||
      panel.depth > 1 << 14)
    return {};
  const int chunks = chunks_of(panel);
  TunedPanel tuned{{queue, panel.stride * chunks * chunk_columns / 2}, {queue, panel.stride}};
  for_each(queue, panel.stride, RoundPanel{panel, chunks, HalfPanel(tuned)});
  return tuned;
}

void tuned_sieve(Queue& queue, const SieveJob& job, std::span<const TilePair> pairs,
                 const OpenList& open) {
  const int count = static_cast<int>(pairs.size());
  sieve_on_tensor_cores<<<static_cast<unsigned>(ceil_div(count, pairs_per_block)), sieve_threads, 0,
                          static_cast<cudaStream_t>(queue.stream().native())>>>(
      HalfPanel(job.queries.tuned), HalfPanel(job.points.tuned), chunks_of(job.points.panel.view()),
      job.reaches, pairs.data(), count, open);
  check(cudaGetLastError());
}

}  // namespace hasten::gpu
