#pragma once

#include <atomic>
#include <mutex>

#include "backends/cpu/backend.hpp"
#include "backends/cpu/forest/keys.hpp"
#include "backends/cpu/forest/routines.hpp"
#include "kernels/forest.hpp"

namespace hasten::cpu {

/// A column's keys: the ranks of its values, their bins or, for drawn thresholds, raw keys.
struct DenseColumn {
  Buffer<char> keys;
  int key_bytes = 4;
  SplitKey missing_key = std::numeric_limits<SplitKey>::max();  ///< Above all others.
  /// Keys that are farther apart than this are never those of close values.
  Index close_reach = 0;
  Index first_byte = 0;  ///< In the copy by rows.

  [[nodiscard]] bool may_be_close(SplitKey lower, SplitKey higher) const {
    return Index{higher} - lower <= close_reach && higher != missing_key;
  }
};

/// The keys are held twice. A large node streams through columns; a small one reads rows, which
/// then stay in the cache for its whole subtree. Small trees on wide tables read few of the
/// columns, which are then coded on first use, and held once.
class DenseColumns final : public CodedTable {
 public:
  DenseColumns(const Machine& machine, const ForestSetup& setup);

  const DenseColumn& operator[](Index feature) {
    if (!slots_[feature].is_coded.load(std::memory_order_acquire)) code(feature);
    return slots_[feature].column;
  }
  KeyList gather(const DenseColumn& column, std::span<const std::int32_t> rows,
                 SplitKey* out) const;

 private:
  struct Slot {
    DenseColumn column;
    std::atomic<bool> is_coded = false;
    std::mutex mutex;
  };

  void code(Index feature);
  void copy_by_rows();

  const ForestSetup& setup_;
  Context context_;
  const ForestRoutines& routines_;
  std::vector<Slot> slots_;
  Buffer<char> by_rows_;
  Index row_bytes_ = 0;
  Index most_cached_rows_ = 0;
};

}  // namespace hasten::cpu
