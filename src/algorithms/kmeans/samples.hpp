#pragma once

#include <optional>

#include "algorithms/blocks.hpp"
#include "hasten/random.hpp"

namespace hasten::algorithms {

/// `RandomState.choice(rows, p=chances)`, whose running sums are made once and not for each call.
class RowDraws {
 public:
  /// Without chances, the rows are alike, and their chance is rounded to `dtype`.
  RowDraws(Index rows, Doubles chances, DType dtype);

  void draw(RandomState& random, std::span<Index> rows) const;

 private:
  Buffer<double> sums_;
};

/// Copies chosen rows of a table, in the backend's memory, to contiguous ones there.
class RowGatherer {
 public:
  RowGatherer(Backend& backend, const Table& X) : backend_(backend), X_(X) {}

  /// The copy lasts until the next is made.
  Table gather(std::span<const Index> rows);
  /// All rows; the table itself if its rows are contiguous.
  Table whole();

 private:
  Table gather_sparse(std::span<const Index> rows);

  Backend& backend_;
  Table X_;
  Index gathered_ = 0;
  std::optional<Workspace> by_rows_;
  std::optional<Workspace> dense_;
  Buffer<char> values_;
  Buffer<std::int32_t> indices_;
  std::vector<Index> offsets_;
};

/// A sparse table without its empty columns.
class UsedColumns {
 public:
  explicit UsedColumns(const CsrView& X);

  [[nodiscard]] CsrView view() const;
  /// Writes points in those columns to rows that have all columns.
  void expand(const Matrix& points, std::span<double> out) const;

 private:
  CsrView X_;
  std::vector<std::int32_t> used_;
  std::vector<std::int32_t> indices_;
  std::vector<Index> offsets_;
};

}  // namespace hasten::algorithms
