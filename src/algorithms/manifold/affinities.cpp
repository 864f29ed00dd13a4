#include <limits>
#include <numeric>

#include "algorithms/manifold/tsne.hpp"
#include "algorithms/neighbors/reduced.hpp"
#include "core/constants.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/sparse.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

/// Finds the precision of a Gaussian that gives a row the perplexity, by scikit-learn's bisection
/// and from float32 squares as there. Writes the probabilities; that of `self` is zero.
double calibrate(std::span<const float> squares, Index self, double perplexity,
                 std::span<double> shares) {
  constexpr double nearly_subnormal = 1e-290;
  if (!std::ranges::all_of(squares, [](float square) { return square < infinity; }))
    throw NonFiniteInput();
  const double wanted = std::log(double{static_cast<float>(perplexity)});
  double precision = 1;
  double low = 0;
  double high = infinity;
  double sum = 0;
  for (int step = 0; step < 100; ++step) {
    double moment = 0;
    sum = 0;
    for (Index k = 0; k < std::ssize(squares); ++k) {
      const double exponent = -squares[k] * precision;
      // The library is slow to report an underflow.
      shares[k] = k == self || exponent < -746 ? 0 : std::exp(exponent);
      sum += shares[k];
      moment += squares[k] * shares[k];
    }
    if (sum == 0) sum = 1e-8F;
    double mean = moment / sum;
    if (sum < nearly_subnormal) {  // The products have then lost digits, but the ratios have not.
      mean = 0;
      for (Index k = 0; k < std::ssize(squares); ++k) mean += squares[k] * (shares[k] / sum);
    }
    const double excess = std::log(sum) + precision * mean - wanted;
    if (std::abs(excess) <= 1e-5F) break;
    (excess > 0 ? low : high) = precision;
    precision = high == infinity ? 2 * precision : (low + high) / 2;
  }
  for (double& share : shares) share /= sum;
  return precision;
}

/// What each row's bisection gave.
struct Calibrations {
  explicit Calibrations(Index rows) : precisions(rows), sums(rows) {}

  /// Turns the squares into the row's probabilities.
  void add(Index row, std::span<float> squares, Index self, double perplexity,
           std::span<double> scratch) {
    precisions[row] = calibrate(squares, self, perplexity, scratch);
    sums[row] = std::accumulate(scratch.begin(), scratch.end(), 0.0);
    std::ranges::copy(scratch, squares.begin());
  }
  [[nodiscard]] double mean_sigma() const {
    return std::sqrt(static_cast<double>(precisions.size()) /
                     std::accumulate(precisions.begin(), precisions.end(), 0.0));
  }
  /// What makes the sums of a probability and its mirror image add up to one.
  [[nodiscard]] double scale() const {
    return 1 / std::max(2 * std::accumulate(sums.begin(), sums.end(), 0.0), 0x1p-52);
  }

  std::vector<double> precisions;
  std::vector<double> sums;
};

/// Calls visit(column, sum) along a row of two float32 matrices whose indices rise.
template <class Visit>
void for_each_sum(const CsrView& a, const CsrView& b, Index row, const Visit& visit) {
  constexpr std::int32_t beyond = std::numeric_limits<std::int32_t>::max();
  for (Index i = a.offsets[row], j = b.offsets[row];;) {
    const std::int32_t in_a = i < a.offsets[row + 1] ? a.indices[i] : beyond;
    const std::int32_t in_b = j < b.offsets[row + 1] ? b.indices[j] : beyond;
    if (in_a == beyond && in_b == beyond) return;
    double sum = 0;
    if (in_a <= in_b) sum += static_cast<const float*>(a.values)[i++];
    if (in_b <= in_a) sum += static_cast<const float*>(b.values)[j++];
    visit(std::min(in_a, in_b), sum);
  }
}

