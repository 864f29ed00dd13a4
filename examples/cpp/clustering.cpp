// Reduces three clouds of points to two dimensions, and clusters them.
//
//     clustering [device]
#include <algorithm>
#include <hasten/hasten.hpp>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
  constexpr hasten::Index rows = 30000;
  constexpr hasten::Index columns = 20;
  hasten::RandomState random(0);
  std::vector<double> values(rows * columns);
  for (hasten::Index i = 0; i < rows; ++i) {
    for (hasten::Index j = 0; j < columns; ++j)
      values[i * columns + j] = random.normal() + (j == i % 3 ? 20 : 0);
  }

  const hasten::Context context{.device = hasten::find_device(argc > 1 ? argv[1] : "cpu")};
  const hasten::DenseView X = hasten::row_major(values.data(), rows, columns);

  const auto pca = hasten::fit_pca(context, hasten::Block{X}, {.components = 2}, random);
  hasten::Matrix reduced(rows, 2);
  hasten::project(context, X, {.shift = pca.mean, .weights = pca.components.view().transposed()},
                  reduced.mutable_view());

  std::vector<std::int32_t> labels(rows);
  const auto found = hasten::fit_kmeans(context, hasten::Block{reduced.view()}, {.clusters = 3},
                                        random, {labels.data(), rows});

  std::cout << "inertia " << found.inertia << "\nsizes";
  for (const int cluster : {0, 1, 2}) std::cout << ' ' << std::ranges::count(labels, cluster);
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
