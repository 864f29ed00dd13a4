#include "backends/cpu/forest/sparse_columns.hpp"

#include "backends/cpu/forest/routines.hpp"

namespace hasten::cpu {

SparseReader::SparseReader(const SparseColumns& table, Index max_features)
    : table_(table),
      max_features_(max_features),
      places_(table.rows.rows),
      marks_(table.rows.columns),
      entries_(table.rows.rows + 1) {
  for (int sign = 0; sign < 2; ++sign) {
    found_keys_[sign] = Buffer<SplitKey>(table.rows.rows + most_ranked);
    found_places_[sign] = Buffer<std::int32_t>(table.rows.rows);
  }
}

void SparseReader::start() { places_.fill(-1); }

void SparseReader::place(std::span<const std::int32_t> rows, Index first) {
  for (const std::int32_t row : rows) places_[row] = static_cast<std::int32_t>(first++);
}

void SparseReader::enter(std::span<const std::int32_t> rows, Index first) {
  rows_ = rows;
  first_ = first;
  // Reading a small node's rows costs less than searching the columns that they lack.
  const CsrView& X = table_.rows;
  is_marked_ = std::ssize(rows) * X.columns < max_features_ * X.rows;
  if (!is_marked_) return;
  ++mark_;
  for (const Index row : rows) {
    for (Index e = X.offsets[row], end = X.offsets[row + 1]; e < end; ++e)
      marks_[X.indices[e]] = mark_;
  }
}

SignedKeys SparseReader::read(Index feature) {
  const CsrView& X = table_.columns.view();
  const std::span stored(X.indices + X.offsets[feature], X.indices + X.offsets[feature + 1]);
  const Index size = std::ssize(stored);
  const Index rows = std::ssize(rows_);
  Index found = 0;
  if (32 * rows < size) {
    for (const std::int32_t row : rows_) {
      Index at = 0;
      for (Index left = size; left > 1; left -= left / 2)
        at += left / 2 & -Index{stored[at + left / 2] <= row};
      entries_[found] = static_cast<std::int32_t>(at);
      found += static_cast<Index>(stored[at] == row);
    }
  } else {
    const std::int32_t* places = places_.data();
    std::int32_t* entries = entries_.data();
    for (std::int32_t at = 0; at < size; ++at) {
      entries[found] = at;
      found += static_cast<Index>(static_cast<std::uint64_t>(places[stored[at]] - first_) <
                                  static_cast<std::uint64_t>(rows));
    }
  }
  KeyList lists[] = {{found_keys_[0].data(), found_places_[0].data()},
                     {found_keys_[1].data(), found_places_[1].data()}};
  with_type(X.dtype, [&]<class T>(T) {
    const T* values = static_cast<const T*>(X.values) + X.offsets[feature];
    for (const std::int32_t at : entries_.span().first(found)) {
      const SplitKey key = raw_key(static_cast<float>(values[at]));
      if (key == 0) continue;
      KeyList& list = lists[key > 0 ? 1 : 0];
      found_places_[key > 0 ? 1 : 0][list.count] =
          static_cast<std::int32_t>(places_[stored[at]] - first_);
      list.keys[list.count++] = key;
      list.low = std::min(list.low, key);
      list.high = std::max(list.high, key);
    }
  });
  return {lists[0], lists[1]};
}

KeyList SparseReader::gather(Index feature, SplitKey* out) {
  const auto [negative, positive] = read(feature);
  std::fill_n(out, rows_.size(), 0);
  for (const KeyList& list : {negative, positive}) {
    for (Index i = 0; i < list.count; ++i) out[list.places[i]] = list.keys[i];
  }
  return {out, nullptr, std::ssize(rows_), std::min(negative.low, 0), std::max(positive.high, 0)};
}

}  // namespace hasten::cpu
