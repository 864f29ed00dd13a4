#include <numeric>

#include "algorithms/neighbors/neighbors.hpp"
#include "hasten/errors.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
const Distance distances[] = {{DistanceKind::minkowski, 2},        {DistanceKind::minkowski, 1},
                              {DistanceKind::minkowski, infinity}, {DistanceKind::minkowski, 3},
                              {DistanceKind::minkowski, 1.5},      {DistanceKind::cosine}};

/// Reduced, and summed in the order of the columns.
double plain_distance(const Distance& distance, Doubles a, Doubles b) {
  double total = 0;
  double squares[2] = {};
  for (std::size_t j = 0; j < a.size(); ++j) {
    const double gap = std::abs(a[j] - b[j]);
    if (distance.kind == DistanceKind::cosine) {
      total += a[j] * b[j];
      squares[0] += a[j] * a[j];
      squares[1] += b[j] * b[j];
    } else if (distance.p == infinity) {
      total = std::max(total, gap);
    } else {
      total += distance.p == 1 ? gap : distance.p == 2 ? gap * gap : std::pow(gap, distance.p);
    }
  }
  if (distance.kind != DistanceKind::cosine) return total;
  const double norms = std::sqrt(squares[0] * squares[1]);
  return norms == 0 ? 1 : std::max(1 - total / norms, 0.0);
}

Matrix plain_distances(const Distance& distance, const Matrix& values, Index queries) {
  Matrix all(queries, values.rows());
  for (Index i = 0; i < queries; ++i) {
    for (Index k = 0; k < values.rows(); ++k)
      all(i, k) = plain_distance(distance, values.row(i), values.row(k));
  }
  return all;
}

/// Small whole numbers, so that many pairs are equal, or exactly at a limit.
Matrix lattice(Shape shape, std::uint32_t seed) {
  Matrix values = random_matrix(shape, seed, 0, 0.3);
  for (double& value : values.values()) value = std::round(2 * value);
  return values;
}

/// Rows near a few directions, far from the origin, with an outlier.
Matrix flat_cloud(Shape shape) {
  const Matrix directions = random_matrix({4, shape.columns}, 1);
  const Matrix places = random_matrix({shape.rows, 4}, 2);
  Matrix values = random_matrix(shape, 3);
  for (Index i = 0; i < shape.rows; ++i) {
    for (Index j = 0; j < shape.columns; ++j) {
      double value = 1000 + values(i, j) / 16;
      for (Index k = 0; k < 4; ++k) value += places(i, k) * directions(k, j);
      values(i, j) = static_cast<float>(i == 5 ? 1e9 * value : value);
    }
  }
  return values;
}

/// The queries are the first rows; `expected` may cover only some of them.
void check_searches(Backend& backend, const PointSet& points, Index queries, Index count,
                    const Matrix& expected) {
  const Table asked = points.X.slice_rows(0, queries);
  std::vector<Index> rows(queries * count);
  std::vector<double> reduced(rows.size());
  backend.neighbors->nearest(points, &asked, count, rows.data(), reduced.data());
  const bool is_exact = points.metric.kind == DistanceKind::minkowski && points.metric.p != 1.5;
  std::vector<double> limits(queries, -1);
  for (Index i = 0; i < expected.rows(); ++i) {
    std::vector<Index> order(expected.columns());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index k) { return expected(i, k); });
    for (Index k = 0; k < count; ++k) {
      const double truth = expected(i, order[k]);
      const double error = points.metric.kind == DistanceKind::cosine ? 1e-14 : 1e-13 * truth;
      CHECK_NEAR(reduced[i * count + k], truth, error);
      CHECK_NEAR(expected(i, rows[i * count + k]), truth, error);
      CHECK(!is_exact || rows[i * count + k] == order[k]);
    }
    limits[i] = expected(i, order[count - 1]);
    // No two libraries round a power alike.
    if (points.metric.p == 1.5) limits[i] *= 1 + 1e-12;
  }
  const Neighbors found = backend.neighbors->within(points, &asked, limits, true);
  for (Index i = 0; i < expected.rows(); ++i) {
    std::vector<bool> is_listed(expected.columns());
    for (Index k = found.offsets[i]; k < found.offsets[i + 1]; ++k) {
      CHECK(!is_listed[found.rows[k]]);
      is_listed[found.rows[k]] = true;
      CHECK_NEAR(found.distances[k], expected(i, found.rows[k]), 1e-13 * (1 + limits[i]));
    }
    for (Index k = 0; k < expected.columns(); ++k)
      CHECK(is_listed[k] == (expected(i, k) <= limits[i]));
  }
  CHECK(found.offsets.back() == found.offsets[expected.rows()]);
}

