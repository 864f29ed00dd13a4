// Products of a table with a few vectors, a block of rows at a time. A block stays in the cache, so
// a product with it and one with its transpose read the table once.
#pragma once

#include "backends/cpu/packing.hpp"

namespace hasten::cpu {

/// Whether so few vectors would not pay for packing X.
inline bool is_thin_product(const DenseView& X, Index vectors) {
  return vectors <= (X.columns >= 64 ? 12 : 4);
}

using ScoresVisitor = std::function<void(Range rows, const DenseView& scores, int worker)>;

/// One worker's. Values for a block's rows lie vector after vector, `score_step` apart.
class ThinProducts {
 public:
  static constexpr Index most_rows = 512;
  static constexpr Index score_step = most_rows + 16;

  /// What the workers share.
  class Plan {
   public:
    /// A sparse table takes no shift, and float32 arithmetic only for `times` with one vector.
    Plan(const Machine& machine, const Table& X, Doubles shift, Index vectors, DType arithmetic);

    /// They have a row for each column of X.
    void set_vectors(const DenseView& vectors);
    /// Makes `times` give Σ factor × (x - vector)², for a dense table in float64.
    void set_factors(const DenseView& factors);

    [[nodiscard]] Index block_rows() const { return block_rows_; }
    /// About the simple operations of one product with a row.
    [[nodiscard]] Index row_cost() const;
    /// Of the sums of `add_transposed`.
    [[nodiscard]] Index sums_size() const;
    /// Those sums, or any values laid out like them, with a row for each column of X.
    [[nodiscard]] MutableDenseView view_of(void* values, DType dtype = DType::float64) const;

   private:
    friend class ThinProducts;
    friend void for_each_thin_product(const Plan&, const ScoresVisitor&);
    [[nodiscard]] Buffer<char> laid_out(const DenseView& values) const;

    const Machine& machine_;
    Table X_;
    Index vectors_;
    DType arithmetic_;
    bool packs_ = false;
    bool by_columns_ = false;
    Index step_;
    Index block_rows_ = most_rows;
    Packer<float> float_packer_;
    Packer<double> double_packer_;
    Buffer<char> values_;
    Buffer<char> factors_;
  };

  /// Begins a block that has `passes` products to come, and returns room for its scores.
  double* load(const Plan& plan, Range rows, int passes = 1);
  /// Sets the scores to block × vectors.
  void times();
  /// sums += blockᵀ × scores
  void add_transposed(double* sums);

 private:
  Lookahead next_lookahead();

  const Plan* plan_ = nullptr;
  Table block_ = DenseView{};
  Lookahead ahead_;
  Buffer<char> packed_;
  Buffer<double> scores_;
  Buffer<double> converted_;
};

/// Hands over X × vectors in blocks, from several threads.
void for_each_thin_product(const ThinProducts::Plan& plan, const ScoresVisitor& visit);

/// Yᵀ (X - shift), and then Y's column sums.
std::pair<Matrix, std::vector<double>> thin_cross(const Machine& machine, const DenseView& Y,
                                                  const Table& X, Doubles shift);

}  // namespace hasten::cpu
