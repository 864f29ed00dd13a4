// Matrix products in register tiles: each step broadcasts `tile_rows` scalars against a few
// vectors.
#include "backends/cpu/simd/vector.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

template <class T>
constexpr int tile_rows = lesser(lanes<T>, vector_bytes == 64 ? 8 : 4);
constexpr int tile_panels = vector_registers == 32 && vector_bytes == 16 ? 6 : 3;

template <class T, class From, bool Contiguous>
void pack_from(const Pack<T>& job) {
  const auto* source = static_cast<const From*>(job.source.data);
  const Index rows = job.source.rows;
  const Index columns = job.source.columns;
  const Index row_stride = job.source.row_stride;
  const Index stride = Contiguous ? 1 : job.source.column_stride;
  const Index row_step = job.row_step;
  // Row-major data is read a few rows at a time, and column-major data a few columns at a time.
  const Index group = Contiguous ? 8 : 256;
  for (Index first = 0; first < rows; first += group) {
    const Index count = lesser(group, rows - first);
    T* panel = job.target + first * row_step;
    for (Index j = 0; j < columns; j += lanes<T>, panel += job.panel_step) {
      const Vector<T> shift = load(job.shift + j);
      const Vector<T> remainder = load(job.shift_remainder + j);
      const From* from = source + first * row_stride + j * stride;
      Vector<T> sum{};
      const auto copy = [&](Index width) __attribute__((always_inline)) {
#pragma GCC unroll 2
        for (Index i = 0; i < count; ++i) {
          Vector<T> value = read<T>(from + i * row_stride, stride, width) - shift;
          if constexpr (sizeof(T) == 4) value -= remainder;
          store(panel + i * row_step, value);
          sum += value;
        }
      };
      if (j + lanes<T> <= columns)
        copy(lanes<T>);
      else
        copy(columns - j);
      if (job.sums == nullptr) continue;
      T parts[lanes<T>];
      store(parts, sum);
      for (int k = 0; k < lanes<T>; k += lanes<double>) {
        store(job.sums + j + k, load(job.sums + j + k) + read<double>(parts + k));
      }
    }
  }
}

template <class T>
void pack(const Pack<T>& job) {
  const bool contiguous = job.source.column_stride == 1;
  if (job.source.dtype == DType::float32) {
    contiguous ? pack_from<T, float, true>(job) : pack_from<T, float, false>(job);
  } else if constexpr (sizeof(T) == 8) {
    contiguous ? pack_from<T, double, true>(job) : pack_from<T, double, false>(job);
  } else {  // Only a model's parameters are ever narrowed.
    for (Index i = 0; i < job.source.rows; ++i) {
      const double* row = static_cast<const double*>(job.source.data) + i * job.source.row_stride;
      // Clang 19 miscompiles a single loop that divides its index by the lanes.
      T* panel = job.target + i * job.row_step;
      for (Index j = 0; j < job.source.columns; j += lanes<T>, panel += job.panel_step) {
        for (Index k = 0; k < lanes<T>; ++k)
          panel[k] = j + k < job.source.columns
                         ? static_cast<T>(row[(j + k) * job.source.column_stride])
                         : 0;
      }
    }
  }
}

template <class T>
void weigh(T* panels, Index panel_count, Index panel_step, Index rows, const T* roots,
           double* sums) {
  for (Index p = 0; p < panel_count; ++p, panels += panel_step, sums += lanes<T>) {
    Vector<T> sum{};
    for (Index i = 0; i < rows; ++i) {
      const Vector<T> value = load(panels + i * lanes<T>) * roots[i];
      store(panels + i * lanes<T>, value);
      sum += value * roots[i];
    }
    for (int k = 0; k < lanes<T>; ++k) sums[k] += sum[k];
  }
}

constexpr int steps_per_prefetch = 2;

template <class T, int Panels>
struct Tile {
  Vector<T> sums[tile_rows<T>][Panels];

  /// The scalar of row i at step k is a[i * a_row + k * a_step].
  HASTEN_INLINE Tile(const T* a, Index a_row, Index a_step, const T* b, Index panel_step,
                     Index depth, Prefetcher& prefetcher) {
    HASTEN_UNROLL for (auto& row : sums) { HASTEN_UNROLL for (auto& sum : row) sum = Vector<T>{}; }
    const auto step = [&]() __attribute__((always_inline)) {
      Vector<T> vectors[Panels];
      HASTEN_UNROLL for (int p = 0; p < Panels; ++p) vectors[p] = load(b + p * panel_step);
      HASTEN_UNROLL for (int i = 0; i < tile_rows<T>; ++i) {
        const Vector<T> scalar = splat(a[i * a_row]);
        HASTEN_UNROLL for (int p = 0; p < Panels; ++p) {
          accumulate(sums[i][p], scalar, vectors[p]);
        }
      }
      a += a_step;
      b += lanes<T>;
    };
    for (; depth >= steps_per_prefetch; depth -= steps_per_prefetch) {
      prefetcher.advance();
      HASTEN_UNROLL for (int k = 0; k < steps_per_prefetch; ++k) step();
    }
    for (; depth > 0; --depth) step();
  }
};