Affinities::Lists symmetrized(const Context& context, const CsrView& shares, double scale) {
  // These pull on nothing, and their products would be subnormal and slow.
  constexpr double negligible = 1e-20;
  const Transposed mirrored(context, shares);
  const Chunks runs = chunks_by_cost(shares.rows, 16 * values_per_row(shares));
  Affinities::Lists lists{shares.rows, Buffer<Index>(shares.rows + 1, 0)};
  parallel_for(context, runs, [&](Range run, int) {
    for (Index row = run.first; row < run.end(); ++row) {
      Index count = 0;
      for_each_sum(shares, mirrored.view(), row, [&](std::int32_t, double) { ++count; });
      lists.offsets[row + 1] = round_up(count, Affinities::Lists::multiple);
    }
  });
  const std::span offsets = lists.offsets.span();
  std::inclusive_scan(offsets.begin(), offsets.end(), offsets.begin());
  lists.neighbors = Buffer<std::int32_t>(offsets.back());
  lists.values = Buffer<float>(offsets.back());
  parallel_for(context, runs, [&](Range run, int) {
    for (Index row = run.first; row < run.end(); ++row) {
      Index e = offsets[row];
      const auto append = [&](std::int32_t column, double sum) {
        lists.neighbors[e] = column;
        lists.values[e++] = sum * scale < negligible ? 0 : static_cast<float>(sum * scale);
      };
      for_each_sum(shares, mirrored.view(), row, append);
      while (e < offsets[row + 1]) append(static_cast<std::int32_t>(row), 0);
    }
  });
  return lists;
}

}  // namespace

Affinities::Lists affinities_of_neighbors(const Context& context, Index rows,
                                          std::span<const Index> neighbors, Doubles distances,
                                          double perplexity) {
  const Phase phase(context, "affinities");
  const Index count = std::ssize(neighbors) / rows;
  const Buffer<std::int32_t> indices(rows * count);
  const Buffer<float> shares(rows * count);
  std::vector<Index> offsets(rows + 1);
  Calibrations calibrations(rows);
  parallel_for(context, chunks_by_cost(rows, 256 * count), [&](Range run, int) {
    std::vector<std::uint64_t> entries(count);
    std::vector<double> scratch(count);
    for (Index row = run.first; row < run.end(); ++row) {
      const Index first = row * count;
      for (Index k = 0; k < count; ++k) {
        const Index neighbor = neighbors[first + k];
        if (neighbor < 0 || neighbor >= rows)
          throw InvalidInput("a neighbour's row is out of range");
        const auto square = static_cast<float>(distances[first + k] * distances[first + k]);
        entries[k] = static_cast<std::uint64_t>(neighbor) << 32 | bits_as<std::uint32_t>(square);
      }
      std::ranges::sort(entries);
      for (Index k = 0; k < count; ++k) {
        indices[first + k] = static_cast<std::int32_t>(entries[k] >> 32);
        shares[first + k] = bits_as<float>(static_cast<std::uint32_t>(entries[k]));
      }
      calibrations.add(row, shares.span().subspan(first, count), -1, perplexity, scratch);
      offsets[row + 1] = first + count;
    }
  });
  Affinities::Lists lists = symmetrized(
      context, {shares.data(), DType::float32, rows, rows, indices.data(), offsets.data()},
      calibrations.scale());
  lists.mean_sigma = calibrations.mean_sigma();
  return lists;
}

Affinities::Lists affinities_of_pairs(Backend& backend, const PointSet& points, double perplexity) {
  const Context& context = backend.context;
  const Phase phase(context, "affinities");
  const Measure measure = measure_of(points.metric);
  const Index rows = points.X.rows();
  Affinities::Lists lists{rows, Buffer<Index>(rows + 1), {}, Buffer<float>(rows * rows)};
  for (Index row = 0; row <= rows; ++row) lists.offsets[row] = row * rows;
  Calibrations calibrations(rows);
  const auto visit = [&](Index row, Index /*group*/, std::span<double> distances) {
    const std::span squares = lists.values.span().subspan(row * rows, rows);
    std::ranges::transform(distances, squares.begin(), [&](double value) {
      const double distance = restored(measure, value);
      return static_cast<float>(distance * distance);
    });
    calibrations.add(row, squares, row, perplexity, distances);
  };
  if (measure.form == Form::given) {
    parallel_for(context, chunks_by_cost(rows, 256 * rows), [&](Range run, int) {
      Matrix distances(points.X.dense().slice_rows(run.first, run.count));
      for (Index k = 0; k < run.count; ++k) visit(run.first + k, 0, distances.row(k));
    });
  } else {
    const Index everything[] = {0, rows};
    backend.manifolds->measure_groups(points, everything, visit);
  }
  const double scale = calibrations.scale();
  parallel_for(context, Chunks{rows, 32}, [&](Range band, int) {
    for (Index j = band.first + 1; j < rows; ++j) {
      for (Index i = band.first; i < std::min(j, band.end()); ++i) {
        float& above = lists.values[i * rows + j];
        float& below = lists.values[j * rows + i];
        above = below = static_cast<float>(std::max((double{above} + below) * scale, 0x1p-52));
      }
    }
  });
  lists.mean_sigma = calibrations.mean_sigma();
  return lists;
}

}  // namespace hasten::algorithms
