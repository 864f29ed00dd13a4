// Products of sparse rows with a dense matrix, whose rows are the vectors.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lesser<int>(lanes<double>, sparse_lanes);
constexpr int most_vectors = 8;
using Piece = Vector<double, width>;

template <class T, int Vectors>
void multiply_band(const CsrView& X, const double* dense, Index step, double* out) {
  const auto* values = static_cast<const T*>(X.values);
  const std::int32_t* indices = X.indices;
  for (Index i = 0; i < X.rows; ++i, out += step) {
    Piece sums[Vectors] = {};
    for (Index e = X.offsets[i], end = X.offsets[i + 1]; e < end; ++e) {
      const Piece value = splat<double, width>(values[e]);
      const double* row = dense + indices[e] * step;
      HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) sums[v] +=
          value * load<double, width>(row + v * width);
    }
    HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) store(out + v * width, sums[v]);
  }
}

template <class T, int Vectors>
void add_transposed_band(const CsrView& X, const double* dense, Index step, double* out) {
  const auto* values = static_cast<const T*>(X.values);
  const std::int32_t* indices = X.indices;
  for (Index i = 0; i < X.rows; ++i, dense += step) {
    Piece factors[Vectors];
    HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) factors[v] =
        load<double, width>(dense + v * width);
    for (Index e = X.offsets[i], end = X.offsets[i + 1]; e < end; ++e) {
      const Piece value = splat<double, width>(values[e]);
      double* row = out + indices[e] * step;
      HASTEN_UNROLL for (Index v = 0; v < Vectors; ++v) {
        store(row + v * width,
              multiply_add(value, factors[v], load<double, width>(row + v * width)));
      }
    }
  }
}

template <class T, class Factor>
void multiply_vector(const CsrView& X, const Factor* dense, double* out) {
  const auto* values = static_cast<const T*>(X.values);
  const std::int32_t* indices = X.indices;
  constexpr int run = lesser<int>(lanes<Factor>, 8);
  // On short rows, the end of a second loop would cost more than its vectors save.
  const bool has_long_rows = X.offsets[X.rows] - X.offsets[0] > 16 * X.rows;
  for (Index i = 0; i < X.rows; ++i) {
    Index e = X.offsets[i];
    const Index end = X.offsets[i + 1];
    double total = 0;
    if (has_long_rows) {
      Vector<Factor, run> sum{};
      for (; e + run <= end; e += run) {
        prefetch_ahead<2048>(values + e);
        prefetch_ahead<2048>(indices + e);
        const auto found = [&]<int... I>(std::integer_sequence<int, I...>) {
          return Vector<Factor, run>{dense[indices[e + I]]...};
        }(std::make_integer_sequence<int, run>{});
        sum += convert<Factor>(load<T, run>(values + e)) * found;
      }
      total = lane_sum(sum);
    }
    for (; e < end; ++e) total += values[e] * dense[indices[e]];
    out[i] = total;
  }
}

template <class T>
void add_transposed_vector(const CsrView& X, const double* dense, double* out) {
  const auto* values = static_cast<const T*>(X.values);
  const std::int32_t* indices = X.indices;
  for (Index i = 0; i < X.rows; ++i) {
    const double factor = dense[i];
    Index e = X.offsets[i];
    const Index end = X.offsets[i + 1];
    for (; e + 8 <= end; e += 8) {
      // A row has no column twice, so its loads all come first, and wait for no store.
      double* places[8];
      Vector<double, 2> totals[4];
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) places[k] = out + indices[e + k];
      HASTEN_UNROLL for (int k = 0; k < 8; k += 2) totals[k / 2] =
          Vector<double, 2>{*places[k], *places[k + 1]} + load_pair(values + e + k) * factor;
      HASTEN_UNROLL for (int k = 0; k < 8; ++k) * places[k] = totals[k / 2][k % 2];
    }
    for (; e < end; ++e) out[indices[e]] += values[e] * factor;
  }
}

template <bool Transposed>
void by_bands(const CsrView& X, const double* dense, Index step, double* out) {
  const bool single = X.dtype == DType::float32;
  if (step == 1 && Transposed)
    return (single ? add_transposed_vector<float> : add_transposed_vector<double>)(X, dense, out);
  if (step == 1)
    return (single ? multiply_vector<float, double> : multiply_vector<double, double>)(X, dense,
                                                                                       out);
  for (Index j = 0; j < step; j += Index{most_vectors} * width) {
    with_constant<most_vectors>((step - j) / width, [&]<int Vectors>() {
      if constexpr (Transposed) {
        (single ? add_transposed_band<float, Vectors>
                : add_transposed_band<double, Vectors>)(X, dense + j, step, out + j);
      } else {
        (single ? multiply_band<float, Vectors> : multiply_band<double, Vectors>)(X, dense + j,
                                                                                  step, out + j);
      }
    });
  }
}

}  // namespace

constinit const SparseRoutines sparse_routines{by_bands<false>, multiply_vector<float, float>,
                                               by_bands<true>};

}  // namespace hasten::cpu::HASTEN_ISA
