#include "backends/cpu/manifold/routines.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

constexpr int width = lanes<float>;

struct VectorRoot {
  HASTEN_INLINE Floats operator()(Floats value) const { return square_root(value); }
};

/// Lane i of the result is lane (First + i) / Repeats ^ Flip of the value.
template <int First, int Repeats, int Flip>
HASTEN_INLINE Floats permuted(Floats value) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(value, value, ((First + I) / Repeats ^ Flip)...);
#else
    return __builtin_shuffle(value, Ints{((First + I) / Repeats ^ Flip)...});
#endif
  }(std::make_integer_sequence<int, width>{});
}

/// As many whole places as fit, side by side. Plain loads beat a gather on most processors.
template <int Stride, class RowOf>
HASTEN_INLINE Floats fetch_places(const float* places, const RowOf& row_of) {
  const auto two_floats = [&](int word) {
    double bits;
    __builtin_memcpy(&bits, places + row_of(2 * word / Stride) * Stride + 2 * word % Stride, 8);
    return bits;
  };
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return Floats(Reals{two_floats(I)...});
  }(std::make_integer_sequence<int, width / 2>{});
}

template <int Dimensions>
void attract_in(const Springs& shared, Index first, Index count, float* pulls) {
  constexpr int stride = place_stride(Dimensions);
  const Springs springs = shared;
  for (Index row = first; row < first + count; ++row) {
    const Floats own = fetch_places<stride>(springs.places, [=](int) { return row; });
    Floats sums[stride] = {};
    for (Index e = springs.offsets[row]; e < springs.offsets[row + 1]; e += width) {
      const Floats affinities = load(springs.values + e);
      const auto pull = [&]<int Part>() __attribute__((always_inline)) {
        const std::int32_t* others = springs.neighbors + e + Part * width / stride;
        const Floats gaps =
            own - fetch_places<stride>(springs.places, [=](int k) { return Index{others[k]}; });
        Floats squares = gaps * gaps;
        squares += permuted<0, 1, 1>(squares);
        if constexpr (stride == 4) squares += permuted<0, 1, 2>(squares);
        const Floats own_affinities = permuted<Part * width, stride, 0>(affinities);
        const Floats weights = Dimensions < 3
                                   ? own_affinities / (1 + squares)
                                   : own_affinities * similarity(squares, 2, VectorRoot{});
        sums[Part] = multiply_add(weights, gaps, sums[Part]);
      };
      [&]<int... Part>(std::integer_sequence<int, Part...>) __attribute__((always_inline)) {
        (pull.template operator()<Part>(), ...);
      }(std::make_integer_sequence<int, stride>{});
    }
    for (int part = 1; part < stride; ++part) sums[0] += sums[part];
    for (int j = 0; j < stride; ++j) {
      float sum = 0;
      HASTEN_UNROLL for (int lane = j; lane < width; lane += stride) sum += sums[0][lane];
      pulls[row * stride + j] = sum;
    }
  }
}

void attract(const Springs& springs, Index first, Index count, float* pulls) {
  (springs.dimensions < 3 ? attract_in<2> : attract_in<3>)(springs, first, count, pulls);
}

