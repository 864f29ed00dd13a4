// Shortlists of nearest centres from float16 products on tensor cores.
//
// Rows and centres are shifted, scaled and rounded to float16, and the error of each is measured.
// The triangle inequality and a bound on the float32 sums turn any centre's score into one that the
// true nearest centre must reach, and a pass over the centres lists those that do. A row's last
// centre serves as a rule; if it has none, or the list overflows, a pass first finds the best
// score.
#include <cmath>

#include "backends/gpu/cuda/mma.hpp"
#include "backends/gpu/tuned.hpp"
#include "hasten/errors.hpp"

namespace hasten::gpu {
namespace {

constexpr int warp_rows = 32;
constexpr int step_centers = 32;
constexpr int block_threads = 128;

/// By blocks of 8 rows, then chunks.
struct HalfRows {
  uint4* words;
  float* squares;  ///< Of the rounded rows. For centres, minus half of that.
  float* errors;   ///< For centres, only the first: the largest, relative to the norm.
  int chunks;
};

/// What float16's subnormals can add to an error.
__device__ __forceinline__ float absolute_error(int chunks) {
  return sqrtf(chunks * chunk_columns) * 0x1p-25F;
}

struct RoundRows {
  Tensor X;
  const double* origin;
  double scale;
  bool are_centers;
  Index padded_rows;
  HalfRows out;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index block = item.group() * (group_size / 32) + item.subgroup();
    const Index row = block * 8 + item.lane() / 4;
    if (row >= padded_rows) return;
    double square = 0;
    double residual = 0;
    for (int chunk = 0; chunk < out.chunks; ++chunk) {
      alignas(16) __half halves[8];
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) {
        const double value =
            X.shifted<double>(row, chunk * chunk_columns + item.lane() % 4 * 8 + k, origin) * scale;
        halves[k] = __float2half_rn(static_cast<float>(value));
        const double rounded = __half2float(halves[k]);
        square = fma(rounded, rounded, square);
        residual = fma(value - rounded, value - rounded, residual);
      }
      out.words[(block * out.chunks + chunk) * 32 + item.lane()] =
          *reinterpret_cast<const uint4*>(halves);
    }
    for (int mask = 1; mask < 4; mask *= 2) {
      square += item.shuffle_xor(square, mask);
      residual += item.shuffle_xor(residual, mask);
    }
    if (item.lane() % 4 != 0) return;
    const float error = sqrtf(static_cast<float>(residual)) * 1.0001F + 1e-18F;
    if (!are_centers) {
      out.squares[row] = static_cast<float>(square);
      out.errors[row] = error;
      return;
    }
    out.squares[row] = row < X.rows ? static_cast<float>(-square / 2) : -INFINITY;
    const float excess = error - absolute_error(out.chunks);
    const float relative = !is_finite(square) ? 1
                           : excess > 0 ? excess * rsqrtf(static_cast<float>(square)) * 1.0001F
                                        : 0;
    atomicMax(reinterpret_cast<int*>(out.errors), __float_as_int(relative));
  }
};

/// A warp's 32 rows, in registers if they have `Chunks` chunks, and read each time if that is zero.
template <int Chunks>
class WarpRows {
 public:
  __device__ WarpRows(const HalfRows& rows, Index first_row)
      : chunks_(Chunks > 0 ? Chunks : rows.chunks),
        words_(rows.words + first_row / 8 * chunks_ * 32 + threadIdx.x % 32) {
    HASTEN_UNROLL for (int chunk = 0; chunk < Chunks; ++chunk) {
      HASTEN_UNROLL for (int block = 0; block < 4; ++block) held_[chunk][block] =
          __ldcs(words_ + (block * chunks_ + chunk) * 32);
    }
  }

  /// x·c - |c|²/2. scores[b][e] is for row 8b + g and centre first + 8 (e / 2) + 2t + e % 2.
  __device__ __forceinline__ void score(const HalfRows& centers, int first,
                                        float (&scores)[4][8]) const {
    const uint4* words =
        centers.words + static_cast<Index>(first / 8) * chunks_ * 32 + threadIdx.x % 32;
    float sums[2][4][4];
    HASTEN_UNROLL for (int n = 0; n < 4; ++n) {
      const float2 start =
          __ldg(reinterpret_cast<const float2*>(centers.squares + first + 8 * n) + threadIdx.x % 4);
      HASTEN_UNROLL for (int at = 0; at < 8; ++at) sums[at / 4][n][at % 4] =
          at % 2 == 0 ? start.x : start.y;
    }
#pragma unroll(Chunks > 0 ? Chunks : 2)
    for (int chunk = 0; chunk < (Chunks > 0 ? Chunks : chunks_); ++chunk) {
      uint4 a[4];
      HASTEN_UNROLL for (int block = 0; block < 4; ++block) a[block] = word(chunk, block);
      HASTEN_UNROLL for (int n = 0; n < 4; ++n) {
        const uint4 b = __ldg(words + (n * chunks_ + chunk) * 32);
        HASTEN_UNROLL for (int m = 0; m < 2; ++m)
            multiply_blocks(sums[m][n], a[2 * m], a[2 * m + 1], b);
      }
    }
    HASTEN_UNROLL for (int at = 0; at < 32; ++at) scores[at / 8][at % 8] =
        sums[at / 16][at % 8 / 2][at / 8 % 2 * 2 + at % 2];
  }

