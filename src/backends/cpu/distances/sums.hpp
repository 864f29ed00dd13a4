#pragma once

#include "backends/cpu/distances/routines.hpp"
#include "backends/cpu/rows.hpp"
#include "kernels/distances.hpp"

namespace hasten::cpu {

/// One worker's strip of X's rows.
class Strip : public Interface {
 public:
  virtual void load(Range rows) = 0;
  /// The distances to one pass of Y's rows, in rows that are `step` apart.
  virtual void write(Range columns, double* out, Index step) = 0;
};

/// Y, laid out once for all strips.
class LaidOut : public Interface {
 public:
  [[nodiscard]] virtual std::unique_ptr<Strip> strip() const = 0;

  Index pass_width = 0;  ///< As many of its rows as stay in the cache while a strip passes.
};

std::unique_ptr<LaidOut> lay_out_dense(const Machine& machine, const PairwiseJob& job);
/// For a sparse X.
std::unique_ptr<LaidOut> lay_out_by_feature(const Machine& machine, const PairwiseJob& job);

inline double checked_size(const PairwiseJob& job, double square) {
  if (!(square < job.square_limit)) throw NonFiniteInput();
  return row_size(job.formula, square);
}

}  // namespace hasten::cpu