/// Each lane walks as its row would alone: one that has let a cell stand for its places rests until
/// the walk is past that cell.
template <int Dimensions>
void repel_in(const Repulsion& shared, const std::int32_t* rows, Index count) {
  constexpr int stride = place_stride(Dimensions);
  constexpr int vectors = width == 16 ? 2 : 16 / width;
  const Repulsion job = shared;
  const Floats own_limit = splat(own_square(job.dimensions));
  for (Index first = 0; first < count; first += Index{vectors} * width) {
    Floats places[vectors][Dimensions];
    Floats pushes[vectors][Dimensions] = {};
    Floats totals[vectors] = {};
    Ints resumes[vectors] = {};
    // Single lanes go through here, so that the vectors can stay in registers.
    float staged[Dimensions + 1][vectors * width];
    for (int k = 0; k < vectors * width; ++k) {
      const Index row = rows[lesser(first + k, count - 1)];
      for (int j = 0; j < Dimensions; ++j) staged[j][k] = job.places[row * stride + j];
    }
    HASTEN_UNROLL for (int v = 0; v < vectors; ++v) {
      HASTEN_UNROLL for (int j = 0; j < Dimensions; ++j) places[v][j] = load(staged[j] + v * width);
    }
    for (std::uint32_t at = job.first_cell; at < job.end_cell;) {
      const Cell& cell = job.cells[at];
      const Ints here = splat(static_cast<std::int32_t>(at));
      Ints opens{};
      HASTEN_UNROLL for (int v = 0; v < vectors; ++v) {
        Floats gaps[Dimensions];
        HASTEN_UNROLL for (int j = 0; j < Dimensions; ++j) gaps[j] = places[v][j] - cell.centre[j];
        Floats squares = gaps[0] * gaps[0];
        HASTEN_UNROLL for (int j = 1; j < Dimensions; ++j) squares =
            multiply_add(gaps[j], gaps[j], squares);
        const Ints rests = resumes[v] > here;
        const Ints is_near = squares <= cell.opening;
        opens |= is_near & ~rests;
        const Ints takes = ~(is_near | rests);
        resumes[v] = greater(resumes[v], takes & static_cast<std::int32_t>(cell.next));
        const Floats each = similarity(squares, freedom_of(Dimensions), VectorRoot{});
        const auto all = Floats(Ints(each * cell.mass) & takes & (squares > own_limit));
        totals[v] += all;
        HASTEN_UNROLL for (int j = 0; j < Dimensions; ++j) pushes[v][j] =
            multiply_add(all * each, gaps[j], pushes[v][j]);
      }
      // A branch lets the processor run ahead, where a selection would wait for the distances.
      if (lane_bits(opens) != 0) {
        asm volatile("");
        ++at;
      } else {
        at = cell.next;
      }
    }
    HASTEN_UNROLL for (int v = 0; v < vectors; ++v) {
      HASTEN_UNROLL for (int j = 0; j < Dimensions; ++j) store(staged[j] + v * width, pushes[v][j]);
      store(staged[Dimensions] + v * width, totals[v]);
    }
    for (int k = 0; k < vectors * width && first + k < count; ++k) {
      const Index row = rows[first + k];
      job.totals[row] = staged[Dimensions][k];
      for (int j = 0; j < Dimensions; ++j) job.pushes[row * stride + j] = staged[j][k];
    }
  }
}

void repel(const Repulsion& job, const std::int32_t* rows, Index count) {
  (job.dimensions < 3 ? repel_in<2> : repel_in<3>)(job, rows, count);
}

void weigh_pairs(const AllPairs& shared, Index row, float* scratch) {
  const AllPairs job = shared;
  const int freedom = freedom_of(job.dimensions);
  const Ints numbers = []<int... I>(std::integer_sequence<int, I...>) {
    return Ints{I...};
  }(std::make_integer_sequence<int, width>{});
  float* pulls = scratch;
  float* pushes = scratch + job.stride;
  Floats total{};
  for (Index k = 0; k < job.rows; k += width) {
    Floats squares{};
    for (int j = 0; j < job.dimensions; ++j) {
      const float* column = job.columns + j * job.stride;
      const Floats gaps = column[row] - load(column + k);
      squares = multiply_add(gaps, gaps, squares);
    }
    const Ints others = numbers + static_cast<std::int32_t>(k);
    const Ints counts =
        (others != static_cast<std::int32_t>(row)) & (others < static_cast<std::int32_t>(job.rows));
    const auto each = Floats(Ints(similarity(squares, freedom, VectorRoot{})) & counts);
    total += each;
    store(pulls + k, each * read<float>(job.affinities + row * job.rows + k, 1, job.rows - k));
    store(pushes + k, each * each);
  }
  job.totals[row] = lane_sum(total);
  for (int j = 0; j < job.dimensions; ++j) {
    const float* column = job.columns + j * job.stride;
    Floats pull{};
    Floats push{};
    for (Index k = 0; k < job.rows; k += width) {
      const Floats gaps = column[row] - load(column + k);
      pull = multiply_add(load(pulls + k), gaps, pull);
      push = multiply_add(load(pushes + k), gaps, push);
    }
    job.pulls[row * place_stride(job.dimensions) + j] = lane_sum(pull);
    job.pushes[row * place_stride(job.dimensions) + j] = lane_sum(push);
  }
}

void step(const Coordinates& shared, const StepRule& shared_rule, float total, Index first,
          Index count) {
  const Coordinates coordinates = shared;
  const StepRule rule = shared_rule;
  HASTEN_INDEPENDENT
  for (Index at = first; at < first + count; ++at) coordinates.step(at, rule, total);
}

}  // namespace

constinit const ManifoldRoutines manifold_routines{attract, repel, weigh_pairs, step};

}  // namespace hasten::cpu::HASTEN_ISA