  /// The score of row 8b + g with one centre.
  __device__ __forceinline__ float score_one(const HalfRows& centers, int b, int center) const {
    const uint4* words = centers.words + static_cast<Index>(center / 8) * chunks_ * 32 +
                         center % 8 * 4 + threadIdx.x % 4;
    float sum = 0;
#pragma unroll(Chunks > 0 ? Chunks : 1)
    for (int chunk = 0; chunk < (Chunks > 0 ? Chunks : chunks_); ++chunk) {
      const uint4 pair[2] = {word(chunk, b), __ldg(words + chunk * 32)};
      const auto* halves = reinterpret_cast<const __half*>(pair);
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) sum =
          fmaf(__half2float(halves[k]), __half2float(halves[8 + k]), sum);
    }
    sum += __shfl_xor_sync(0xffffffffU, sum, 1);
    return sum + __shfl_xor_sync(0xffffffffU, sum, 2) + centers.squares[center];
  }

 private:
  __device__ __forceinline__ uint4 word(int chunk, int block) const {
    if constexpr (Chunks > 0)
      return held_[chunk][block];
    else
      return __ldg(words_ + (block * chunks_ + chunk) * 32);
  }

  int chunks_;
  const uint4* words_;
  uint4 held_[Chunks > 0 ? Chunks : 1][4];
};

__device__ __forceinline__ float largest_of(const float (&values)[8]) {
  return fmaxf(fmaxf(fmaxf(values[0], values[1]), fmaxf(values[2], values[3])),
               fmaxf(fmaxf(values[4], values[5]), fmaxf(values[6], values[7])));
}

/// The least score of a centre that may be as near as one that scored `known`.
///
/// A centre at distance D has a norm of at most |x| + D, which bounds its rounding. The sums move a
/// squared distance by at most summing (2|x| + D)², which is below summing (4.5|x|² + 9D²).
__device__ float least_rival_score(float known, float square, float row_error, float center_error,
                                   int chunks) {
  const float summing = tensor_error(chunks);
  const float rounding = row_error + center_error * sqrtf(square) + absolute_error(chunks);
  const float nearest =
      sqrtf((fmaxf(square - 2 * known, 0) + 4.5F * summing * square) / (1 - 9 * summing));
  const float farthest = (nearest * (1 + center_error) + 2 * rounding) / (1 - center_error);
  return (square - (farthest * farthest * (1 + 10 * summing) + 4.6F * summing * square)) / 2;
}

