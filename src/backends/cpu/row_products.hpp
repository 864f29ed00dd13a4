#pragma once

#include <functional>

#include "backends/cpu/rows.hpp"

namespace hasten::cpu {

/// Some rows of a product, row-major in scratch space that the consumer may change.
template <class T>
struct ProductRows {
  Range rows;
  T* values;
  Index step;

  [[nodiscard]] T* row(Index i) const { return values + i * step; }
};

template <class T>
using ProductConsumer = std::function<void(const ProductRows<T>&, int worker)>;

/// Computes (X - shift) weights in the arithmetic of T, and hands it over in pieces, from several
/// threads. T is double for a sparse table.
template <class T>
void row_products(const Machine& machine, const Table& X, Doubles shift, const DenseView& weights,
                  const ProductConsumer<T>& consume);

/// Up to this many dense rows, distances are found by direct subtraction.
inline constexpr Index direct_distance_rows = 12;

/// The squared distances from the rows of X to `points`, likewise. Each is good to about ten digits
/// for dense rows, and to a rounding error of the squared norms for sparse ones.
void squared_distances(const Machine& machine, const Table& X, const DenseView& points,
                       const ProductConsumer<double>& consume);

}  // namespace hasten::cpu
