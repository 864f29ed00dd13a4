// The products of column_products.hpp, for a sparse X.
#include "backends/cpu/column_products.hpp"
#include "backends/cpu/strips.hpp"
#include "backends/cpu/thin_products.hpp"

namespace hasten::cpu {
namespace {

/// Yᵀ X for many columns of Y. A task takes a band of them, whose sums then fit a cache. How the
/// columns are banded changes no bit, so only the strips of rows are fixed by the shape.
Matrix banded_cross(const Machine& machine, const DenseView& Y, const CsrView& X) {
  const Context& context = machine.context;
  constexpr Index widest = 16;
  constexpr Index group = 64;
  const Index least_bands = ceil_div(Y.columns, widest);
  const auto wanted = static_cast<std::uint64_t>(
      std::max<Index>(std::min(X.stored() / (32 * X.columns + 4096), 16 / least_bands), 1));
  const Chunks strips{X.rows, X.rows / static_cast<Index>(std::bit_floor(wanted)) + 1};
  const bool is_short_of_tasks = least_bands * strips.count() < thread_count(context);
  const Chunks bands{Y.columns, is_short_of_tasks ? widest / 2 : widest};
  Matrix result(Y.columns, X.columns);
  ordered_reduce(
      context, {bands.count() * strips.count(), 1},
      [&](Range task, int) {
        const Range band = bands[task.first / strips.count()];
        const Range strip = strips[task.first % strips.count()];
        const Index width = round_up(band.count, sparse_lanes);
        Buffer<double> sums(X.columns * width, 0);
        double factors[group * widest] = {};
        for (Index first = strip.first; first < strip.end(); first += group) {
          if (first / group % 64 == 0) checkpoint(context);
          const Index count = std::min(group, strip.end() - first);
          copy_on_host(Y.slice_rows(first, count).slice_columns(band.first, band.count),
                       {factors, DType::float64, count, band.count, width});
          machine.routines.sparse.add_transposed(X.slice_rows(first, count), factors, width,
                                                 sums.data());
        }
        return std::pair(band, std::move(sums));
      },
      [&](const std::pair<Range, Buffer<double>>& partial) {
        const auto& [band, sums] = partial;
        const Index width = round_up(band.count, sparse_lanes);
        for (Index first = 0; first < X.columns; first += group) {
          const Index end = std::min(first + group, X.columns);
          for (Index k = 0; k < band.count; ++k) {
            double* row = &result(band.first + k, 0);
            for (Index j = first; j < end; ++j) row[j] += sums[j * width + k];
          }
        }
      });
  return result;
}

}  // namespace

Gram sparse_gram(const Machine& machine, const CsrView& X, const Beside& beside) {
  const Index extra = beside.columns.columns;
  const Index size = X.columns + extra;
  const Index values = values_per_row(X) + extra;
  const auto add = [&](Range rows, double* out, int) {
    const Matrix more(beside.columns.slice_rows(rows.first, rows.count));
    std::vector<std::pair<Index, double>> entries;
    for (Index i = 0; i < rows.count; ++i) {
      entries.clear();
      for_each_entry(X, rows.first + i, [&](Index j, double x) { entries.emplace_back(j, x); });
      for (Index k = 0; k < extra; ++k) entries.emplace_back(X.columns + k, more(i, k));
      const double weight = value_or(beside.weights, rows.first + i, 1);
      for (std::size_t a = 0; a < entries.size(); ++a) {
        const double value = weight * entries[a].second;
        double* row = out + entries[a].first * size;
        for (std::size_t b = 0; b <= a; ++b) row[entries[b].first] += value * entries[b].second;
        out[size * size + entries[a].first] += value;
      }
    }
  };
  const Index cost = values * values;
  const auto total = sum_over_strips(machine.context, X.rows, cost, size * (size + 1),
                                     chunks_by_cost(X.rows, cost).step, add);
  // Where indices are out of order, a pair may have landed in either triangle.
  Gram result{Matrix(row_major(total.data(), size, size)),
              {&total[size * size], total.data() + total.size()}};
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) result.products(i, j) += total[j * size + i];
  }
  mirror_lower(result.products);
  return result;
}

Matrix sparse_cross(const Machine& machine, const DenseView& Y, const CsrView& X, Doubles shift) {
  if (shift.empty() && Y.columns > 8) return banded_cross(machine, Y, X);
  auto [result, sums] = thin_cross(machine, Y, X, {});
  for (Index j = 0; j < Y.columns; ++j) add_scaled(result.row(j), shift, -sums[j]);
  return std::move(result);
}

}  // namespace hasten::cpu
