// The local rows as bin numbers, held twice: by rows for histograms, and by columns for partitions.
#pragma once

#include <cmath>
#include <limits>

#include "backends/cpu/backend.hpp"
#include "backends/cpu/boosting/pages.hpp"
#include "backends/cpu/boosting/routines.hpp"
#include "kernels/boosting.hpp"

namespace hasten::cpu {

/// A feature that can be split on, and its place in a histogram.
struct Column {
  Index first_entry = 0;
  std::int32_t feature = 0;
  std::int32_t bins = 0;
  std::int8_t monotone = 0;
  bool categorical = false;
};

/// Neighbouring columns, and their entries.
struct ColumnRun {
  Range columns;
  Range entries;
};

/// A pass over some rows builds one panel of a histogram. Its bands are searched one at a time.
struct Panel : ColumnRun {
  std::vector<ColumnRun> bands{};
  Index codes_per_row = 0;
};

struct Layout {
  std::vector<Column> columns;
  std::vector<Panel> panels;
  Index entries = 0;
  /// The columns from here on are numerical, and have one entry each.
  Index first_flag_entry = std::numeric_limits<Index>::max();

  /// Appends a column with room for `entry_count` entries to the last panel.
  void add(const Bins& bins, Index feature, Index entry_count);
  /// Appends entries that belong to no column.
  void reserve(Index entry_count);
};

/// One feature's codes for a shard's rows; just one of the two is set.
struct Codes {
  const std::uint8_t* narrow = nullptr;
  const std::uint16_t* wide = nullptr;
};

class BinnedMatrix : public Interface {
 public:
  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// A hint that only the marked features will be searched. It may shorten the layout.
  virtual void narrow_to(std::span<const std::uint8_t> features) = 0;
  /// The batch's histogram starts at the panel's first entry.
  virtual void add_rows(Index panel, const RowBatch& batch, Staging& staging) const = 0;
  /// Completes a panel's histogram, once all its batches have been added.
  virtual void finish(Index panel, std::int64_t* histogram) const = 0;
  /// Valid at least at `rows`, which count from the start of `shard`. `scratch` is as long as it.
  virtual Codes codes(Index feature, Range shard, std::span<const std::uint16_t> rows,
                      std::uint16_t* scratch) const = 0;

  /// Calls visit(run) for runs of `count` things that are spread evenly over the rows: one, unless
  /// the codes are in a file. Each run's pages are then read once, and let go.
  template <class Visit>
  void in_windows(Index count, const Visit& visit) const {
    const Chunks windows{count, std::max<Index>(ceil_div(count, spill_.parts()), 1)};
    for (Index w = 0; w < std::max<Index>(windows.count(), 1); ++w) {
      visit(windows[w]);
      evict();
    }
  }

 protected:
  virtual void evict() const = 0;

  Layout layout_;
  Spill spill_;
};

/// Sets has_missing[feature] to 1 if a row has no bin.
std::unique_ptr<BinnedMatrix> bin_dense(const Machine& machine, LabelledBlocks blocks,
                                        const TrainingSetup& setup,
                                        std::span<std::int64_t> has_missing);
std::unique_ptr<BinnedMatrix> bin_sparse(const Machine& machine, LabelledBlocks blocks,
                                         const TrainingSetup& setup);

/// Finds the codes of `Count` values at once. The searches have no branches, so they overlap.
template <Rules Rule, int Count>
void find_codes(const FeatureBins& feature, const double* cuts, const double* values,
                std::int32_t* codes) {
  // scikit-learn's last cut may be NaN, which every value is beyond.
  const auto is_beyond = [](double value, double cut) {
    return Rule == Rules::xgboost ? value >= cut : !(value <= cut);
  };
  // Category c is the bin after the cuts up to c, not counting the first.
  const bool categorical = feature.categorical;
  const double* searched = categorical && Rule == Rules::xgboost ? cuts + 1 : cuts;
  Index found[Count] = {};
  for (Index length = feature.count; length > 1; length -= length / 2) {
    const Index half = length / 2;
    for (int i = 0; i < Count; ++i)
      found[i] += half & -Index{is_beyond(values[i], searched[found[i] + half - 1])};
  }
  for (int i = 0; i < Count; ++i) {
    const bool absent =
        categorical ? feature.count == 0 || cuts[found[i]] != values[i] : std::isnan(values[i]);
    codes[i] = absent ? feature.count : static_cast<std::int32_t>(found[i]);
  }
}

}  // namespace hasten::cpu
