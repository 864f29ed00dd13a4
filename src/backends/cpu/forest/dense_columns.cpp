#include "backends/cpu/forest/dense_columns.hpp"

#include <cstring>

#include "backends/cpu/boosting/binned.hpp"
#include "core/constants.hpp"
#include "core/radix_sort.hpp"

namespace hasten::cpu {
namespace {

constexpr SplitKey nan_key = std::numeric_limits<SplitKey>::max();

template <class Function>
decltype(auto) with_key_type(int bytes, const Function& function) {
  return bytes == 1   ? function(std::uint8_t{})
         : bytes == 2 ? function(std::uint16_t{})
                      : function(SplitKey{});
}

Buffer<char> raw_keys(const DenseView& X, Index feature) {
  Buffer<char> bytes(X.rows * 4);
  auto* keys = reinterpret_cast<SplitKey*>(bytes.data());
  with_type(X.dtype, [&]<class T>(T) {
    const T* values = static_cast<const T*>(X.data) + feature * X.column_stride;
    for (Index row = 0; row < X.rows; ++row)
      keys[row] = raw_key(static_cast<float>(values[row * X.row_stride]));
  });
  return bytes;
}

/// Ranks through a hash table, if there are few distinct keys. Returns those, or else none.
std::vector<SplitKey> rank_few(std::span<SplitKey> keys) {
  constexpr int bits = 12;
  constexpr SplitKey vacant = std::numeric_limits<SplitKey>::min();
  if (keys.size() < 1 << (bits - 1)) return {};
  std::vector<SplitKey> table(1 << bits, vacant);
  std::vector<SplitKey> distinct;
  const auto slot_of = [&](SplitKey key) {
    std::uint32_t slot = static_cast<std::uint32_t>(key) * 0x9e3779b1U >> (32 - bits);
    while (table[slot] != key && table[slot] != vacant) slot = (slot + 1) % (1 << bits);
    return slot;
  };
  for (const SplitKey key : keys) {
    if (std::exchange(table[slot_of(key)], key) == vacant) distinct.push_back(key);
    if (distinct.size() > 1 << (bits - 3)) return {};
  }
  std::ranges::sort(distinct);
  std::vector<SplitKey> ranks(1 << bits);
  for (SplitKey rank = 0; const SplitKey key : distinct) ranks[slot_of(key)] = rank++;
  for (SplitKey& key : keys) key = ranks[slot_of(key)];
  return distinct;
}

std::vector<SplitKey> rank_by_sorting(const Context& context, std::span<SplitKey> keys) {
  struct Item {
    SplitKey key;
    std::int32_t row;
  };
  const Index count = std::ssize(keys);
  const Buffer<Item> items(2 * count);
  for (std::int32_t row = 0; row < count; ++row) items[row] = {keys[row], row};
  checkpoint(context);
  radix_sort(items.span().first(count), items.data() + count,
             [](const Item& item) { return static_cast<std::uint32_t>(item.key) ^ 0x80000000U; });
  checkpoint(context);
  std::vector<SplitKey> distinct(count);
  SplitKey rank = 0;
  for (Index i = 0; i < count; ++i) {
    rank += static_cast<SplitKey>(i > 0 && items[i].key != items[i - 1].key);
    distinct[rank] = items[i].key;
    keys[items[i].row] = rank;
  }
  distinct.resize(rank + 1);
  return distinct;
}

/// Both replace raw keys, and return the highest that they write.
SplitKey rank_keys(const Context& context, std::span<SplitKey> keys, float resolution,
                   DenseColumn& column) {
  std::vector<SplitKey> distinct = rank_few(keys);
  if (distinct.empty()) distinct = rank_by_sorting(context, keys);
  column.missing_key =
      static_cast<SplitKey>(distinct.size()) - (distinct.back() == nan_key ? 1 : 0);
  for (Index rank = 1; rank < column.missing_key; ++rank) {
    const Index lower = rank - column.close_reach - 1;
    if (lower >= 0 && are_close(raw_value(distinct[lower]), raw_value(distinct[rank]), resolution))
      ++column.close_reach;
  }
  return static_cast<SplitKey>(distinct.size()) - 1;
}

SplitKey bin_keys(std::vector<double> cuts, std::span<SplitKey> keys, DenseColumn& column) {
  constexpr Index run = 16;
  cuts.push_back(infinity);
  column.missing_key = static_cast<SplitKey>(cuts.size());
  for (Index first = 0; first < std::ssize(keys); first += run) {
    const Index count = std::min(run, std::ssize(keys) - first);
    double values[run] = {};
    SplitKey bins[run];
    std::transform(&keys[first], &keys[first] + count, values, raw_value);
    find_codes<Rules::scikit_learn, run>({.count = column.missing_key}, cuts.data(), values, bins);
    std::copy_n(bins, count, &keys[first]);
  }
  return std::ranges::max(keys);
}

}  // namespace

KeyList DenseColumns::gather(const DenseColumn& column, std::span<const std::int32_t> rows,
                             SplitKey* out) const {
  const bool is_small = std::ssize(rows) <= most_cached_rows_;
  const char* keys = is_small ? by_rows_.data() + column.first_byte : column.keys.data();
  const Index stride = is_small ? row_bytes_ : column.key_bytes;
  SplitKey range[2];
  routines_.gather[column.key_bytes / 2](keys, stride, rows.data(), std::ssize(rows), out, range);
  return {out, nullptr, std::ssize(rows), range[0], range[1]};
}

DenseColumns::DenseColumns(const Machine& machine, const ForestSetup& setup)
    : setup_(setup),
      context_(machine.context),
      routines_(machine.routines.forest),
      slots_(setup.X.columns()) {
  const Index splits =
      std::min(Index{1} << std::min<Index>(setup.growth.max_depth, 16), setup.X.rows());
  if (setup.growth.max_features < setup.X.columns() / splits / setup.trees) return;
  parallel_for(context_, chunks_by_cost(setup.X.columns(), 16 * setup.X.rows()),
               [&](Range run, int) {
                 for (Index feature = run.first; feature < run.end(); ++feature) code(feature);
               });
  copy_by_rows();
}

void DenseColumns::copy_by_rows() {
  constexpr Index cache_bytes = Index{1} << 19;
  const Index rows = setup_.X.rows();
  for (Slot& slot : slots_)
    slot.column.first_byte = std::exchange(row_bytes_, row_bytes_ + slot.column.key_bytes);
  const Index cached_rows = cache_bytes / (row_bytes_ + 32);
  if (rows <= cached_rows || rows >> std::min<Index>(setup_.growth.max_depth - 1, 31) > cached_rows)
    return;
  most_cached_rows_ = cached_rows;
  by_rows_ = Buffer<char>(rows * row_bytes_);
  parallel_for(context_, Chunks{rows, round_up(cached_rows / 4 + 1, 64)}, [&](Range run, int) {
    for (const Slot& slot : slots_) {
      with_key_type(slot.column.key_bytes, [&]<class Key>(Key) {
        const char* from = slot.column.keys.data();
        char* to = by_rows_.data() + slot.column.first_byte;
        for (Index row = run.first, stride = row_bytes_; row < run.end(); ++row)
          std::memcpy(to + row * stride, from + row * sizeof(Key), sizeof(Key));
      });
    }
  });
}

void DenseColumns::code(Index feature) {
  Slot& slot = slots_[feature];
  const std::scoped_lock lock(slot.mutex);
  if (slot.is_coded) return;
  DenseColumn& column = slot.column;
  column.keys = raw_keys(setup_.X.dense(), feature);
  const std::span keys(reinterpret_cast<SplitKey*>(column.keys.data()), setup_.X.rows());
  SplitKey highest = nan_key;
  if (setup_.is_binned())
    highest = bin_keys(setup_.cuts[feature], keys, column);
  else if (!setup_.growth.draws_thresholds)
    highest = rank_keys(context_, keys, setup_.growth.resolution, column);
  else
    column.close_reach = Index{1} << 32;
  if (highest <= 0xffff) {
    column.key_bytes = highest <= 0xff ? 1 : 2;
    Buffer<char> narrow(std::ssize(keys) * column.key_bytes);
    with_key_type(column.key_bytes, [&]<class Key>(Key) {
      std::ranges::copy(keys, reinterpret_cast<Key*>(narrow.data()));
    });
    column.keys = std::move(narrow);
  }
  slot.is_coded.store(true, std::memory_order_release);
}

}  // namespace hasten::cpu
