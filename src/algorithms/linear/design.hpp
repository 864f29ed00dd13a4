#pragma once

#include "algorithms/blocks.hpp"

namespace hasten::algorithms {

/// Of the residuals r = target - Aw of some targets, over all ranks.
struct Misfit {
  Matrix correlations;              ///< Aᵀr
  std::vector<double> squares;      ///< r·r
  std::vector<double> with_target;  ///< r·target
};

/// The matrix A = √weight (X - mean) and the targets treated likewise, without a copy of X. Sets of
/// vectors have one in each row; those along the rows of A cover this rank's.
class Design {
 public:
  /// `means` are those of the columns and then of the targets: zeros, if there is no intercept.
  Design(Backend& backend, Blocks blocks, std::vector<double> means);
  /// Finds them. Throws `NonFiniteInput`.
  Design(Backend& backend, Blocks blocks, bool fits_intercept);

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] Blocks blocks() const { return blocks_; }
  [[nodiscard]] Index columns() const { return blocks_.front().X.columns(); }
  [[nodiscard]] Doubles column_means() const { return Doubles(means_).first(columns()); }
  [[nodiscard]] Doubles target_means() const { return Doubles(means_).subspan(columns()); }
  /// Each column's sum of squares, if the means were found here.
  [[nodiscard]] Doubles column_squares() const { return squares_; }

  /// These two take one pass, and keep nothing for each row. The first row of `coefficients` is for
  /// the target `first`.
  [[nodiscard]] Misfit misfit(const DenseView& coefficients, Index first = 0) const;
  /// AᵀA times the vectors.
  [[nodiscard]] Matrix gram_times(const DenseView& vectors) const;

  [[nodiscard]] Matrix targets(Range chosen) const;
  [[nodiscard]] Matrix targets() const { return targets({0, std::ssize(target_means())}); }
  [[nodiscard]] Matrix times(const DenseView& vectors) const;
  /// Summed over the ranks.
  [[nodiscard]] Matrix transposed_times(Matrix vectors) const;
  /// Multiplies each vector along the rows of a block by the roots of its weights.
  static void weigh(const Block& block, Matrix& vectors);
  /// Of two vectors along the rows, on all ranks.
  [[nodiscard]] double row_dot(Doubles a, Doubles b) const;

  [[nodiscard]] std::vector<double> intercepts(const Matrix& coefficients) const;

 private:
  [[nodiscard]] Doubles shift() const;
  [[nodiscard]] Matrix targets_in(const Block& block, Range chosen) const;
  [[nodiscard]] Matrix times_in(const Block& block, const DenseView& vectors) const;
  void add_transposed(const Block& block, Matrix vectors, Matrix& total) const;
  /// What `of_block` gives for each block, side by side.
  [[nodiscard]] Matrix along_rows(const std::function<Matrix(const Block&)>& of_block) const;

  Backend* backend_;
  Blocks blocks_;
  std::vector<double> means_;
  std::vector<double> squares_;
  /// Columns that centring makes zero. A solver would fit the rounding of their products.
  std::vector<Index> constants_;
  /// Products with X itself are faster, and lose next to nothing if no mean is far from zero.
  bool centres_afterwards_ = false;
};

}  // namespace hasten::algorithms
