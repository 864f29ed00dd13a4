#include "backends/cpu/kmeans/seeding.hpp"

#include <bit>
#include <numeric>

#include "backends/cpu/row_products.hpp"
#include "core/constants.hpp"
#include "core/linalg.hpp"

namespace hasten::cpu {

HostSeeding::HostSeeding(const Machine& machine, const Table& X, Doubles weights)
    : machine_(machine),
      weights_(weights),
      chunks_(chunks_by_cost(X.rows(), values_per_row(X) / 2 + 8, 256)),
      closest_(round_up(X.rows(), 64), 0),
      chunk_potentials_(chunks_.count()) {
  std::fill_n(closest_.data(), X.rows(), infinity);
}

void HostSeeding::sum_chunk(Index chunk) {
  const Range rows = chunks_[chunk];
  chunk_potentials_[chunk] =
      weights_.empty()
          ? machine_.rows().norm(&closest_[rows.first], Norm::l1, rows.count)
          : machine_.rows().dot(&closest_[rows.first], &weights_[rows.first], rows.count);
}

double HostSeeding::potential() const {
  return std::accumulate(chunk_potentials_.begin(), chunk_potentials_.end(), 0.0);
}

Index HostSeeding::find(double target) {
  double running = 0;
  Index chunk = 0;
  while (chunk + 1 < chunks_.count() && running + chunk_potentials_[chunk] < target)
    running += chunk_potentials_[chunk++];
  Index row = chunks_[chunk].first;
  for (; row + 1 < chunks_.total; ++row) {
    running += closest_[row] * value_or(weights_, row, 1);
    if (running >= target) break;
  }
  return row;
}

namespace {

/// Scores the candidates on the grid, with a row in each lane, and marks the rows that each could
/// bring nearer. Only those rows are then read in full.
class DenseSeeding final : public HostSeeding {
 public:
  DenseSeeding(const Machine& machine, const DenseView& X, Doubles weights, const Grid& grid,
               const GridBuffer& rows)
      : HostSeeding(machine, X, weights),
        X_(X),
        grid_(grid),
        to_grid_(grid.scale() * grid.scale() / 2),
        rounding_(static_cast<float>(0.5 * std::sqrt(static_cast<double>(X.columns)) + 0.2)),
        padded_(round_up(X.rows, 64)),
        pairs_(padded_ * grid.stride() / 2),
        half_norms_(padded_, 0),
        errors_(padded_, 0),
        rough_weights_(weights.empty() ? 0 : padded_, 0),
        scratch_(machine.context) {
    const Index length = grid.stride() / 2;
    std::fill(pairs_.data() + X.rows / 64 * 64 * length, pairs_.data() + pairs_.size(), 0);
    parallel_for(
        machine.context, output_chunks(X.rows, 4 * length, length + 4, 64), [&](Range part, int) {
          const GridRows from = rows.from(part.first);
          to_panels(from, part.count, machine.lanes<std::int32_t>(), &pairs_[part.first * length]);
          std::copy_n(from.half_norms, part.count, &half_norms_[part.first]);
          std::copy_n(from.errors, part.count, &errors_[part.first]);
        });
    std::ranges::copy(weights, rough_weights_.data());
    // What is beyond float32's range would vanish from the scores, unseen.
    weights_fit_ = std::ranges::none_of(weights, [](double w) { return w != 0 && w < 1e-25; });
  }

  double accept(Doubles seed, Index candidate) override {
    parallel_for(machine_.context, chunks_.count(), [&](Index chunk, int worker) {
      for_marked_rows(chunks_[chunk], worker, seed, candidate, [&](Index row, double square) {
        closest_[row] = std::min(closest_[row], square);
      });
      sum_chunk(chunk);
    });
    return potential();
  }

  std::vector<Estimate> estimate(const Matrix& candidates) override {
    const GridPoints points(machine_, grid_, candidates);
    marks_.reserve(candidates.rows() * padded_ / 64);
    Matrix total(2, candidates.rows());
    ordered_reduce(
        machine_.context, chunks_,
        [&](Range rows, int worker) { return score(points, rows, scratch_[worker]); },
        [&](const Matrix& partial) { add_scaled(total.values(), partial.values()); });
    marks_hold_ = std::isfinite(points.rounding());
    std::vector<Estimate> estimates;
    for (Index c = 0; c < candidates.rows(); ++c) {
      // A candidate that was pulled into the ball may gain far less than it seems to.
      const double doubt = points.rows().errors[c] > rounding_ ? 1 : 1e-4;
      const Estimate estimate{potential() - total(0, c) / to_grid_,
                              (total(1, c) + doubt * total(0, c)) / to_grid_};
      const bool usable =
          marks_hold_ && weights_fit_ && std::isfinite(estimate.value + estimate.margin);
      estimates.push_back(usable ? estimate : Estimate{0, infinity});
    }
    return estimates;
  }

  double exact(Doubles seed, Index candidate) override {
    // Summing the new potentials, not the gains, keeps the digits when one far row is most of the
    // old.
    return ordered_sum(machine_.context, chunks_, [&](Range rows, int worker) {
      std::vector<double> squares(&closest_[rows.first], &closest_[rows.first] + rows.count);
      for_marked_rows(rows, worker, seed, candidate, [&](Index row, double square) {
        squares[row - rows.first] = std::min(closest_[row], square);
      });
      return weights_.empty() ? sum(squares)
                              : dot(squares, slice(weights_, rows.first, rows.count));
    });
  }

