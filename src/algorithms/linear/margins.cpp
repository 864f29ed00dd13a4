#include "algorithms/linear/margins.hpp"

#include "core/buffer.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {

std::vector<double> biased_times(Backend& backend, const Table& X, double bias, Doubles w) {
  std::vector<double> result(X.rows());
  if (X.rows() == 0) return result;
  const double offset = bias * w.back();
  const LinearMap map{.weights = as_row(w.first(X.columns())).transposed()};
  if (backend.context.device.is_host()) {
    backend.products->project(X, map, row_major(result.data(), X.rows(), 1));
  } else {
    const Workspace products(backend, X.rows(), 1);
    backend.products->project(X, map, products.view());
    backend.memory->download(products.view().data, result.data(), products.view().bytes());
  }
  for (double& value : result) value += offset;
  return result;
}

std::vector<double> biased_transposed_times(Backend& backend, const Table& X, double bias,
                                            Doubles values) {
  std::vector<double> result(X.columns() + 1);
  if (X.rows() == 0) return result;
  const DenseView factors = row_major(values.data(), X.rows(), 1);
  const Matrix products = backend.context.device.is_host()
                              ? backend.products->cross(factors, X, {})
                              : backend.products->cross(Workspace(backend, factors).view(), X, {});
  std::ranges::copy(products.values(), result.begin());
  result.back() = bias * sum(values);
  return result;
}

std::vector<double> biased_gram_times(Backend& backend, const Table& X, double bias,
                                      Doubles weights, Doubles w) {
  std::vector<double> scores = biased_times(backend, X, bias, w);
  for (Index i = 0; i < X.rows(); ++i) scores[i] *= weights[i];
  return biased_transposed_times(backend, X, bias, scores);
}

}  // namespace hasten::algorithms
