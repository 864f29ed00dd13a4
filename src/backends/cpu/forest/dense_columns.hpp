#pragma once

#include <atomic>
#include <mutex>

#include "backends/cpu/forest/keys.hpp"
#include "kernels/backend.hpp"

namespace hasten::cpu {

/// A column's keys: the ranks of its values, their bins or, for drawn thresholds, raw keys.
struct DenseColumn {
  Buffer<char> keys;
  int key_bytes = 4;
  SplitKey missing_key = std::numeric_limits<SplitKey>::max();  ///< Above all others.
  std::vector<float> values;                                    ///< Of the ranks.
  std::vector<double> middles;                                  ///< Of the bins.
  /// Keys that are farther apart than this are never those of close values.
  Index close_reach = 0;

  [[nodiscard]] float value(SplitKey key) const {
    return values.empty() ? raw_value(key) : values[key];
  }
  KeyList gather(std::span<const std::int32_t> rows, SplitKey* out) const;
};

/// Small trees on wide tables read few of the columns, which are then coded on first use.
class DenseColumns final : public CodedTable {
 public:
  DenseColumns(const Context& context, const ForestSetup& setup);

  const DenseColumn& operator[](Index feature) {
    if (!slots_[feature].is_coded.load(std::memory_order_acquire)) code(feature);
    return slots_[feature].column;
  }

 private:
  struct Slot {
    DenseColumn column;
    std::atomic<bool> is_coded = false;
    std::mutex mutex;
  };

  void code(Index feature);

  const ForestSetup& setup_;
  Context context_;
  std::vector<Slot> slots_;
};

}  // namespace hasten::cpu
