#include "algorithms/distances/pairwise.hpp"

#include <cmath>

#include "algorithms/blocks.hpp"
#include "core/linalg.hpp"
#include "core/phase.hpp"
#include "core/sparse.hpp"
#include "kernels/distances.hpp"

namespace hasten::algorithms {
namespace {

std::pair<Term, Term> terms_of(const PairMetric& metric) {
  switch (metric.kind) {
    case Dissimilarity::summed_squares:
      return {Term::squared_gap, Term::none};
    case Dissimilarity::manhattan:
      return {Term::gap, Term::none};
    case Dissimilarity::chebyshev:
      return {Term::largest_gap, Term::none};
    case Dissimilarity::minkowski:
      return {metric.p == 2 ? Term::squared_gap : Term::powered_gap, Term::none};
    case Dissimilarity::nan_euclidean:
      return {Term::present_squared_gap, Term::presence};
    case Dissimilarity::canberra:
      return {Term::relative_gap, Term::none};
    case Dissimilarity::bray_curtis:
      return {Term::gap, Term::joint_size};
    case Dissimilarity::hamming:
      return {Term::inequality, Term::none};
    default:
      return {Term::product, Term::none};
  }
}

/// Throws unless the values are fit for the metric.
double largest_value(Backend& backend, const Table& X, Dissimilarity kind) {
  double largest = 0;
  const DenseView values = X.is_sparse() ? stored_values(X.sparse()).transposed() : X.dense();
  if (values.rows == 0) return largest;
  for (const Moments& column : backend.statistics->moments(values, {})) {
    if (column.has_nan && kind != Dissimilarity::nan_euclidean) throw NonFiniteInput();
    largest = std::max({largest, column.maximum, -column.minimum});
  }
  return largest;
}

Table centred_rows(Backend& backend, const DenseView& X, std::optional<Workspace>& room) {
  std::vector<double> means;
  means.reserve(X.rows);
  for (const Moments& row : backend.statistics->moments(X.transposed(), {}))
    means.push_back(row.minimum == row.maximum ? row.minimum : row.mean());
  room.emplace(backend, X.rows, X.columns, DType::float64);
  backend.scaling->scale_columns(X.transposed(), {.subtract = means}, room->view().transposed());
  return room->view();
}

}  // namespace

void pairwise_distances(Backend& backend, const Table& X, const std::optional<Table>& Y,
                        const PairMetric& metric, const MutableDenseView& out) {
  const Phase phase(backend.context, "distances");
  const auto columns = static_cast<double>(X.columns());
  const auto [first, second] = terms_of(metric);
  if (first != Term::product) {
    const double largest = std::max(largest_value(backend, X, metric.kind),
                                    Y ? largest_value(backend, *Y, metric.kind) : 0);
    const double power = metric.kind == Dissimilarity::minkowski ? std::max(metric.p, 2.0) : 2;
    if (!(columns * std::pow(4 * largest, power) < 1e300)) throw NonFiniteInput();
  }
  if (out.rows == 0 || out.columns == 0) return;

  const bool is_narrow = X.dtype() == DType::float32 && Y.value_or(X).dtype() == DType::float32;
  const bool narrow_serves =
      metric.kind >= Dissimilarity::dice
          ? columns < 0x1p24
          : metric.kind == Dissimilarity::cosine && is_narrow && out.dtype == DType::float32;
  const double least_norm =
      X.is_sparse() || Y.value_or(X).is_sparse() ? 0 : 10 * (is_narrow ? 0x1p-23 : 0x1p-52);
  PairwiseJob job{X,
                  Y.value_or(X),
                  {metric.kind, first, second, metric.p, columns, least_norm},
                  narrow_serves ? DType::float32 : DType::float64,
                  !Y,
                  !Y && metric.kind != Dissimilarity::nan_euclidean,
                  narrow_serves ? 1e37 : 1e300};
  std::optional<Workspace> rooms[2];
  if (metric.kind == Dissimilarity::correlation) {
    job.X = centred_rows(backend, X.dense(), rooms[0]);
    job.Y = Y ? centred_rows(backend, Y->dense(), rooms[1]) : job.X;
  }
  const bool swaps = job.Y.is_sparse() && !job.X.is_sparse();
  if (swaps) std::swap(job.X, job.Y);
  backend.distances->pairwise(job, swaps ? out.transposed() : out);
  backend.memory->finish();
}

void squares_to_rows(const Context& context, const Table& X, const Matrix& Y,
                     std::span<const std::int32_t> rows, std::span<double> squares) {
  std::vector<double> whole(X.is_sparse() ? Y.rows() : 0);
  for (Index k = 0; k < std::ssize(whole); ++k) whole[k] = dot(Y.row(k), Y.row(k));
  parallel_for(context, chunks_by_cost(X.rows(), values_per_row(X) + 8), [&](Range run, int) {
    std::vector<double> gaps(X.is_sparse() ? 0 : X.columns());
    for (Index i = run.first; i < run.end(); ++i) {
      const Doubles y = Y.row(rows[i]);
      if (X.is_sparse()) {
        double square = whole[rows[i]];
        for_each_entry(X.sparse(), i, [&](Index j, double x) { square += x * (x - 2 * y[j]); });
        squares[i] = std::max(square, 0.0);
        continue;
      }
      with_type(X.dtype(), [&]<class T>(T) {
        const auto* x = static_cast<const T*>(X.dense().address(i, 0));
        const Index step = X.dense().column_stride;
        for (Index j = 0; j < std::ssize(y); ++j) gaps[j] = x[j * step] - y[j];
      });
      squares[i] = dot(gaps, gaps);
    }
  });
}

}  // namespace hasten::algorithms
