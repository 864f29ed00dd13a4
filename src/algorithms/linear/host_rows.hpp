// X in host memory, for solvers that visit one row at a time, in random order.
#pragma once

#include "algorithms/blocks.hpp"
#include "core/buffer.hpp"
#include "hasten/random.hpp"

namespace hasten::algorithms {

/// Vectors have a value for each column, and then one for the bias that follows each row.
class HostRows : public Interface {
 public:
  [[nodiscard]] virtual double dot(Index row, const double* w) const = 0;
  virtual void add(Index row, double factor, double* w) const = 0;
  /// Starts to load a row that is soon needed, and the place of one that is needed after it.
  virtual void prefetch(Index soon, Index later) const = 0;

  Index cached_rows = 0;  ///< So many need no prefetch.
  Index width = 0;
  std::vector<double> squares;  ///< Of each row's length.
};

/// It copies a dense X unless its rows are contiguous float64. Throws `NonFiniteInput`.
std::unique_ptr<HostRows> host_rows(Backend& backend, const Table& X, double bias);

}  // namespace hasten::algorithms
