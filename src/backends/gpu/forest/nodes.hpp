// What the kernels of a binned tree share. Sums are in fixed point, so their order does not matter.
#pragma once

#include "backends/gpu/real.hpp"
#include "kernels/forest.hpp"

namespace hasten::gpu {

/// Bin numbers, row after row: a node reads several features of each of its scattered rows.
struct BinnedRows {
  const std::uint8_t* codes;
  Index features;
  int bins;  ///< The most of any feature, and the code of a missing value.
  bool is_wide;

  HASTEN_DEVICE int operator()(Index row, int feature) const {
    const Index at = row * features + feature;
    return is_wide ? reinterpret_cast<const std::uint16_t*>(codes)[at] : codes[at];
  }
};

/// A set of rows has a sum in each channel. After these come the classes or the targets, and for
/// targets one more: their squares or, for the Poisson criterion, y log y.
inline constexpr int count_channel = 0;
inline constexpr int weight_channel = 1;
inline constexpr int first_sum_channel = 2;

template <class Real>
struct NodeTask {
  std::int32_t* rows;
  std::int32_t* next_rows;  ///< The same run of the other list.
  int count;
  std::uint64_t key;
  BasicValueRange<Real> allowed;
};

template <class Real>
struct BinSplit {
  Real score;
  int feature;  ///< Negative if there is none.
  int last_left;
  int first_right;
  bool missing_left;
  bool has_missing;
  bool varies;  ///< Whether a feature that was tried has more than one code.
};

/// What a row adds: its weight, and then the channel of each of its classes, or its other sums.
struct RowAmounts {
  std::int64_t* values;
  int width;
};

template <class Real>
struct SearchJob {
  BinnedRows X;
  RowAmounts amounts;
  Criterion criterion;
  int outputs;
  int channels;
  const std::int32_t* ends;
  const Real* units;  ///< Of each channel.
  const std::int8_t* monotone;
  const Real* middles;  ///< `X.bins` for each feature, if thresholds are drawn.
  LeafLimits<Real> limits;
  int max_features;

  const NodeTask<Real>* nodes;
  Index node_count;
  /// For each node: its best split, and the channels of its left side and then of its right.
  BinSplit<Real>* splits;
  std::int64_t* sides;
};

/// Throws `Unsupported` if a histogram does not fit a group's memory.
int histogram_bytes(Queue& queue, int bins, Index channels);

/// On a device without float64, the doubles are read as their bits.
void find_splits(Queue& queue, const SearchJob<double>& job);

}  // namespace hasten::gpu
