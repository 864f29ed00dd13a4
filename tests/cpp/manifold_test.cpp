#include "kernels/manifold.hpp"

#include <numeric>
#include <set>

#include "algorithms/manifold/tsne.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Small whole numbers, so that distances are exact and many are equal.
Matrix whole_rows(Shape shape) {
  Matrix values = random_matrix(shape, 1, 0, 0.3);
  for (double& value : values.values()) value = std::round(2 * value);
  return values;
}

using EdgeSet = std::set<std::tuple<Index, Index, double>>;

EdgeSet plain_bridges(const Matrix& values, const BridgeJob& job) {
  EdgeSet edges;
  for (Index from = 0; from < values.rows(); ++from) {
    std::vector<std::tuple<double, Index, double>> open;
    for (Index to = 0; to < values.rows() && job.limits[from] >= 0; ++to) {
      if (job.components[from] == job.components[to]) continue;
      const double square = squared_distance(values.row(from), values.row(to));
      const double weight = std::max({square, job.floors[from], job.floors[to]});
      if (weight <= job.limits[from]) open.emplace_back(weight, to, square);
    }
    std::ranges::sort(open);
    for (Index k = 0; k < std::min(std::ssize(open), job.most); ++k) {
      const auto [weight, to, square] = open[k];
      if (weight <= std::get<0>(open[0]) * job.slack) edges.emplace(from, to, square);
    }
  }
  return edges;
}

KERNEL_TEST(bridges_match_a_plain_loop) {
  for (const Shape shape : {Shape{1500, 2}, Shape{300, 24}}) {
    const Matrix values = whole_rows(shape);
    std::vector<std::int32_t> components(shape.rows);
    std::vector<double> floors(shape.rows);
    std::vector<double> limits(shape.rows);
    for (Index row = 0; row < shape.rows; ++row) {
      components[row] = values(row, 0) < 1 ? 0 : static_cast<std::int32_t>(1 + row % 5);
      floors[row] = static_cast<double>(row % 3 * shape.columns);
      limits[row] = row % 7 == 0 ? infinity : row % 7 == 1 ? 4.0 * shape.columns : -1;
    }
    const BridgeJob job{components, floors, limits, 1.125, 20};
    const EdgeSet expected = plain_bridges(values, job);
    for_each_form(backend, values, true, [&](const Table& X) {
      EdgeSet found;
      for (const Edge& edge : backend.manifolds->bridges({X}, job))
        CHECK(found.emplace(edge.from, edge.to, edge.length).second);
      CHECK(found == expected);
    });
  }
}

KERNEL_TEST(groups_are_measured_within) {
  const Matrix values = whole_rows({150, 11});
  const std::vector<Index> offsets{0, 1, 20, 150};
  Matrix expected(150, 150);
  for (Index group = 0; group < 3; ++group) {
    for (Index i = offsets[group]; i < offsets[group + 1]; ++i) {
      for (Index k = offsets[group]; k < offsets[group + 1]; ++k)
        expected(i, k) = squared_distance(values.row(i), values.row(k));
    }
  }
  for_each_form(backend, values, true, [&](const Table& X) {
    Matrix found(150, 150);
    backend.manifolds->measure_groups({X}, offsets, [&](Index row, Index group, Doubles reduced) {
      std::ranges::copy(reduced, &found(row, offsets[group]));
    });
    check_close(found, expected, 0);
  });
}

double plain_similarity(const Matrix& places, Index a, Index b) {
  const double freedom = freedom_of(static_cast<int>(places.columns()));
  return std::pow(1 + squared_distance(places.row(a), places.row(b)) / freedom, -(freedom + 1) / 2);
}

/// The gradient over all pairs, and the divergence.
std::pair<Matrix, double> plain_gradient(const Affinities::Lists& lists, const Matrix& places,
                                         double exaggeration) {
  const Index rows = places.rows();
  Matrix affinities(rows, rows);
  double total = 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index e = lists.offsets[i]; e < lists.offsets[i + 1]; ++e)
      affinities(i, lists.is_dense() ? e % rows : lists.neighbors[e]) += lists.values[e];
    for (Index k = 0; k < rows; ++k) total += k == i ? 0 : plain_similarity(places, i, k);
  }
  const double freedom = freedom_of(static_cast<int>(places.columns()));
  Matrix gradient(rows, places.columns());
  double divergence = 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < rows; ++k) {
      const double p = exaggeration * affinities(i, k);
      const double w = plain_similarity(places, i, k);
      if (p > 0) divergence += p * std::log(p * total / w);
      for (Index j = 0; j < places.columns(); ++j)
        gradient(i, j) += (2 + 2 / freedom) * (p - w / total) * w * (places(i, j) - places(k, j));
    }
  }
  return {gradient, divergence};
}

void check_first_step(Backend& backend, const Affinities::Lists& lists, Index dimensions,
                      double angle, double error) {
  describe(std::to_string(dimensions) + " dimensions, angle " + std::to_string(angle));
  const Matrix start = random_matrix({lists.rows, dimensions}, 4, 3);
  constexpr double rate = 1e4;
  const Descended found =
      algorithms::descend(backend, lists, start.view(), {0, 1, 2, 0.5, rate, angle});
  const auto [gradient, divergence] = plain_gradient(lists, start, 2);
  double squares[2] = {};
  for (Index at = 0; at < std::ssize(gradient.values()); ++at) {
    const double slope = 0.8 * gradient.values()[at];  // The first gain.
    squares[0] += slope * slope;
    squares[1] += std::pow((start.values()[at] - found.places.values()[at]) / rate - slope, 2);
  }
  CHECK_NEAR(std::sqrt(squares[1] / squares[0]), 0, error);
  CHECK_NEAR(found.last.gradient_norm / std::sqrt(squares[0]), 1, error);
  CHECK_NEAR(found.last.divergence / divergence, 1, error);
}

KERNEL_TEST(descents_follow_the_plain_gradient) {
  constexpr Index rows = 203;
  constexpr Index count = 13;
  std::vector<Index> neighbors(rows * count);
  for (Index e = 0; e < rows * count; ++e) neighbors[e] = (e / count + 1 + e % count * 7) % rows;
  const auto sparse = algorithms::affinities_of_neighbors(
      backend.context, rows, neighbors, random_matrix({rows, count}, 2, 5).values(), 4);
  for (const Index dimensions : {1, 2, 3}) {
    check_first_step(backend, sparse, dimensions, 0, 1e-4);
    check_first_step(backend, sparse, dimensions, 0.5, 3e-2);
  }
  const Matrix distances = random_matrix({rows, rows}, 3, 5);
  const auto dense =
      algorithms::affinities_of_pairs(backend, {distances.view(), {DistanceKind::precomputed}}, 20);
  CHECK_NEAR(std::accumulate(dense.values.data(), dense.values.data() + rows * rows, 0.0), 1, 1e-6);
  for (const Index dimensions : {1, 2, 3, 6}) check_first_step(backend, dense, dimensions, 0, 1e-4);
}

}  // namespace
}  // namespace hasten::testing