template <class T, int Panels>
void add_column_tile(const ColumnProducts<T>& job, Index i, Index panel, Prefetcher& shared) {
  const Index out_step = job.out_step;
  double* out = job.out + i * out_step + panel * lanes<T>;
  HASTEN_UNROLL for (int r = 0; r < tile_rows<T>; ++r) {
    HASTEN_UNROLL for (int j = 0; j < Panels * lanes<T>; j += 8)
        __builtin_prefetch(out + r * out_step + j, 1);
  }
  Prefetcher prefetcher = shared;
  const Tile<T, Panels> tile(job.a + i / lanes<T> * job.panel_step + i % lanes<T>, 1, lanes<T>,
                             job.b + panel * job.panel_step, job.panel_step, job.rows, prefetcher);
  shared = prefetcher;
  T values[tile_rows<T>][Panels * lanes<T>];
  HASTEN_UNROLL for (int r = 0; r < tile_rows<T>; ++r) {
    HASTEN_UNROLL for (int p = 0; p < Panels; ++p) store(&values[r][p * lanes<T>], tile.sums[r][p]);
  }
  // If GCC saw that halves of the sums are read, it would keep them in memory all along.
  asm("" : "+m"(values));
  for (int r = 0; r < tile_rows<T>; ++r, out += out_step) {
    HASTEN_UNROLL for (int j = 0; j < Panels * lanes<T>; j += lanes<double>) {
      store(out + j, load(out + j) + read<double>(&values[r][j]));
    }
  }
}

/// How many of the `left` panels to take next. A lone panel cannot keep the multipliers busy.
Index next_panels(Index left) {
  return left == tile_panels + 1 ? tile_panels - 1 : lesser<Index>(left, tile_panels);
}

template <class T>
void add_column_products(const ColumnProducts<T>& job) {
  const Index tiles = (job.a_columns / tile_rows<T> + 1) *
                      ((job.end_panel - job.first_panel + tile_panels - 1) / tile_panels);
  Prefetcher prefetcher(job.ahead,
                        tiles / (job.lower_only ? 2 : 1) * job.rows / steps_per_prefetch);
  for (Index panel = job.first_panel; panel < job.end_panel;) {
    const Index panels = next_panels(job.end_panel - panel);
    for (Index i = job.lower_only ? panel * lanes<T> : 0; i < job.a_columns; i += tile_rows<T>) {
      const Index needed = job.lower_only ? lesser(panels, i / lanes<T> - panel + 1) : panels;
      with_constant<tile_panels>(
          needed, [&]<int Panels>() { add_column_tile<T, Panels>(job, i, panel, prefetcher); });
    }
    panel += panels;
  }
}

template <class T, int Panels>
void row_tiles(const RowProducts<T>& job, Index panel, Prefetcher& shared) {
  Prefetcher prefetcher = shared;
  const Index out_step = job.out_step;
  const bool accumulate = job.accumulate;
  for (Index i = 0; i < job.rows; i += tile_rows<T>) {
    const Tile<T, Panels> tile(job.a + i * job.a_step, job.a_step, 1,
                               job.b + panel * job.panel_step, job.panel_step, job.depth,
                               prefetcher);
    T* out = job.out + i * out_step + panel * lanes<T>;
    HASTEN_UNROLL for (int r = 0; r < tile_rows<T>; ++r) {
      HASTEN_UNROLL for (int p = 0; p < Panels; ++p) {
        T* to = out + r * out_step + p * lanes<T>;
        store(to, accumulate ? load(to) + tile.sums[r][p] : tile.sums[r][p]);
      }
    }
  }
  shared = prefetcher;
}

template <class T>
void row_products(const RowProducts<T>& job) {
  const Index tiles =
      (job.rows + tile_rows<T> - 1) / tile_rows<T> * ((job.panels + tile_panels - 1) / tile_panels);
  Prefetcher prefetcher(job.ahead, tiles * (job.depth / steps_per_prefetch));
  for (Index panel = 0; panel < job.panels;) {
    const Index panels = next_panels(job.panels - panel);
    with_constant<tile_panels>(panels,
                               [&]<int Panels>() { row_tiles<T, Panels>(job, panel, prefetcher); });
    panel += panels;
  }
}

}  // namespace

constinit const TileRoutines<float> float_tiles{tile_panels, pack, weigh, add_column_products,
                                                row_products};
constinit const TileRoutines<double> double_tiles{tile_panels, pack, weigh, add_column_products,
                                                  row_products};

}  // namespace hasten::cpu::HASTEN_ISA
