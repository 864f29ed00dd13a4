#include "backends/cpu/forest/search.hpp"

namespace hasten::cpu {
namespace {

/// A bound is tight enough if a bucket has well under the square root of the node's rows.
Buckets buckets_for(const KeyList& list, Index most) {
  const Buckets exact{list.low, 0, 0};
  const std::uint32_t span = exact.of(list.high);
  if (span < std::min(most, std::max<Index>(list.count / 4, std::min<Index>(list.count, 16))))
    return {list.low, 0, span + 1};
  const int wanted = std::min<int>(std::bit_width(static_cast<std::uint64_t>(list.count)) / 2 + 2,
                                   std::bit_width(static_cast<std::uint64_t>(most)) - 1);
  const int shift = std::max<int>(std::bit_width(span) - wanted, 0);
  return {list.low, shift, (span >> shift) + 1};
}

}  // namespace

SplitSearch::SplitSearch(const Machine& machine, const ForestSetup& setup)
    : machine_(machine),
      setup_(setup),
      tally_(machine.routines.forest, setup),
      gains_(tally_.totals().stride),
      part_of_bucket_(tally_.totals().stride),
      rest_(2 + 2 * setup.width()) {}

void SplitSearch::start(const RowSample& sample) {
  limits_ = {setup_.growth.min_leaf_rows, setup_.growth.min_leaf_share * sample.weight};
  tally_.start(sample, limits_);
}

void SplitSearch::enter(const OpenNode& node, const WeightedRows& rows) {
  tally_.enter(node, rows);
  allowed_ = node.allowed;
  const double* whole = tally_.whole();
  node_score_ = tally_.scorecard().side_score(whole[0], [&](int k) { return whole[2 + k]; });
  best_ = {};
  least_gain_ = 0;
  is_settled_ = false;
}

void SplitSearch::begin(const SplitFamily& family, SplitKey least_key) {
  family_ = family;
  least_key_ = least_key;
  direction_ = setup_.growth.monotone.empty() ? 0 : setup_.growth.monotone[family.feature];
  tie_rows_ = 0;
}

template <class LastKey>
void SplitSearch::consider(const double* left, Index stride, const LastKey& last_key) {
  const double* whole = tally_.whole();
  const double weights[] = {left[0], whole[0] - left[0]};
  const auto rows = static_cast<Index>(left[stride]);
  if (!limits_.allow(rows, weights[0]) ||
      !limits_.allow(static_cast<Index>(whole[1]) - rows, weights[1]))
    return;
  const auto left_sum = [&](int k) { return left[(2 + k) * stride]; };
  const auto right_sum = [&](int k) { return whole[2 + k] - left_sum(k); };
  if (direction_ != 0 &&
      !is_monotone(direction_, allowed_, left_sum(0) / weights[0], right_sum(0) / weights[1]))
    return;
  const HostScorecard card = tally_.scorecard();
  const double score =
      card.side_score(weights[0], left_sum) + card.side_score(weights[1], right_sum);
  if (!(score > best_.score || (score == best_.score && rows < tie_rows_))) return;
  const SplitKey key = last_key();
  if (key < least_key_) return;
  best_ = {family_, key, rows, score};
  tie_rows_ = rows;
  is_settled_ = whole[1] == 2 || (has_classes(card.criterion) && score == 0);
  least_gain_ = std::max((score - node_score_) * (1 - 0x1p-24) - tally_.noise(), 0.0);
}

template <class LastKey>
void SplitSearch::try_positions(const LastKey& last_key) {
  const RunningTotals& totals = tally_.totals();
  const double* gains = gains_.data();
  const double highest = machine_.routines.forest.gains(totals, gains_.data());
  if (highest < least_gain_) return;
  const auto consider_at = [&](Index p) {
    consider(tally_.at(p + 1), totals.stride, [&] { return last_key(p + 1); });
  };
  // The highest goes first, and as a rule leaves no other a chance.
  const Index top = std::find(gains, gains + totals.last, highest) - gains;
  consider_at(top);
  for (Index p = 0; p < totals.last; ++p) {
    if (gains[p] >= least_gain_ && p != top) consider_at(p);
  }
}

void SplitSearch::search(const KeyList& list, const double* start) {
  if (list.count <= 3 * machine_.lanes<double>() && list.places == nullptr && tally_.is_narrow()) {
    tally_.add_up_to_each(list);
    return try_positions([&](Index position) { return list.keys[position - 1]; });
  }
  const Buckets buckets = buckets_for(list, tally_.most_buckets());
  if (list.count <= most_ranked && (buckets.shift > 0 || buckets.count > list.count)) {
    std::int32_t ranks[most_ranked + 16];
    machine_.routines.forest.rank_keys(list.keys, list.count, ranks);
    tally_.add_up({ranks, list.places, list.count}, {0, 0, list.count}, start);
    try_positions([&](Index position) {
      return list.keys[std::find(ranks, ranks + list.count, tally_.bucket(position)) - ranks];
    });
    return;
  }
  tally_.add_up(list, buckets, start);
  try_positions([&](Index position) {
    return static_cast<SplitKey>(std::min<Index>(
        list.low + ((tally_.bucket(position) + Index{1}) << buckets.shift) - 1, list.high));
  });
  if (buckets.shift > 0 &&
      machine_.routines.forest.bounds(tally_.totals(), gains_.data()) >= least_gain_)
    defer_open_buckets(list, buckets);
}

void SplitSearch::defer_open_buckets(const KeyList& list, const Buckets& buckets) {
  const RunningTotals& totals = tally_.totals();
  const double* counts = tally_.at(totals.stride);
  std::int32_t* part_of = part_of_bucket_.data();
  std::fill_n(part_of, buckets.count, -1);
  std::uint32_t bits[4] = {};
  const Index first_part = std::ssize(parts_);
  for (Index p = 0, joined = -1; p < totals.last; ++p) {
    if (gains_[p] < least_gain_) continue;
    const auto count = static_cast<Index>(counts[p + 1] - counts[p]);
    if (p != joined || parts_.back().count + count > most_ranked) {
      parts_.push_back({arena_size_, 0, std::ssize(start_arena_), 0});
      for (Index plane = 0; plane < tally_.planes(); ++plane)
        start_arena_.push_back(tally_.at(p)[plane * totals.stride]);
    }
    joined = p + 1;
    parts_.back().count += count;
    parts_.back().bound = std::max(parts_.back().bound, gains_[p]);
    const std::int32_t bucket = tally_.bucket(p + 1);
    bits[bucket / 32 % 4] |= 1U << (bucket % 32);
    part_of[bucket] = static_cast<std::int32_t>(parts_.size() - 1);
    arena_size_ += count;
  }

  std::int32_t* picked = picked_.reserve(list.count + most_ranked);
  const Index count = machine_.routines.forest.pick(list.keys, list.count, buckets.low,
                                                    buckets.shift, bits, picked);
  for (const std::int32_t i : std::span(picked, count)) {
    const std::int32_t part = part_of[buckets.of(list.keys[i])];
    if (part < 0) continue;
    const Index at = parts_[part].first++;
    key_arena_[at] = list.keys[i];
    place_arena_[at] = list.places != nullptr ? list.places[i] : i;
  }
  for (Part& part : std::span(parts_).subspan(first_part)) part.first -= part.count;
}

void SplitSearch::try_all(const KeyList& list, const double* start) {
  // A part's own parts go above it, and there is always room for them.
  const auto make_room = [&](Index count) {
    const auto size = static_cast<std::size_t>(arena_size_ + count + most_ranked);
    if (size <= key_arena_.size()) return;
    key_arena_.resize(size);
    place_arena_.resize(size);
  };
  arena_size_ = 0;
  make_room(list.count);
  search(list, start);
  while (!parts_.empty()) {
    const Part part = parts_.back();
    parts_.pop_back();
    std::copy_n(&start_arena_[part.start], tally_.planes(), rest_.begin());
    start_arena_.resize(part.start);
    if (part.bound < least_gain_) continue;
    arena_size_ = part.first + part.count;
    make_room(part.count);
    SplitKey* keys = &key_arena_[part.first];
    KeyList own{keys, &place_arena_[part.first], part.count};
    for (const SplitKey key : std::span(keys, part.count)) {
      own.low = std::min(own.low, key);
      own.high = std::max(own.high, key);
    }
    if (own.low < own.high) search(own, rest_.data());
  }
}

const double* SplitSearch::totals_without(const KeyList& list) {
  // With that shift, keys of one sign are all in the first bucket.
  tally_.add_up(list, {list.low, 31, 1}, nullptr);
  const RunningTotals& totals = tally_.totals();
  for (Index plane = 0; plane < tally_.planes(); ++plane)
    rest_[plane] = tally_.whole()[plane] - tally_.at(totals.last)[plane * totals.stride];
  return rest_.data();
}

void SplitSearch::try_all_on_right(const KeyList& list) {
  const double* start = totals_without(list);
  consider(start, 1, [&] { return list.low - 1; });
  if (list.low < list.high) try_all(list, start);
}

void SplitSearch::try_one(const KeyList& list, SplitKey last_left, bool rest_left) {
  if (list.places == nullptr && tally_.is_narrow()) {
    machine_.routines.forest.sum_up_to(list.keys, list.count, last_left, tally_.amounts(),
                                       rest_.data());
    return consider(rest_.data(), 1, [&] { return last_left; });
  }
  const double* start = rest_left ? totals_without(list) : nullptr;
  for (SplitKey& key : std::span(list.keys, list.count)) key = key > last_left ? 1 : 0;
  tally_.add_up(list, {0, 0, 2}, start);
  const Index position = tally_.totals().last > 0 && tally_.bucket(1) == 0 ? 1 : 0;
  consider(tally_.at(position), tally_.totals().stride, [&] { return last_left; });
}

}  // namespace hasten::cpu
