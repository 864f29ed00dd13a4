// A short column is copied, and partitioned. For a tall one, a sample brackets each quantile, as in
// Floyd and Rivest (1975), and one pass keeps only the values within the brackets.
#include <cmath>

#include "backends/cpu/order/routines.hpp"
#include "backends/cpu/order/select.hpp"
#include "backends/cpu/rows.hpp"
#include "core/constants.hpp"
#include "kernels/elementary.hpp"
#include "kernels/order.hpp"

namespace hasten::cpu {
namespace {

constexpr Index least_tall_rows = Index{1} << 15;
constexpr Index most_brackets = 6;
constexpr Index band_columns = 16;

/// Among the values, and so many zeros.
void select_among(std::span<double> values, Index zeros, Doubles shares, Index column,
                  Selection& out) {
  values = drop_missing(values);
  const Index count = out.counts[column] = std::ssize(values) + zeros;
  if (values.empty()) return;
  const Index negatives =
      zeros > 0 ? std::ranges::count_if(values, [](double x) { return x < 0; }) : 0;
  std::vector<Index> places;
  for (const double share : shares) {
    const QuantilePlace place = place_of(share, count);
    for (const Index own : {place.low, place.high})
      places.push_back(own < negatives ? own : own < negatives + zeros ? -1 : own - zeros);
  }
  std::vector<Index> stored = places;
  std::erase(stored, -1);
  select_places(values, stored);
  for (Index k = 0; k < std::ssize(places); ++k)
    out.values(column, k) = places[k] < 0 ? 0 : values[places[k]];
}

/// Values equal to an end are only counted, since a column may hold little else.
struct Bracket {
  double low = -infinity;
  double high = infinity;
  Index present = 0;
  Index below = 0;
  Index at_low = 0;
  Index at_high = 0;
  std::vector<double> inside{};

  void add(const Sifted& sifted, const double* within) {
    present += sifted.present;
    below += sifted.below;
    for (const double value : std::span(within, sifted.within)) {
      if (value == low)
        ++at_low;
      else if (value == high)
        ++at_high;
      else
        inside.push_back(value);
    }
  }

  void merge(const Bracket& other) {
    present += other.present;
    below += other.below;
    at_low += other.at_low;
    at_high += other.at_high;
    inside.insert(inside.end(), other.inside.begin(), other.inside.end());
  }

  /// Returns false if the sample misled.
  bool select(double share, double* pair) {
    const QuantilePlace place = place_of(share, present);
    const Index size = std::ssize(inside);
    const Index places[] = {place.low - below - at_low, place.high - below - at_low};
    if (places[0] < -at_low || places[1] >= size + at_high) return false;
    std::vector<Index> stored(places, places + 2);
    std::erase_if(stored, [&](Index own) { return own < 0 || own >= size; });
    select_places(inside, stored);
    for (const Index own : places) *pair++ = own < 0 ? low : own < size ? inside[own] : high;
    return true;
  }
};

class CpuOrder final : public OrderKernels {
 public:
  explicit CpuOrder(const Machine& machine) : machine_(machine) {}

  Selection select(const DenseView& X, Doubles shares) override {
    Selection out(X.columns, std::ssize(shares));
    PerWorker<Buffer<double>> copies(machine_.context);
    if (X.rows >= least_tall_rows && !shares.empty() && std::ssize(shares) <= most_brackets) {
      const Chunks bands{X.columns, band_columns};
      for (Index b = 0; b < bands.count(); ++b)
        select_by_brackets(X, bands[b], shares, copies, out);
      return out;
    }
    const Index together = std::clamp<Index>((Index{1} << 18) / (X.rows + 1), 1, 8);
    parallel_for(
        machine_.context, chunks_by_cost(X.columns, 16 * X.rows + 256, together),
        [&](Range run, int worker) { select_in_copy(X, run, shares, copies[worker], out); });
    return out;
  }

  Selection select_in_rows(const CsrView& X, Doubles shares) override {
    Selection out(X.rows, std::ssize(shares));
    const Chunks chunks = chunks_by_cost(X.rows, 16 * values_per_row(X) + 256);
    parallel_for(machine_.context, chunks, [&](Range run, int) {
      std::vector<double> values;
      for (Index row = run.first; row < run.end(); ++row) {
        values.clear();
        for_each_entry(X, row, [&](Index, double value) { values.push_back(value); });
        select_among(values, X.columns - std::ssize(values), shares, row, out);
      }
    });
    return out;
  }

