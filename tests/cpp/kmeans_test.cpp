#include "kernels/kmeans.hpp"
#include "algorithms/statistics/moments.hpp"
#include "core/buffer.hpp"
#include "core/linalg.hpp"
#include "hasten/errors.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

struct Case {
  Matrix values;
  Index clusters;
  bool sparse;  ///< Whether the expanded squares of sparse rows can tell its distances apart.
};

/// Data that strains the filters: far from zero, with outliers, with ties, and in tight clumps.
std::vector<Case> hard_cases() {
  std::vector<Case> cases;
  cases.push_back({random_matrix({5, 1}, 1), 1, true});
  cases.push_back({random_matrix({1100, 9}, 2, 1, 0.5), 37, true});
  cases.push_back({random_matrix({1100, 130}, 3, 1e4), 21, false});
  cases.push_back({random_matrix({90, 150}, 3, 5), 5, true});
  cases.push_back({random_matrix({600, 2}, 4), 150, false});
  for (double& value : cases.back().values.values()) value = std::round(4 * value);
  for (const Index columns : {40, 100}) {
    cases.push_back({random_matrix({1030, columns}, 5), 18, false});
    for (Index i = 0; i < 1030; ++i) {
      double& value = cases.back().values(i, i % 3);
      value = i % 301 == 1 ? 0x1p36 : static_cast<float>(value + 3000);
    }
  }
  return cases;
}

void check_labels(const Backend& backend, const Matrix& values, const Matrix& centers,
                  std::span<const std::int32_t> labels) {
  const auto is_small_and_whole = [](double value) {
    return value == std::round(value) && std::abs(value) < 1000;
  };
  const bool sums_are_exact = std::ranges::all_of(values.values(), is_small_and_whole) &&
                              std::ranges::all_of(centers.values(), is_small_and_whole);
  std::vector<double> squares(centers.rows());
  for (Index i = 0; i < values.rows(); ++i) {
    for (Index j = 0; j < centers.rows(); ++j)
      squares[j] = squared_distance(values.row(i), centers.row(j));
    const auto best = std::ranges::min_element(squares);
    CHECK(labels[i] >= 0 && labels[i] < centers.rows());
    CHECK_NEAR(squares[labels[i]], *best, wide_error(backend) * *best);
    if (sums_are_exact) CHECK(labels[i] == best - squares.begin());
  }
}

class Started {
 public:
  Started(Backend& backend, const Table& X, Doubles weights, Index clusters) {
    const Block block{X};
    columns_ = algorithms::finite_moments(backend, {&block, 1});
    if (!X.is_sparse()) origin = algorithms::means_of(columns_);
    clustering = backend.kmeans->start(X, weights, {clusters, origin, columns_});
    clustering->restart();
  }

  std::vector<double> origin;
  std::unique_ptr<Clustering> clustering;

 private:
  std::vector<Moments> columns_;
};

/// Checks the sums and the distances for `labels`, and moves the centres to the means.
void check_and_update(const Backend& backend, const Started& started, const Matrix& values,
                      Doubles weights, std::span<const std::int32_t> labels, Matrix& centers) {
  ClusterSums found{Matrix(centers.rows(), centers.columns()), std::vector<double>(centers.rows())};
  ClusterSums expected = found;
  started.clustering->add_sums(found);
  std::vector<double> squares(values.rows());
  started.clustering->read_squared_distances(centers, squares.data());
  std::vector<double> sizes(centers.rows());
  double inertia = 0;
  for (Index i = 0; i < values.rows(); ++i) {
    const double square = squared_distance(values.row(i), centers.row(labels[i]));
    const double norm = std::sqrt(dot(values.row(i), values.row(i)));
    CHECK_NEAR(squares[i], square, wide_error(backend) * (square + std::sqrt(square) * norm + 10));
    inertia += weights[i] * squares[i];
    expected.weights[labels[i]] += weights[i];
    add_scaled(expected.sums.row(labels[i]), values.row(i), weights[i]);
    add_scaled(expected.sums.row(labels[i]), started.origin, -weights[i]);
    sizes[labels[i]] += weights[i] * (1 + norm + std::sqrt(dot(started.origin, started.origin)));
  }
  CHECK_NEAR(started.clustering->inertia(centers), inertia, wide_error(backend) * inertia);
  for (Index c = 0; c < centers.rows(); ++c) {
    CHECK(found.weights[c] == expected.weights[c]);
    for (Index j = 0; j < centers.columns() && found.weights[c] > 0; ++j) {
      CHECK_NEAR(found.sums(c, j), expected.sums(c, j), wide_error(backend) * sizes[c]);
      centers(c, j) = expected.sums(c, j) / expected.weights[c] + value_or(started.origin, j, 0);
    }
  }
}

