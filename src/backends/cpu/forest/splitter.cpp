#include "backends/cpu/forest/splitter.hpp"

#include "backends/cpu/forest/dense_columns.hpp"
#include "backends/cpu/forest/feature_stream.hpp"
#include "backends/cpu/forest/row_store.hpp"
#include "backends/cpu/forest/search.hpp"
#include "backends/cpu/forest/sparse_columns.hpp"
#include "core/constants.hpp"
#include "core/dense.hpp"
#include "core/radix_sort.hpp"
#include "kernels/forest/bins.hpp"

namespace hasten::cpu {
namespace {

constexpr SplitKey lowest_key = std::numeric_limits<SplitKey>::min();
constexpr SplitKey highest_key = std::numeric_limits<SplitKey>::max();

/// The keys up to this one are those of the values up to the threshold.
SplitKey key_up_to(double threshold) {
  const auto nearest = static_cast<float>(threshold);
  return raw_key(nearest) - static_cast<SplitKey>(nearest > threshold);
}

double threshold_between(float below, float above) {
  return std::isnan(above) ? infinity : below / 2.0 + above / 2.0;
}

/// Returns whether there were any. They get the key that `choose(list)` gives for the others.
template <class Choose>
bool move_missing(KeyList& list, SplitKey missing_key, const Choose& choose) {
  if (list.high != missing_key) return false;
  const std::span keys(list.keys, list.count);
  SplitKey high = lowest_key;
  for (const SplitKey key : keys) high = std::max(high, key == missing_key ? lowest_key : key);
  list.high = high;
  const SplitKey chosen = choose(list);
  for (SplitKey& key : keys) key = key == missing_key ? chosen : key;
  return true;
}

class CpuSplitter final : public Splitter {
 public:
  CpuSplitter(const Machine& machine, const ForestSetup& setup, CodedTable& table)
      : machine_(machine),
        setup_(setup),
        growth_(setup.growth),
        is_ranked_(!setup.X.is_sparse() && !setup.is_binned() && !growth_.draws_thresholds),
        summarizer_(setup),
        search_(machine_, setup),
        keys_(setup.X.rows() + most_ranked) {
    if (setup.X.is_sparse())
      sparse_ =
          std::make_unique<SparseReader>(static_cast<SparseColumns&>(table), growth_.max_features);
    else
      dense_ = &static_cast<DenseColumns&>(table);
  }

  void start(const RowSample& sample, std::uint32_t seed) override {
    store_.start(sample, setup_.targets);
    search_.start(sample);
    stream_.start(setup_.is_binned() ? 0 : setup_.X.columns(), seed);
    if (!sparse_) return;
    sparse_->start();
    sparse_->place(sample.rows, 0);
  }

  [[nodiscard]] Index most_nodes() const override { return 1; }

  void split(std::span<const OpenNode> nodes, NodeSplit* splits, double* sums) override {
    const OpenNode& node = nodes[0];
    NodeSplit& split = *splits = {};
    rows_ = store_.of(node).rows;
    key_ = node.key;
    if (sparse_) sparse_->enter(rows_, node.first);
    search_.enter(node, store_.of(node));
    split.known_constants = try_drawn_features(node.known_constants);
    if (!divide(node, search_.best().last_left, split)) {
      // The best lies between close values. That is rare, and only then are they looked for.
      search_.enter(node, store_.of(node));
      SplitKey last_left = 0;
      for (const Index feature : searched_) try_with_close_values_merged(feature, last_left);
      divide(node, last_left, split);
    }
    if (split.feature < 0) return;
    const WeightedRows divided = store_.of(node, 1);
    const Index left = search_.best().left_rows;
    split.sides = {summarizer_(divided.part(0, left), sums),
                   summarizer_(divided.part(left, divided.size() - left), sums + setup_.width())};
    if (sparse_) sparse_->place(divided.rows, node.first);
  }

  /// Each look at X misses the cache, and here those waits overlap.
  void finish(std::span<DecisionNode> nodes) override {
    for (DecisionNode& node : nodes.first(is_ranked_ ? nodes.size() : 0)) {
      if (node.left < 0) continue;
      const auto [below, above] = std::bit_cast<RowPair>(node.threshold);
      node.threshold =
          threshold_between(value_in(below, node.feature), value_in(above, node.feature));
    }
  }

 private:
  /// The rows on either side of a split, which stand in for its threshold until `finish`.
  using RowPair = std::array<std::int32_t, 2>;

