#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "core/linalg.hpp"
#include "hasten/blocks.hpp"
#include "hasten/errors.hpp"

namespace hasten {

inline void require(bool condition, const char* message) {
  if (!condition) throw InvalidInput(message);
}

inline void require_finite(bool finite) {
  if (!finite) throw NonFiniteInput();
}

inline void require_shape(const DenseView& view, Index rows, Index columns, const char* name) {
  if (view.rows == rows && view.columns == columns) return;
  throw InvalidInput(std::string(name) + " has shape (" + std::to_string(view.rows) + ", " +
                     std::to_string(view.columns) + "), but (" + std::to_string(rows) + ", " +
                     std::to_string(columns) + ") is needed");
}

/// For a model's matrix, which kernels read on the host.
inline void require_parameter(const DenseView& view, Index rows, Index columns, const char* name) {
  require_shape(view, rows, columns, name);
  if (!view.device.is_host()) throw InvalidInput(std::string(name) + " must be in host memory");
}

inline void require_size(Doubles values, Index size, const char* name) {
  if (std::ssize(values) == size) return;
  throw InvalidInput(std::string(name) + " has " + std::to_string(values.size()) + " values, but " +
                     std::to_string(size) + " are needed");
}

inline void require_size_or_empty(Doubles values, Index size, const char* name) {
  if (!values.empty()) require_size(values, size, name);
}

inline void require_weights(Doubles weights, Index rows) {
  require_size_or_empty(weights, rows, "the weights");
  require(all_finite(weights), "the weights contain NaN or infinity");
}

inline void require_columns(const Table& X, Index columns) {
  if (X.columns() == columns) return;
  throw InvalidInput("X has " + std::to_string(X.columns()) + " features, but " +
                     std::to_string(columns) + " are expected");
}

inline void require_form(const Table& X, const Table& first) {
  require_columns(X, first.columns());
  require(X.dtype() == first.dtype() && X.is_sparse() == first.is_sparse(),
          "all blocks must have one type, and all or none be sparse");
}

inline const Block& first_of(Blocks blocks) {
  require(!blocks.empty(), "there must be a block, even if it has no rows");
  return blocks.front();
}

inline void require_positive_weights(const Block& block) {
  require(std::ranges::all_of(block.weights, [](double weight) { return weight >= 0; }),
          "the weights must not be negative");
}

inline void require_no_weights(const Block& block) {
  require(block.weights.empty(), "this function takes no weights");
}

inline void require_threshold(const Table& X, std::optional<double> threshold) {
  require(!threshold || !std::isnan(*threshold), "the threshold is NaN");
  require(!threshold || !X.is_sparse() || *threshold >= 0,
          "the threshold for a sparse matrix must not be negative");
}

/// Returns the number of all categories.
inline Index require_categories(const Table& X, std::span<const Index> sizes, Index classes) {
  constexpr Index most_counts = Index{1} << 31;
  require(!X.is_sparse(), "categories must be dense");
  require_columns(X, std::ssize(sizes));
  Index total = 0;
  for (const Index size : sizes) {
    require(size > 0, "every feature must have a category");
    require(size <= most_counts / classes - total,
            "the categories of all features, times the classes, are more than 2^31");
    total += size;
  }
  return total;
}

inline void require_margins(Doubles margins, Index size) {
  require_size_or_empty(margins, size, "the base margin");
  require(all_finite(margins), "the base margin contains NaN or infinity");
}

}  // namespace hasten