KERNEL_TEST(every_iteration_labels_rows_exactly) {
  for (const Case& test : hard_cases()) {
    const auto weights = random_weights(test.values.rows(), 6);
    for_each_form(backend, test.values, test.sparse, [&](const Table& X) {
      const Started started(backend, X, weights, test.clusters);
      Matrix centers(test.values.view().slice_rows(0, test.clusters));
      std::vector<std::int32_t> labels(X.rows(), -1);
      const int iterations = !X.is_sparse() && X.dense().column_stride != 1 ? 2 : 7;
      for (int iteration = 0; iteration < iterations; ++iteration) {
        const auto before = labels;
        const Index changed = started.clustering->assign(centers);
        started.clustering->read_labels(labels.data());
        check_labels(backend, test.values, centers, labels);
        Index differences = 0;
        for (Index i = 0; i < X.rows(); ++i) differences += labels[i] != before[i] ? 1 : 0;
        CHECK(changed == differences);
        check_and_update(backend, started, test.values, weights, labels, centers);
        if (iteration == 3)
          centers(0, 0) = 0x1p40;  // Empties a cluster, from far outside the data.
        if (iteration == 4) centers.set_row(0, test.values.row(4));
      }
    });
  }
}

KERNEL_TEST(seeding_keeps_within_its_margins) {
  for (const Case& test : hard_cases()) {
    const Matrix& values = test.values;
    const auto weights = random_weights(values.rows(), 7);
    for_each_form(backend, values, test.sparse, [&](const Table& X) {
      const Started started(backend, X, weights, test.clusters);
      const auto seeding = started.clustering->start_seeding();
      std::vector<double> closest(X.rows(), INFINITY);
      const auto potential_with = [&](Doubles seed, bool keep) {
        double total = 0;
        for (Index i = 0; i < X.rows(); ++i) {
          const double square = std::min(closest[i], squared_distance(values.row(i), seed));
          if (keep) closest[i] = square;
          total += weights[i] * square;
        }
        return total;
      };
      RandomState random(8);
      Matrix candidates(values.view().slice_rows(0, 1));
      for (Index round = 0, winner = -1; round < 3; ++round) {
        const Doubles seed = candidates.row(std::max<Index>(winner, 0));
        const double total = potential_with(seed, true);
        const double error = wide_error(backend) * (total + 100);
        CHECK_NEAR(seeding->accept(seed, winner), total, error);
        candidates = Matrix(round == 0 ? 3 : 18, X.columns());
        for (Index c = 0; c < candidates.rows(); ++c) {
          const double target = random.uniform() * total;
          const Index row = seeding->find(target);
          const double before = dot(Doubles(closest).first(row), weights);
          CHECK(before <= target + error && before + weights[row] * closest[row] >= target - error);
          candidates.set_row(
              c, values.row(c % 2 == 0 ? row : static_cast<Index>(random.below(X.rows()))));
        }
        const auto estimates = seeding->estimate(candidates);
        for (Index c = 0; c < candidates.rows(); ++c) {
          const double expected = potential_with(candidates.row(c), false);
          CHECK_NEAR(estimates[c].value, expected, estimates[c].margin + error);
          CHECK_NEAR(seeding->exact(candidates.row(c), c), expected,
                     wide_error(backend) * (expected + 100));
        }
        winner = candidates.rows() - 1 - round;
      }
    });
  }
}

KERNEL_TEST(new_rows_get_their_nearest_centers) {
  for (Case& test : hard_cases()) {
    const Matrix centers(test.values.view().slice_rows(2, test.clusters));
    for (const Index rows : {test.values.rows(), Index{3}}) {
      test.values.resize_rows(rows);
      for_each_form(backend, test.values, test.sparse, [&](const Table& X) {
        const auto memory = backend.memory->allocate(4 * rows);
        backend.kmeans->nearest(X, centers.view(), static_cast<std::int32_t*>(memory.get()));
        std::vector<std::int32_t> labels(rows);
        backend.memory->download(memory.get(), labels.data(), 4 * rows);
        check_labels(backend, test.values, centers, labels);
        double inertia = 0;
        for (Index i = 0; i < rows; ++i)
          inertia += squared_distance(test.values.row(i), centers.row(labels[i]));
        const auto more = backend.memory->allocate(4 * rows);
        for (auto* place :
             {static_cast<std::int32_t*>(more.get()), static_cast<std::int32_t*>(nullptr)}) {
          CHECK_NEAR(backend.kmeans->inertia(X, {}, centers.view(), place), inertia,
                     wide_error(backend) * (inertia + 100));
        }
        backend.memory->download(more.get(), labels.data(), 4 * rows);
        check_labels(backend, test.values, centers, labels);
      });
    }
  }
}

KERNEL_TEST(bad_rows_have_no_nearest_center) {
  for (const Index rows : {2, 80}) {
    for (const double value : {double{NAN}, double{INFINITY}}) {
      Matrix values = random_matrix({rows, 3}, 9);
      const Matrix center(values.view().slice_rows(0, 1));
      values(rows - 1, 2) = value;
      for_each_form(backend, values, true, [&](const Table& X) {
        CHECK(throws<NonFiniteInput>(
            [&] { backend.kmeans->inertia(X, {}, center.view(), nullptr); }));
      });
    }
  }
}

}  // namespace
}  // namespace hasten::testing