  [[nodiscard]] float value_in(Index row, Index feature) const {
    return static_cast<float>(value_at(setup_.X.dense(), row, feature));
  }
  /// Of a place whose key is still as it was gathered.
  [[nodiscard]] float value_of(Index place, Index feature) const {
    return is_ranked_ ? value_in(rows_[place], feature) : raw_value(keys_[place]);
  }
  [[nodiscard]] bool are_close(float lower, float higher) const {
    return cpu::are_close(lower, higher, growth_.resolution);
  }
  bool has_close(Index feature, Index lower_place, Index higher_place) {
    return (sparse_ || (*dense_)[feature].may_be_close(keys_[lower_place], keys_[higher_place])) &&
           are_close(value_of(lower_place, feature), value_of(higher_place, feature));
  }

  Index try_drawn_features(Index known_constants) {
    searched_.clear();
    const auto varies = [&](Index feature) {
      if (rows_.size() > 1 << 12) checkpoint(machine_.context);
      const bool is_searched = sparse_ ? try_sparse(feature) : try_dense(feature);
      if (is_searched) searched_.push_back(feature);
      return is_searched;
    };
    if (!setup_.is_binned()) return stream_.visit(known_constants, growth_.max_features, varies);
    const auto features = static_cast<std::uint32_t>(setup_.X.columns());
    const FeatureOrder order(key_, features);
    for (std::uint32_t turn = 0; turn < features && !search_.is_settled() &&
                                 (turn < growth_.max_features || searched_.empty());
         ++turn)
      varies(order[turn]);
    return 0;
  }

  /// These two return whether the feature varies.
  bool try_dense(Index feature) {
    const DenseColumn& column = (*dense_)[feature];
    const KeyList list = dense_->gather(column, rows_, keys_.data());
    if (list.low == list.high) return false;
    const auto value = [&](SplitKey key) {
      return is_ranked_
                 ? value_of(std::find(list.keys, list.keys + list.count, key) - list.keys, feature)
                 : raw_value(key);
    };
    if (column.may_be_close(list.low, list.high) && are_close(value(list.low), value(list.high)))
      return false;
    if (growth_.draws_thresholds)
      try_drawn_threshold(feature, column, list);
    else if (!search_.is_settled())
      try_both_sides(feature, column.missing_key, list);
    return true;
  }

  bool try_sparse(Index feature) {
    if (!sparse_->may_hold(feature)) return false;
    const auto [negative, positive] = sparse_->read(feature);
    const bool has_zeros = negative.count + positive.count < std::ssize(rows_);
    const float low =
        raw_value(std::min({negative.low, positive.low, has_zeros ? 0 : highest_key}));
    const float high =
        raw_value(std::max({negative.high, positive.high, has_zeros ? 0 : lowest_key}));
    if (are_close(low, high)) return false;
    if (growth_.draws_thresholds) {
      const double threshold = draw_threshold(low, high);
      search_.begin({feature, false, threshold});
      search_.try_one(threshold < 0 ? negative : positive, key_up_to(threshold), threshold >= 0);
    } else if (!search_.is_settled()) {
      search_.begin({feature});
      if (negative.count > 0) search_.try_all(negative);
      if (positive.count > 0) search_.try_all_on_right(positive);
    }
    return true;
  }

  double draw_threshold(float low, float high) {
    const double threshold = stream_.between(low, high);
    return threshold == high ? low : threshold;
  }

  void try_drawn_threshold(Index feature, const DenseColumn& column, KeyList list) {
    SplitFamily family{feature};
    SplitKey last_left = 0;
    const auto draw = [&](const KeyList& present, bool has_missing) {
      if (setup_.is_binned()) {
        const DrawnBin bin = draw_bin(key_, static_cast<int>(feature),
                                      setup_.middles[feature].data(), present.low, present.high);
        last_left = bin.last_left;
        family.missing_left = has_missing && bin.missing_left;
        family.drawn_threshold = bin_threshold(setup_.cuts[feature], last_left, last_left + 1);
      } else {
        const auto draw_side = [&] { family.missing_left = has_missing && stream_.below(2) == 1; };
        if (growth_.quirks.draws_missing_side_first) draw_side();
        family.drawn_threshold = draw_threshold(raw_value(present.low), raw_value(present.high));
        if (!growth_.quirks.draws_missing_side_first) draw_side();
        last_left = key_up_to(family.drawn_threshold);
      }
      return family.missing_left ? lowest_key : highest_key;
    };
    if (!move_missing(list, column.missing_key,
                      [&](const KeyList& present) { return draw(present, true); }))
      draw(list, false);
    if (search_.is_settled()) return;
    search_.begin(family);
    search_.try_one(list, last_left, false);
  }