template <int Chunks>
__global__ void __launch_bounds__(block_threads)
    shortlist_on_tensor_cores(const HalfRows rows, const HalfRows centers, int padded_centers,
                              Range range, const std::int32_t* earlier, std::int32_t* labels,
                              Shortlist* shortlists) {
  __shared__ int counts[block_threads];
  __shared__ Shortlist lists[block_threads];
  const Index own = Index{blockIdx.x} * block_threads + threadIdx.x;
  const Index first_row = range.first + own / 32 * warp_rows;
  const int g = threadIdx.x % 32 / 4;
  const int first_list = threadIdx.x / 32 * warp_rows + g;
  const WarpRows<Chunks> tile(rows, first_row);
  const float center_error = *centers.errors;
  const int hint = earlier == nullptr ? -1 : earlier[min(own, range.count - 1)];

  float scores[4][8];
  for (bool hinted = __all_sync(0xffffffffU, hint >= 0);; hinted = false) {
    float limits[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (int first = 0; !hinted && first < padded_centers; first += step_centers) {
      tile.score(centers, first, scores);
      HASTEN_UNROLL for (int b = 0; b < 4; ++b) limits[b] = fmaxf(limits[b], largest_of(scores[b]));
    }
    HASTEN_UNROLL for (int b = 0; b < 4; ++b) {
      float known = fmaxf(limits[b], __shfl_xor_sync(0xffffffffU, limits[b], 1));
      known = fmaxf(known, __shfl_xor_sync(0xffffffffU, known, 2));
      if (hinted) known = tile.score_one(centers, b, __shfl_sync(0xffffffffU, hint, 8 * b + g));
      const Index row = first_row + 8 * b + g;
      // If a centre is beyond float16's range, no list is made, and all centres are settled
      // exactly.
      const bool lists_row = center_error < 0.01F && row < range.first + range.count;
      limits[b] = lists_row ? least_rival_score(known, rows.squares[row], rows.errors[row],
                                                center_error, rows.chunks)
                            : INFINITY;
    }
    counts[threadIdx.x] = 0;
    __syncwarp();

    for (int first = 0; first < padded_centers; first += step_centers) {
      tile.score(centers, first, scores);
      unsigned hits = 0;
      HASTEN_UNROLL for (int b = 0; b < 4; ++b) {
        // Sign bits are cheaper to collect than comparisons.
        unsigned misses = 0;
        HASTEN_UNROLL for (int e = 7; e >= 0; --e) misses =
            __funnelshift_l(__float_as_uint(scores[b][e] - limits[b]), misses, 1);
        hits = hits >> 8 | ~misses << 24;
      }
      for (; hits != 0; hits &= hits - 1) {
        const int at = __ffs(hits) - 1;
        const int list = first_list + at / 8 * 8;
        const int place = atomicAdd(&counts[list], 1);
        if (place < Shortlist::capacity)
          lists[list].centers[place] = first + at % 8 / 2 * 8 + threadIdx.x % 4 * 2 + at % 2;
      }
      __syncwarp();
    }
    if (!hinted || !__any_sync(0xffffffffU, counts[threadIdx.x] > Shortlist::capacity)) break;
  }

  if (own >= range.count) return;
  const int count = center_error < 0.01F ? counts[threadIdx.x] : 0;
  labels[own] = count == 1 ? lists[threadIdx.x].centers[0] : undecided;
  if (count == 1) return;
  lists[threadIdx.x].count = count <= Shortlist::capacity ? count : 0;
  for (int word = 0; word <= lists[threadIdx.x].count / 8; ++word) {
    reinterpret_cast<uint4*>(&shortlists[own])[word] =
        reinterpret_cast<const uint4*>(&lists[threadIdx.x])[word];
  }
}

class HalfStorage {
 public:
  HalfStorage(Queue& queue, Index rows, Index columns)
      : rows_(round_up(rows, group_size)),
        chunks_(static_cast<int>(ceil_div(columns, chunk_columns))),
        words_(queue, rows_ / 8 * chunks_ * 32),
        squares_(queue, rows_),
        errors_(queue, rows_) {}

  [[nodiscard]] HalfRows get() const {
    return {words_.data(), squares_.data(), errors_.data(), chunks_};
  }

  void round(Queue& queue, const DenseView& X, const double* origin, double scale,
             bool are_centers) const {
    if (are_centers) errors_.fill_bytes(0);
    launch(queue.stream(), rows_ / (group_size / 4),
           RoundRows{X, origin, scale, are_centers, rows_, get()});
  }

 private:
  Index rows_;
  int chunks_;
  Array<uint4> words_;
  Array<float> squares_;
  Array<float> errors_;
};

class TensorFilter final : public Filter {
 public:
  TensorFilter(Queue& queue, const DenseView& X, const ClusteringSetup& setup, double scale)
      : queue_(queue),
        origin_(upload_as<double>(queue, setup.origin)),
        scale_(scale),
        padded_centers_(static_cast<int>(round_up(setup.clusters, step_centers))),
        rows_(queue, X.rows, X.columns),
        centers_(queue, setup.clusters, X.columns) {
    rows_.round(queue, X, origin_.data(), scale, false);
  }

  void set_centers(const Matrix& centers) override {
    const auto exact = upload_as<double>(queue_, centers.values());
    centers_.round(queue_, row_major(exact.data(), centers.rows(), centers.columns()),
                   origin_.data(), scale_, true);
  }

  void run(Range rows, const std::int32_t* earlier, std::int32_t* labels,
           Shortlist* shortlists) override {
    const int chunks = rows_.get().chunks;
    const decltype(&shortlist_on_tensor_cores<0>) kernels[] = {
        shortlist_on_tensor_cores<0>, shortlist_on_tensor_cores<1>, shortlist_on_tensor_cores<2>,
        shortlist_on_tensor_cores<3>, shortlist_on_tensor_cores<4>};
    kernels[chunks <= 4
                ? chunks
                : 0]<<<static_cast<unsigned>(ceil_div(rows.count, block_threads)), block_threads, 0,
                       static_cast<cudaStream_t>(queue_.stream().native())>>>(
        rows_.get(), centers_.get(), padded_centers_, rows, earlier, labels, shortlists);
    check(cudaGetLastError());
  }

  [[nodiscard]] Index row_cost() const override {
    return Index{rows_.get().chunks} * chunk_columns * padded_centers_ / 4;
  }

 private:
  Queue& queue_;
  Array<double> origin_;
  double scale_;
  int padded_centers_;
  HalfStorage rows_;
  HalfStorage centers_;
};

}  // namespace

std::unique_ptr<Filter> tuned_filter(Queue& queue, const DenseView& X,
                                     const ClusteringSetup& setup) {
  // In a few dimensions, centres lie too close together for float16 to tell them apart.
  const bool suits = X.columns >= 8 && X.columns <= 8192 && setup.clusters >= 16 &&
                     setup.clusters <= 0xffff && X.rows >= 1024;
  if (!suits || !queue.stream().capabilities().tensor_cores || !queue.takes_float64())
    return nullptr;
  double reach = 0;
  for (const Moments& column : setup.columns)
    reach = std::max(reach, column.maximum - column.minimum);
  if (!(reach > 1e-200)) return nullptr;
  try {
    return std::make_unique<TensorFilter>(queue, X, setup, std::ldexp(1.0, 12 - std::ilogb(reach)));
  } catch (const OutOfDeviceMemory&) {
    return nullptr;  // The portable filter needs no copy of the rows.
  }
}

}  // namespace hasten::gpu
