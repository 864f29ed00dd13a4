// The inner loops of boosting. A histogram's entry is two int64 sums, or four where rows are
// counted.
#pragma once

#include "kernels/boosting/losses.hpp"
#include "kernels/boosting/splits.hpp"

namespace hasten::cpu {

constexpr Index entry_words(bool counts_rows) { return counts_rows ? 4 : 2; }

/// Rows are added to histograms in batches of this many.
inline constexpr Index batch_rows = 1024;
/// A panel holds up to this many 8-byte words of codes per row: a cache line.
inline constexpr int panel_words = 8;

/// Columns whose codes are in one word, and whose histograms fit the first-level cache together.
struct Tile {
  int word = 0;
  int first_code = 0;
  int columns = 0;
  bool wide = false;  ///< Codes take two bytes.
  Index first_entries[8] = {};
};

struct RowBatch {
  const Index* rows;
  Index count;
  const Index* next_rows;  ///< To be fetched while these are added.
  Index next_count;
  const GradientPair* gradients;
  FixedScale scale;
  bool counts_rows;
  std::int64_t* histogram;
};

struct PanelView {
  const std::uint64_t* codes;
  int words;
  const Tile* tiles;
  int tile_count;
};

/// A batch's codes, word by word, and its gradients in fixed point.
struct alignas(64) Staging {
  std::int64_t sums[batch_rows * 4];
  std::uint64_t codes[panel_words][batch_rows + 8];
};

/// Bounds on the score of each split of a numerical feature, ignoring constraints, which only lower
/// it. A split that leaves a child too small gets -1. Each array has room for `bins` + 16 values.
struct Scan {
  const std::int64_t* entries;
  Index bins;
  bool counts_rows;
  const SplitRules& rules;
  const Sums& total;
  std::int64_t* gradients;  ///< These three get the sums up to and including each bin.
  std::int64_t* hessians;
  std::int64_t* rows;
  double* bounds[2];  ///< With missing values to the right, and to the left.
};

struct ScanResult {
  Sums missing;
  double highest[2];  ///< The second is -1, and has no bounds, if nothing is missing.
};

struct HistogramRoutines {
  void (*add_dense)(const PanelView&, const RowBatch&, Staging&);
  /// Row i has the entries of `entries` from offsets[i] to offsets[i + 1].
  void (*add_sparse)(const Index* offsets, const std::uint32_t* entries, const RowBatch&);
  void (*add)(std::int64_t* target, const std::int64_t* source, Index words);
  void (*subtract)(std::int64_t* target, const std::int64_t* source, Index words);
  ScanResult (*scan)(const Scan&);
  /// Takes each entry for a feature of one bin, with no count of rows. Returns the highest bound.
  double (*scan_flags)(const Scan&);
  /// Both move the rows whose code has a 1 in `goes_left` to the front, and return how many they
  /// are. Each side keeps its order. `scratch` has room for 32 more than `count`.
  Index (*partition_narrow)(std::uint16_t* rows, Index count, const std::uint8_t* codes,
                            const std::uint8_t* goes_left, std::uint16_t* scratch);
  Index (*partition_wide)(std::uint16_t* rows, Index count, const std::uint16_t* codes,
                          const std::uint8_t* goes_left, std::uint16_t* scratch);
};

/// Rows are scored in runs of at most this many.
inline constexpr Index scored_run = 512;

/// A run of rows. The arrays are of one type, and the weights may be null.
struct ScoredRun {
  DType dtype;
  Index count;
  const void* scores;
  const void* labels;
  const void* weights;
};

struct LossRoutines {
  void (*gradients)(const ScoredRun&, const LossConstants&, GradientPair* out);
  /// The classes' scores, and their pairs in `out`, are `stride` apart. `scratch` has room for
  /// `scored_run` values per class.
  void (*softmax_gradients)(const ScoredRun&, const LossConstants&, Index classes, Index stride,
                            double* scratch, GradientPair* out);
  /// For `Loss::aft`, in float32. The run's labels are the lower bounds.
  void (*interval_gradients)(const ScoredRun&, const float* upper, Noise, double scale,
                             GradientPair* out);
  /// The same for the terms of a metric over intervals, without weights.
  void (*interval_terms)(const ScoredRun&, const float* upper, Noise, double scale, MetricKind,
                         double* out);
  /// In place, on `count` values per output, one output after another.
  void (*apply_link)(Link, double* values, Index outputs, Index count);
  /// Turns predictions into the terms of a metric, without weights.
  void (*metric_terms)(const ScoredRun&, MetricKind, double parameter, double* values);
  /// As `Gradients::largest` and the first four of `Gradients::sum`. They update `out`.
  void (*largest)(const GradientPair*, Index count, std::int64_t* out);
  void (*sum)(const GradientPair*, Index count, FixedScale, std::int64_t* out);
};

}  // namespace hasten::cpu