  void try_both_sides(Index feature, SplitKey missing_key, KeyList list) {
    const bool has_missing =
        move_missing(list, missing_key, [](const KeyList& present) { return present.high + 1; });
    list.high += has_missing ? 1 : 0;
    search_.begin({feature});
    search_.try_all(list);
    if (!has_missing) return;
    const BestSplit& best = search_.best();
    const bool missing_alone_leads =
        best.family.feature == feature && best.last_left >= list.high - 1;
    move_missing(list, list.high, [](const KeyList& present) { return present.low - 1; });
    search_.begin({feature, true}, list.low--);
    if (missing_alone_leads && growth_.quirks.tries_missing_alone_last) search_.let_tie_win();
    search_.try_all(list);
  }

  KeyList gather(Index feature) {
    return sparse_ ? sparse_->gather(feature, keys_.data())
                   : dense_->gather((*dense_)[feature], rows_, keys_.data());
  }
  SplitKey missing_key(Index feature) {
    return sparse_ ? highest_key : (*dense_)[feature].missing_key;
  }

  /// Each key becomes the highest of its chain of close values. If the feature takes the lead,
  /// `last_left` becomes the end of a chain, where that of a bucket may lie within the next.
  void try_with_close_values_merged(Index feature, SplitKey& last_left) {
    checkpoint(machine_.context);
    KeyList list = gather(feature);
    std::vector<std::int32_t> order(2 * list.count);
    std::iota(order.begin(), order.end(), 0);
    radix_sort(std::span(order).first(list.count), &order[list.count], [&](std::int32_t place) {
      return static_cast<std::uint32_t>(list.keys[place]) ^ 0x80000000U;
    });
    float above = NAN;
    for (Index i = list.count - 1; i >= 0; --i) {
      const float own = value_of(order[i], feature);
      if (!are_close(own, std::exchange(above, own))) list.low = list.keys[order[i]];
      list.keys[order[i]] = list.low;
    }
    try_both_sides(feature, missing_key(feature), list);
    const BestSplit& best = search_.best();
    if (best.family.feature != feature) return;
    last_left = lowest_key;
    for (const SplitKey key : std::span(list.keys, list.count)) {
      if (key <= best.last_left) last_left = std::max(last_left, key);
    }
  }

  /// Takes the best split, if any, down a level. Returns false if it is not allowed after all.
  bool divide(const OpenNode& node, SplitKey last_left, NodeSplit& split) {
    const BestSplit& best = search_.best();
    const Index feature = best.family.feature;
    if (feature < 0) return true;
    KeyList list = gather(feature);
    const bool has_missing = move_missing(list, missing_key(feature), [&](const KeyList&) {
      return best.family.missing_left ? lowest_key : highest_key;
    });
    const auto [below, above] = store_.divide(node, list.keys, last_left, best.left_rows);
    if (growth_.draws_thresholds) {
      split.threshold = best.family.drawn_threshold;
    } else if (setup_.is_binned()) {
      split.threshold = bin_threshold(setup_.cuts[feature], list.keys[below], list.keys[above]);
    } else if (has_close(feature, below, above)) {
      return false;
    } else {
      split.threshold = is_ranked_
                            ? std::bit_cast<double>(RowPair{rows_[below], rows_[above]})
                            : threshold_between(value_of(below, feature), value_of(above, feature));
    }
    split.feature = feature;
    split.missing_left = has_missing ? best.family.missing_left : 2 * best.left_rows > list.count;
    return true;
  }

  Machine machine_;
  const ForestSetup& setup_;
  const TreeGrowth& growth_;
  bool is_ranked_;
  DenseColumns* dense_ = nullptr;
  std::unique_ptr<SparseReader> sparse_;
  Summarizer summarizer_;
  SplitSearch search_;
  FeatureStream stream_;
  RowStore store_;
  Buffer<SplitKey> keys_;
  // Of the current node.
  std::span<const std::int32_t> rows_;
  std::uint64_t key_ = 0;
  std::vector<Index> searched_;
};

}  // namespace

std::unique_ptr<Splitter> make_splitter(const Machine& machine, const ForestSetup& setup,
                                        CodedTable& table) {
  return std::make_unique<CpuSplitter>(machine, setup, table);
}

}  // namespace hasten::cpu
