#include "arrays.hpp"
#include "hasten/errors.hpp"

NB_MODULE(_core, module) {
  using namespace hasten;
  using namespace hasten::bindings;
  // Daemon threads may hold objects at exit, which is no leak.
  nb::set_leak_warnings(false);
  // NOLINTBEGIN(bugprone-unused-raii, bugprone-throw-keyword-missing): these register translators
  const nb::exception<InvalidInput> invalid(module, "InvalidInputError", PyExc_ValueError);
  nb::exception<NonFiniteInput>(module, "NonFiniteError", invalid);
  nb::exception<Unsupported>(module, "UnsupportedError", PyExc_RuntimeError);
  nb::exception<DeviceError>(module, "DeviceError", PyExc_RuntimeError);
  const nb::exception<ClusterError> cluster(module, "ClusterError", PyExc_RuntimeError);
  nb::exception<RankFailure>(module, "RankFailure", cluster);
  // NOLINTEND(bugprone-unused-raii, bugprone-throw-keyword-missing)
  module.attr("INTERFACE") = HASTEN_INTERFACE;
  bind_ranks(module);
  bind_runtime(module);
  bind_arrays(module);
  bind_blocks(module);
  bind_statistics(module);
  bind_transforms(module);
  bind_kmeans(module);
  bind_pca(module);
  bind_linear(module);
  bind_naive_bayes(module);
  bind_neighbors(module);
  bind_svm(module);
  bind_forest(module);
  bind_mixture(module);
  bind_manifold(module);
  bind_order(module);
  bind_distances(module);
  bind_isolation(module);
  bind_scores(module);
  bind_trees(module);
  bind_tree_models(module);
  bind_boosting(module);
}