 private:
  struct Scratch {
    Buffer<std::int32_t> list;
    Buffer<std::int32_t> half_squares;
  };

  Matrix score(const GridPoints& points, Range rows, Scratch& own) const {
    constexpr Index batch = 256;
    const GridRoutines& routines = machine_.routines.grid;
    const Index count = points.size();
    std::int32_t* list = own.list.reserve(count);
    std::iota(list, list + count, 0);
    std::int32_t* half_squares = own.half_squares.reserve(round_up(count, 8) * batch);
    Matrix sums(2, count);
    for (Index first = rows.first; first < rows.end(); first += batch) {
      const Index step = round_up(std::min(batch, rows.end() - first), 64);
      routines.half_squares(points.rows(), list, count,
                            {&pairs_[first * grid_.stride() / 2], &half_norms_[first], step},
                            half_squares);
      routines.score_seeds({half_squares, step, count, &closest_[first], to_grid_, &errors_[first],
                            rounding_, weights_.empty() ? nullptr : &rough_weights_[first],
                            &sums(0, 0), &sums(1, 0), &marks_[first / 64], padded_ / 64});
    }
    return sums;
  }

  template <class Consume>
  void for_marked_rows(Range rows, int worker, Doubles seed, Index candidate,
                       const Consume& consume) {
    std::int32_t* list = scratch_[worker].list.reserve(rows.count);
    Index count = 0;
    if (candidate < 0 || !marks_hold_) {
      count = rows.count;
      std::iota(list, list + count, 0);
    } else {
      for (std::int32_t first = 0; first < rows.count; first += 64) {
        std::uint64_t bits = marks_[(candidate * padded_ + rows.first + first) / 64];
        for (; bits != 0; bits &= bits - 1) list[count++] = first + std::countr_zero(bits);
      }
    }
    const auto squared_distance = machine_.rows(X_.dtype).squared_distance;
    const auto row_of = [&](Index k) { return rows.first + list[k]; };
    visit_rows(X_, count, row_of, [&](Index k) {
      if (k + 8 < count) __builtin_prefetch(&closest_[row_of(k + 8)]);
      consume(row_of(k), squared_distance(X_.address(row_of(k), 0), seed.data(), X_.columns));
    });
  }

  DenseView X_;
  const Grid& grid_;
  double to_grid_;  ///< From a squared distance to half of one in grid steps.
  float rounding_;  ///< The most that rounding moves a candidate.
  Index padded_;
  Buffer<std::int32_t> pairs_;
  Buffer<std::int32_t> half_norms_;
  Buffer<float> errors_;
  Buffer<float> rough_weights_;
  Buffer<std::uint64_t> marks_;
  bool weights_fit_ = false;
  bool marks_hold_ = false;
  PerWorker<Scratch> scratch_;
};

/// Keeps each row's distance to every candidate, so that a round takes one pass over the data.
class SparseSeeding final : public HostSeeding {
 public:
  SparseSeeding(const Machine& machine, const CsrView& X, Doubles weights)
      : HostSeeding(machine, X, weights), X_(X) {}

  double accept(Doubles seed, Index candidate) override {
    if (candidate < 0) measure(as_row(seed));
    std::copy_n(squares_.data() + std::max<Index>(candidate, 0) * X_.rows, X_.rows,
                closest_.data());
    for (Index chunk = 0; chunk < chunks_.count(); ++chunk) sum_chunk(chunk);
    return potential();
  }

  std::vector<Estimate> estimate(const Matrix& candidates) override {
    measure(candidates.view());
    std::vector<Estimate> estimates;
    estimates.reserve(candidates.rows());
    for (Index c = 0; c < candidates.rows(); ++c) estimates.push_back({exact({}, c)});
    return estimates;
  }

  double exact(Doubles /*seed*/, Index candidate) override {
    const Doubles squares = squares_.span().subspan(candidate * X_.rows, X_.rows);
    return weights_.empty() ? sum(squares) : dot(squares, weights_);
  }

 private:
  void measure(const DenseView& points) {
    double* squares = squares_.reserve(points.rows * X_.rows);
    squared_distances(machine_, X_, points, [&](const ProductRows<double>& part, int) {
      for (Index c = 0; c < points.rows; ++c) {
        for (Index i = 0; i < part.rows.count; ++i) {
          squares[c * X_.rows + part.rows.first + i] =
              std::min(part.row(i)[c], closest_[part.rows.first + i]);
        }
      }
    });
  }

  CsrView X_;
  Buffer<double> squares_;
};

}  // namespace

std::unique_ptr<Seeding> dense_seeding(const Machine& machine, const DenseView& X, Doubles weights,
                                       const Grid& grid, const GridBuffer& rows) {
  return std::make_unique<DenseSeeding>(machine, X, weights, grid, rows);
}

std::unique_ptr<Seeding> sparse_seeding(const Machine& machine, const CsrView& X, Doubles weights) {
  return std::make_unique<SparseSeeding>(machine, X, weights);
}

}  // namespace hasten::cpu
