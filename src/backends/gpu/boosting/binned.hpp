// The local rows as bin numbers. Dense ones are held in tiles of a few columns, row after row, so
// that one access gives a thread a row's codes for all the histograms that its group keeps.
#pragma once

#include "backends/gpu/trees/pieces.hpp"

namespace hasten::gpu {

/// A feature that can be split on, and its place in a histogram. Missing values have no entry.
struct Column {
  std::int32_t first_entry;
  std::int32_t feature;
  std::int32_t bins;
  std::int32_t monotone;
};

/// Neighbouring columns whose codes are of one size, in tiles of one width.
struct Panel {
  Index first_byte = 0;
  std::int32_t first_column = 0;
  std::int32_t columns = 0;
  std::int32_t code_bytes = 1;
  std::int32_t tile_bytes = 32;  ///< Per row: 8, 16 or 32.
  std::int32_t codes = 256;      ///< Above every code, that of missing values included.

  [[nodiscard]] HASTEN_SHARED int tile_columns() const { return tile_bytes / code_bytes; }
  [[nodiscard]] HASTEN_SHARED int tiles() const {
    return (columns + tile_columns() - 1) / tile_columns();
  }
};

/// Where a feature's codes are.
struct CodeAddress {
  std::uint64_t first : 53;  ///< The first row's byte, or for sparse rows the first entry.
  std::uint64_t tile_bytes : 8;
  std::uint64_t is_wide : 1;
  std::uint64_t categorical : 1;
  std::uint64_t missing_left : 1;  ///< For a split to fill in.
};

/// What a split reads of a feature.
struct FeatureCodes {
  CodeAddress address;
  std::int32_t bins;
};

struct BinnedView {
  const std::uint8_t* codes;
  /// For sparse rows. A value's item is twice its entry plus one, or twice its feature's first
  /// entry if it has no bin; so a row's items rise.
  const Index* offsets;
  const std::uint32_t* items;

  template <bool Sparse>
  HASTEN_DEVICE int code(CodeAddress address, int bins, Index row) const {
    if constexpr (Sparse) {
      const Index end = offsets[row + 1];
      const Index at =
          first_not(offsets[row], end, [&](Index e) { return items[e] <= 2 * address.first; });
      const auto bin = at < end && items[at] % 2 == 1 ? items[at] / 2 - address.first : bins;
      return static_cast<int>(at_most<std::uint64_t>(bin, bins));
    } else {
      const std::uint8_t* place = codes + address.first + row * address.tile_bytes;
      return address.is_wide != 0 ? *reinterpret_cast<const std::uint16_t*>(place) : *place;
    }
  }
};

/// A histogram's entry is two int64 sums, or three where rows are counted.
HASTEN_SHARED int entry_words(bool counts_rows) { return counts_rows ? 3 : 2; }
/// In local memory it is two halves of each sum, and a count.
HASTEN_SHARED int cell_words(bool counts_rows) { return counts_rows ? 5 : 4; }

struct Layout {
  Layout(Queue& queue, LabelledBlocks blocks, const TrainingSetup& setup);

  bool sparse;
  std::vector<Column> columns;
  std::vector<Panel> panels;  ///< None for sparse rows.
  std::vector<FeatureCodes> features;
  Index entries = 0;
  Index stored = 0;  ///< The values of sparse rows.
  Index bytes = 0;
};

class BinnedMatrix {
 public:
  /// Sets has_missing[feature] to 1 if a dense row has no bin.
  BinnedMatrix(Queue& queue, LabelledBlocks blocks, const TrainingSetup& setup, Layout layout,
               std::vector<std::int64_t>& has_missing);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] BinnedView view() const { return {codes_.data(), offsets_.data(), items_.data()}; }
  [[nodiscard]] const Column* columns() const { return columns_.data(); }
  [[nodiscard]] const FeatureCodes* features() const { return features_.data(); }

 private:
  Layout layout_;
  Array<Column> columns_;
  Array<FeatureCodes> features_;
  Array<std::uint8_t> codes_;
  Array<Index> offsets_;
  Array<std::uint32_t> items_;
};

}  // namespace hasten::gpu
