#pragma once

#include <string>

#include "hasten/errors.hpp"
#include "hasten/trees.hpp"
#include "kernels/interface.hpp"

namespace hasten {

constexpr DType score_type(Rules rules) {
  return rules == Rules::xgboost ? DType::float32 : DType::float64;
}

struct ShapPlan;

class TreeKernels : public Interface {
 public:
  /// As the functions of the API, with the trees already chosen. X may be in host memory.
  virtual void predict(const Ensemble& model, std::span<const Tree> trees, const Table& X,
                       const PredictOptions& options, const MutableDenseView& out) = 0;
  virtual void predict_leaves(Rules rules, std::span<const Tree> trees, const Table& X,
                              std::int32_t* out) = 0;
  virtual void explain(Rules rules, std::span<const Tree> trees, const ShapPlan& plan,
                       const Table& X, const MutableDenseView& out) = 0;
};

/// For a feature that is infinite under XGBoost's rules.
[[noreturn]] inline void throw_infinite_feature(Index column) {
  throw InvalidInput("column " + std::to_string(column) +
                     " of X contains infinity, or a value too large for float32");
}

/// Throws if a value of X, which is in host memory, is infinite as a float32.
void require_no_infinity(const Context& context, const Table& X);

}  // namespace hasten
