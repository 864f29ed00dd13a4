// Arrays come in through DLPack or the buffer protocol, and are borrowed, never converted.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <vector>

#include "callbacks.hpp"
#include "gil.hpp"
#include "hasten/blocks.hpp"
#include "hasten/matrix.hpp"

namespace hasten::bindings {

namespace nb = nanobind;
using namespace nb::literals;

using Input = nb::ndarray<nb::ro>;
using Output = nb::ndarray<>;
template <class T>
using HostVector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using HostMatrix = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using OptionalDoubles = std::optional<HostVector<double>>;
using Result = nb::ndarray<nb::numpy, double>;

/// A one-dimensional array is one column.
DenseView view_of(const Input& array);
MutableDenseView mutable_view_of(const Output& array);
LabelsView labels_of(const Output& array);
Doubles doubles_of(const HostVector<double>& values);
Doubles doubles_of(const OptionalDoubles& values);
template <class T>
std::span<const T> span_of(const HostVector<T>& values) {
  return {values.data(), values.size()};
}
Matrix matrix_of(const HostMatrix& array);

Result to_numpy(std::vector<double> values);
Result to_numpy(Matrix matrix);
nb::ndarray<nb::numpy, Index> to_numpy(std::vector<Index> values);

/// A table, and the arrays that keep it alive.
struct BorrowedTable {
  Table table;
  std::vector<Input> owners;
  bool has_repeats = false;  ///< Some sparse row holds a column twice.

  /// Throws if it has repeats.
  [[nodiscard]] const Table& checked() const;
};

/// Blocks, and the Python objects that keep them alive.
struct BorrowedBlocks {
  std::vector<Block> blocks;
  std::vector<Input> owners;
};

void bind_arrays(nb::module_& module);
void bind_blocks(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_runtime(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_kmeans(nb::module_& module);
void bind_pca(nb::module_& module);
void bind_linear(nb::module_& module);
void bind_naive_bayes(nb::module_& module);
void bind_neighbors(nb::module_& module);
void bind_svm(nb::module_& module);
void bind_forest(nb::module_& module);
void bind_mixture(nb::module_& module);
void bind_manifold(nb::module_& module);
void bind_order(nb::module_& module);
void bind_distances(nb::module_& module);
void bind_isolation(nb::module_& module);
void bind_scores(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_tree_models(nb::module_& module);
void bind_boosting(nb::module_& module);

}  // namespace hasten::bindings
