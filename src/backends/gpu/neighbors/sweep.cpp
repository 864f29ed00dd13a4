#include "backends/gpu/neighbors/sweep.hpp"

#include <numeric>

#include "hasten/errors.hpp"
#include "kernels/neighbors/frame.hpp"

namespace hasten::gpu {

SweepPlan::SweepPlan(Queue& queue, const PointSet& set, const Table* asked)
    : measure(measure_of(set.metric)), queries((asked != nullptr ? *asked : set.X).dense()) {
  const bool is_given = measure.form == Form::given;
  points = is_given ? DenseView{nullptr, queries.dtype, set.X.rows()} : set.X.dense();
  const auto is_clean = [&](const DenseView& X) {
    return X.bytes() == 0 || statistics_kernels(queue)->all_finite(X, false);
  };
  if (!is_clean(queries) || (asked != nullptr && !is_clean(points))) throw NonFiniteInput();
  if (is_given) return;
  const Index least_pairs = Index{1} << (queue.stream().capabilities().is_gpu ? 32 : 18);
  is_spatial = points.columns <= 64 && queries.rows > 4 * panel_rows &&
               queries.rows >= least_pairs / std::max<Index>(points.rows, 1);
  bound = Bound::euclidean;
  if (measure.form == Form::cosine) return;
  if (measure.p <= 16 && measure.p == std::floor(measure.p))
    whole_power = static_cast<int>(measure.p);
  bound = measure.p <= 1 ? Bound::manhattan : measure.p <= 2 ? Bound::euclidean : Bound::chebyshev;

  std::vector<Index> rows(std::min<Index>(points.rows, 31));
  for (Index k = 0; k < std::ssize(rows); ++k) rows[k] = k * points.rows / std::ssize(rows);
  const Workspace sample(queue, std::ssize(rows), points.columns, points.dtype);
  queue.gather_rows(points, rows, sample.view());
  const Buffer<char> bytes(sample.view().bytes());
  queue.download(sample.view().data, bytes.data(), bytes.size());
  const DenseView on_host{bytes.data(), points.dtype, std::ssize(rows), points.columns,
                          points.columns};
  Frame frame = frame_of(Matrix(on_host.transposed()));
  origin = std::move(frame.origin);
  scale = frame.scale;
}

double SweepPlan::widened(double limit) const {
  const bool is_inexact = measure.form == Form::powers && limit > 0 && std::isfinite(limit);
  return is_inexact ? limit * (1 + (8 + 2 * std::abs(std::log(limit))) * 0x1p-52) : limit;
}

Index SweepPlan::scattering_step() const {
  auto step = static_cast<Index>(0.618 * static_cast<double>(points.rows));
  while (std::gcd(step, points.rows) != 1) ++step;
  return step;
}

}  // namespace hasten::gpu
