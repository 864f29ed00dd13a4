#include "algorithms/distances/pairwise.hpp"

#include <cmath>

#include "algorithms/blocks.hpp"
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
  const double largest = std::max(largest_value(backend, X, metric.kind),
                                  Y ? largest_value(backend, *Y, metric.kind) : 0);
  const double power = metric.kind == Dissimilarity::minkowski ? std::max(metric.p, 2.0) : 2;
  const double largest_sum = columns * std::pow(4 * largest, power);
  if (!(largest_sum < 1e300)) throw NonFiniteInput();
  if (out.rows == 0 || out.columns == 0) return;

  const bool is_narrow = X.dtype() == DType::float32 && Y.value_or(X).dtype() == DType::float32;
  const bool narrow_serves = metric.kind >= Dissimilarity::dice
                                 ? columns < 0x1p24
                                 : metric.kind == Dissimilarity::cosine && is_narrow &&
                                       out.dtype == DType::float32 && largest_sum < 1e37;
  const auto [first, second] = terms_of(metric);
  const double least_norm = X.is_sparse() ? 0 : 10 * (is_narrow ? 0x1p-23 : 0x1p-52);
  PairwiseJob job{X,
                  Y.value_or(X),
                  {metric.kind, first, second, metric.p, columns, least_norm},
                  narrow_serves ? DType::float32 : DType::float64,
                  !Y,
                  !Y && metric.kind != Dissimilarity::nan_euclidean};
  std::optional<Workspace> rooms[2];
  if (metric.kind == Dissimilarity::correlation) {
    job.X = centred_rows(backend, X.dense(), rooms[0]);
    job.Y = Y ? centred_rows(backend, Y->dense(), rooms[1]) : job.X;
  }
  backend.distances->pairwise(job, out);
  backend.memory->finish();
}

}  // namespace hasten::algorithms