KERNEL_TEST(searches_match_a_plain_loop) {
  struct Case {
    Shape shape;
    Index queries;
    Index count;
  };
  for (const auto& [shape, queries, count] : {Case{{1, 1}, 1, 1},
                                              {{300, 3}, 70, 5},
                                              {{130, 2}, 2, 130},
                                              {{140, 35}, 20, 70},
                                              {{150, 130}, 9, 3}}) {
    const Matrix values = lattice(shape, 1);
    for (const Distance& distance : distances) {
      const Matrix expected = plain_distances(distance, values, queries);
      for_each_form(backend, values, true, [&](const Table& X) {
        check_searches(backend, {X, distance}, queries, count, expected);
      });
    }
  }
}

KERNEL_TEST(filters_lose_no_neighbour) {
  for (const Shape shape : {Shape{2100, 12}, {4100, 64}}) {
    const Matrix values = flat_cloud(shape);
    const Workspace X(backend, values, DType::float32);
    for (const Distance& distance : {distances[0], distances[5]}) {
      // With a kept index, even a few queries take the path of very many.
      const SearchIndex index;
      const Matrix expected = plain_distances(distance, values, 24);
      check_searches(backend, {X.view(), distance, &index}, 70, 4, expected);
      check_searches(backend, {X.view(), distance}, 24, 4, expected);
      check_searches(backend, {X.view(), distance}, 600, 4, expected);
    }
  }
}

/// Each core in turn takes all that it leads to.
Reach plain_reach(const Matrix& reduced, double limit, double least, Doubles weights) {
  const Index size = reduced.rows();
  Reach reach{std::vector<std::uint8_t>(size), std::vector<std::int32_t>(size, -1)};
  for (Index i = 0; i < size; ++i) {
    double weight = 0;
    for (Index k = 0; k < size; ++k) weight += reduced(i, k) <= limit ? value_or(weights, k, 1) : 0;
    reach.is_core[i] = static_cast<std::uint8_t>(weight >= least);
  }
  for (std::int32_t core = 0; core < size; ++core) {
    std::vector<Index> pending(reach.is_core[core], core);
    while (!pending.empty()) {
      const Index row = pending.back();
      pending.pop_back();
      if (reach.sources[row] >= 0) continue;
      reach.sources[row] = core;
      for (Index k = 0; k < size && reach.is_core[row] != 0; ++k) {
        if (reduced(row, k) <= limit) pending.push_back(k);
      }
    }
  }
  return reach;
}

KERNEL_TEST(reach_matches_a_plain_walk) {
  for (const Shape shape : {Shape{400, 4}, {200, 9}}) {
    const Matrix values = lattice(shape, 2);
    std::vector<double> weights = random_weights(shape.columns == 4 ? 0 : shape.rows, 3);
    for (double& weight : weights) weight -= 0.25;
    for (const Distance& distance : {distances[0], distances[1], distances[5]}) {
      Matrix reduced = plain_distances(distance, values, shape.rows);
      for (Index i = 0; i < shape.rows; ++i) reduced(i, i) = 0;
      std::vector<double> sorted(reduced.values().begin(), reduced.values().end());
      std::ranges::nth_element(sorted, sorted.begin() + 3 * shape.rows);
      const double limit = sorted[3 * shape.rows];
      const Reach expected = plain_reach(reduced, limit, 4, weights);
      for_each_form(backend, values, true, [&](const Table& X) {
        const Reach found = backend.neighbors->reach({X, distance}, limit, 4, weights);
        CHECK(found.is_core == expected.is_core);
        CHECK(found.sources == expected.sources);
      });
    }
  }
}

KERNEL_TEST(precomputed_distances_need_not_be_symmetric) {
  Matrix given = random_matrix({150, 150}, 4);
  for (double& value : given.values()) value = std::abs(value);
  const Reach expected = plain_reach(given, 0.015, 3, {});
  const Distance distance{DistanceKind::precomputed};
  for_each_form(backend, given, true, [&](const Table& X) {
    const Reach found = backend.neighbors->reach({X, distance}, 0.015, 3, {});
    CHECK(found.is_core == expected.is_core);
    CHECK(found.sources == expected.sources);
    check_searches(backend, {X, distance}, 150, 3, given);
  });
}

KERNEL_TEST(searches_refuse_what_is_not_finite) {
  for (const Index columns : {2, 40}) {
    Matrix values = random_matrix({100, columns}, 5);
    values(99, 1) = columns == 2 ? infinity : std::nan("");
    for_each_form(backend, values, true, [&](const Table& X) {
      for (const Index queries : {1, 50}) {
        const Table asked = X.slice_rows(0, queries);
        for (const Distance& distance : {distances[0], distances[2], distances[5]}) {
          CHECK(throws<NonFiniteInput>(
              [&] { algorithms::nearest_neighbors(backend, {X, distance}, &asked, 2); }));
        }
      }
    });
  }
}

}  // namespace
}  // namespace hasten::testing
