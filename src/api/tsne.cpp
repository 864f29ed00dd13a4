#include "algorithms/manifold/tsne.hpp"

#include "api/checks.hpp"
#include "api/session.hpp"
#include "collective/collective.hpp"
#include "core/access.hpp"

namespace hasten {
namespace {

void require_problem(const Context& context, Index rows, double perplexity) {
  require(is_alone(context), "t-SNE cannot be spread over ranks");
  require(rows > 0 && rows < Index{1} << 30, "there must be from one to 2^30 - 1 rows");
  require(perplexity > 0, "the perplexity must be positive");
}

}  // namespace

Affinities::Affinities(const Context& context, Index rows, std::span<const Index> neighbors,
                       Doubles distances, double perplexity) {
  require_problem(context, rows, perplexity);
  require(!neighbors.empty() && std::ssize(neighbors) % rows == 0,
          "all rows must have as many neighbours, and at least one");
  require_size(distances, std::ssize(neighbors), "the distances");
  lists_ = std::make_shared<Lists>(
      algorithms::affinities_of_neighbors(context, rows, neighbors, distances, perplexity));
}

Affinities::Affinities(const Context& context, const PointSet& points, double perplexity) {
  const Table& X = points.X;
  require_problem(context, X.rows(), perplexity);
  require(points.metric.p > 0, "the power of the metric must be positive");
  const bool is_given = points.metric.kind == DistanceKind::precomputed;
  require(!is_given || (!X.is_sparse() && X.rows() == X.columns() && X.dense().device.is_host()),
          "precomputed distances must be square, dense and in host memory");
  Session session(context);
  lists_ = std::make_shared<Lists>(algorithms::affinities_of_pairs(
      session.backend(), {is_given ? X : session.input(X), points.metric}, perplexity));
}

double Affinities::mean_sigma() const { return lists_->mean_sigma; }

Descended descend(const Context& context, const Affinities& affinities, const DenseView& start,
                  const DescentSchedule& schedule) {
  const Affinities::Lists& lists = detail::Access::lists(affinities);
  require_parameter(start, lists.rows, start.columns, "the start");
  require(start.columns > 0 && start.columns < 1 << 20,
          "there must be from one to 2^20 - 1 dimensions");
  require(lists.is_dense() || start.columns <= 3,
          "affinities over neighbours allow at most three dimensions");
  require(all_finite(Matrix(start).values()), "the start contains NaN or infinity");
  require(schedule.first >= 0 && schedule.end >= 0, "iterations count from zero");
  require(schedule.check_every > 0, "checks must be one iteration apart or more");
  require(schedule.angle >= 0 && schedule.angle <= 1, "the angle must be from zero to one");
  require(schedule.exaggeration > 0 && schedule.learning_rate > 0 && schedule.momentum >= 0,
          "the exaggeration and the rate must be positive, and the momentum not negative");
  Session session(context);
  return algorithms::descend(session.backend(), lists, start, schedule);
}

Descended fit_tsne(const Context& context, const PointSet& points, const DenseView& start,
                   const TsneParameters& parameters) {
  constexpr Index early_iterations = 250;
  const Index rows = points.X.rows();
  const auto size = static_cast<double>(rows);
  require_problem(context, rows, parameters.perplexity);
  require(parameters.perplexity < size, "the perplexity must be below the number of rows");
  require(parameters.iterations >= early_iterations, "there must be 250 iterations or more");
  const Index count = std::min(rows - 1, static_cast<Index>(3 * parameters.perplexity + 1));
  const Neighbors near = nearest_neighbors(context, points, std::nullopt, count);
  const Affinities affinities(context, rows, near.rows, near.distances, parameters.perplexity);
  DescentSchedule late{.end = parameters.iterations,
                       .learning_rate = parameters.learning_rate,
                       .angle = parameters.angle};
  if (late.learning_rate == 0)
    late.learning_rate = std::max(size / parameters.early_exaggeration / 4, 50.0);
  DescentSchedule early = late;
  early.end = early.patience = early_iterations;
  early.exaggeration = parameters.early_exaggeration;
  early.momentum = 0.5;
  Descended spread = descend(context, affinities, start, early);
  late.first = spread.last.iteration + 1;
  if (late.first == late.end) return spread;
  return descend(context, affinities, spread.places.view(), late);
}

}  // namespace hasten
