#pragma once

#include "algorithms/linear/chosen_rows.hpp"
#include "algorithms/linear/margins.hpp"

namespace hasten::algorithms {

/// Newton's equations of a loss that is quadratic for some rows and linear for the others. Their
/// matrix is I + steepness × Σ cost × row rowᵀ over the curved rows. For few columns that sum is
/// kept, and follows the rows that come and go; otherwise conjugate gradients multiply by them.
class MarginSystem {
 public:
  MarginSystem(Backend& backend, const Table& X, double bias);

  /// Starts on a problem, and borrows its costs. Work on all rows carries over if those are alike.
  void begin(Doubles costs);
  void set_curved(const std::vector<char>& is_curved);
  /// Conjugate gradients end when the residual is `accuracy` times the gradient.
  std::vector<double> step(Doubles gradient, double steepness, double accuracy);

  static bool suits_gram(const Table& X);

 private:
  void add_rows(std::span<const Index> rows, double sign);
  [[nodiscard]] std::vector<double> step_by_factor(Doubles gradient, double steepness) const;
  std::vector<double> step_by_products(Doubles gradient, double steepness, double accuracy);

  Backend& backend_;
  Table X_;
  double bias_;
  bool has_gram_;
  Doubles costs_;
  std::vector<char> is_curved_;
  std::vector<Index> curved_;
  Matrix gram_;
  RowCopy copy_;
  std::vector<double> diagonal_;  ///< Of the sum over all rows, for a total cost of one.
  std::vector<double> whole_costs_;
  Matrix whole_gram_;
};

}  // namespace hasten::algorithms
