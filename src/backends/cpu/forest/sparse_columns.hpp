#pragma once

#include "backends/cpu/forest/keys.hpp"
#include "core/sparse.hpp"
#include "kernels/backend.hpp"
#include "kernels/forest.hpp"

namespace hasten::cpu {

struct SparseColumns final : CodedTable {
  SparseColumns(const Context& context, const CsrView& X) : rows(X), columns(context, X) {}

  CsrView rows;
  Transposed columns;
};

/// The raw keys of a node's values that are not zero.
struct SignedKeys {
  KeyList negative;
  KeyList positive;
};

/// Finds the stored values of one node after another.
class SparseReader {
 public:
  SparseReader(const SparseColumns& table, Index max_features);

  /// Forgets where all rows are.
  void start();
  /// These rows are now at the places of their tree from `first` on.
  void place(std::span<const std::int32_t> rows, Index first);
  /// The rows rise, and have been placed.
  void enter(std::span<const std::int32_t> rows, Index first);

  /// False only if every row of the node is zero there.
  [[nodiscard]] bool may_hold(Index feature) const {
    return !is_marked_ || marks_[feature] == mark_;
  }
  /// Valid until the next call.
  SignedKeys read(Index feature);
  /// With the zeros.
  KeyList gather(Index feature, SplitKey* out);

 private:
  const SparseColumns& table_;
  Index max_features_;
  std::span<const std::int32_t> rows_;
  Index first_ = 0;
  Buffer<std::int32_t> places_;
  std::vector<Index> marks_;
  Index mark_ = 0;
  bool is_marked_ = false;
  Buffer<std::int32_t> entries_;
  Buffer<SplitKey> found_keys_[2];
  Buffer<std::int32_t> found_places_[2];
};

}  // namespace hasten::cpu