 private:
  static void select_in_copy(const DenseView& X, Range columns, Doubles shares,
                             Buffer<double>& room, Selection& out) {
    double* copy = room.reserve(columns.count * X.rows);
    copy_on_host(X.slice_columns(columns.first, columns.count),
                 column_major(copy, X.rows, columns.count));
    for (Index j = 0; j < columns.count; ++j)
      select_among(std::span(copy + j * X.rows, X.rows), 0, shares, columns.first + j, out);
  }

  /// For each column and share, four standard deviations to either side.
  [[nodiscard]] std::vector<Bracket> brackets_of(const DenseView& X, Doubles shares) const {
    const Index size = std::min<Index>(X.rows / 16, 1 << 14);
    const Index step = X.rows / size;
    const Buffer<double> sample(size * X.columns);
    parallel_for(machine_.context, Chunks{size, 1024}, [&](Range run, int) {
      for (Index i = run.first; i < run.end(); ++i) {
        copy_on_host(X.slice_rows(i * step + static_cast<Index>(keyed_word(0, i) % step), 1),
                     column_major(sample.data(), size, X.columns).slice_rows(i, 1));
      }
    });
    std::vector<Bracket> brackets(X.columns * shares.size());
    parallel_for(machine_.context, X.columns, [&](Index j, int) {
      const std::span values = drop_missing(sample.span().subspan(j * size, size));
      const Index count = std::ssize(values);
      const Index margin = 2 + 2 * static_cast<Index>(std::sqrt(count));
      for (Index k = 0; k < std::ssize(shares) && count > 0; ++k) {
        const Index middle = place_of(shares[k], count).low;
        Index ends[] = {std::max<Index>(middle - margin, 0), std::min(middle + margin, count - 1)};
        select_places(values, ends);
        Bracket& bracket = brackets[j * shares.size() + k];
        if (ends[0] > 0) bracket.low = values[ends[0]];
        if (ends[1] < count - 1) bracket.high = values[ends[1]];
      }
    });
    return brackets;
  }

  void sift(const DenseView& X, std::vector<Bracket>& brackets) const {
    constexpr Index tile_rows = 256;
    constexpr Index step = tile_rows + 8;
    double tile[band_columns * step];
    double within[tile_rows];
    const Index each = std::ssize(brackets) / X.columns;
    for (Index first = 0; first < X.rows; first += tile_rows) {
      const Index rows = std::min(tile_rows, X.rows - first);
      if (rows < tile_rows) std::ranges::fill(tile, std::nan(""));
      copy_on_host(X.slice_rows(first, rows),
                   column_major(tile, step, X.columns).slice_rows(0, rows));
      for (Index k = 0; Bracket& bracket : brackets) {
        const double* column = tile + k++ / each * step;
        bracket.add(
            machine_.routines.order.sift(column, tile_rows, bracket.low, bracket.high, within),
            within);
      }
    }
  }

  void select_by_brackets(const DenseView& X, Range columns, Doubles shares,
                          PerWorker<Buffer<double>>& copies, Selection& out) const {
    const DenseView band = X.slice_columns(columns.first, columns.count);
    const std::vector<Bracket> empty = brackets_of(band, shares);
    std::vector<Bracket> brackets = empty;
    ordered_reduce(
        machine_.context, Chunks{X.rows, 1 << 14},
        [&](Range rows, int) {
          std::vector<Bracket> own = empty;
          sift(band.slice_rows(rows.first, rows.count), own);
          return own;
        },
        [&](const std::vector<Bracket>& own) {
          for (std::size_t k = 0; k < own.size(); ++k) brackets[k].merge(own[k]);
        });
    parallel_for(machine_.context, columns.count, [&](Index j, int worker) {
      const Index column = columns.first + j;
      Bracket* own = &brackets[j * shares.size()];
      out.counts[column] = own->present;
      for (Index k = 0; k < std::ssize(shares) && own->present > 0; ++k) {
        if (!own[k].select(shares[k], &out.values(column, 2 * k)))
          return select_in_copy(X, {column, 1}, shares, copies[worker], out);
      }
    });
  }

  Machine machine_;
};

}  // namespace

std::shared_ptr<OrderKernels> order_kernels(const Machine& machine) {
  return std::make_shared<CpuOrder>(machine);
}

}  // namespace hasten::cpu
