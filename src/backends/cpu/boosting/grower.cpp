#include "backends/cpu/boosting/grower.hpp"

#include "backends/cpu/boosting/histograms.hpp"
#include "backends/cpu/boosting/sorted_groups.hpp"

namespace hasten::cpu {
namespace {

class CpuGrower final : public Grower {
 public:
  CpuGrower(const Machine& machine, const TrainingSetup& setup,
            std::unique_ptr<BinnedMatrix> matrix, CpuScores& scores, CpuGradients& gradients)
      : machine_(machine),
        objective_(setup.parameters.objective),
        bins_(setup.bins),
        matrix_(std::move(matrix)),
        scores_(scores),
        gradients_(gradients),
        rows_(gradients.row_lists()),
        masks_(setup.parameters, std::ssize(setup.bins.features)),
        histograms_(machine, *matrix_, rows_, masks_, setup.counts_rows),
        scratch_(machine.context) {
    frontier_.limits = growth_limits(setup.parameters.tree, histograms_.bytes_each());
    // Expansions in vain cost a few threads more than extra steps do. Ranks must all step alike.
    if (thread_count(machine.context) <= 4 && machine.context.communicator->size() == 1)
      frontier_.limits.batch = 1;
    expansions_.resize(frontier_.limits.width);
    free_slots_.resize(frontier_.limits.slots);
    slot_holders_.resize(frontier_.limits.slots);
    frontier_.expansions = expansions_.data();
    frontier_.free_slots = free_slots_.data();
    frontier_.slot_holders = slot_holders_.data();
  }

  void start(const TreeSetup& setup) override {
    tree_ = setup;
    if (const auto features = masks_.start_tree(setup.key); !features.empty())
      matrix_->narrow_to(features);
    frontier_.rules = setup.rules;
    make_room(1);
    frontier_.start(setup.totals, setup.rows, setup.key);
  }

  void build() override {
    builds_.clear();
    if (frontier_.node_count == 1 && frontier_.first_new == 0 && nodes_[0].searched)
      builds_.push_back({0});
    for (const Expansion& expansion : expansions()) {
      const std::int32_t left = nodes_[expansion.parent].left;
      for (const int side : {0, 1}) {
        const HistogramSource source =
            histogram_source(expansion, side, nodes_[left].rows, nodes_[left + 1].rows);
        nodes_[left + side].slot = source.slot;
        if (source.is_built)
          builds_.push_back({left + side, expansion.subtracts ? left + 1 - side : none});
      }
    }
    histograms_.build(step());
  }

  void merge_histograms(const Merge& merge) override { histograms_.merge(step(), merge); }

  void evaluate() override {
    histograms_.evaluate(step(), [&](std::int32_t node, FoundSplit& found) {
      if (!nodes_[node].split.loses_to(found.split.gain, found.split.feature)) return;
      nodes_[node].split = found.split;
      right_bins_[node] = std::move(found.right_bins);
    });
  }

  void select() override {
    make_room(frontier_.node_count + 2 * frontier_.limits.width);
    frontier_.select();
  }

  void partition() override {
    Index rows = 0;
    directions_.resize(std::max<std::size_t>(directions_.size(), frontier_.expansion_count));
    for (Index e = 0; e < frontier_.expansion_count; ++e) {
      rows += nodes_[expansions_[e].parent].rows;
      fill_directions(expansions_[e].parent, directions_[e]);
    }
    const Index shards = rows_.shards();
    const Index cost = 32 * rows / std::max<Index>(shards, 1);
    matrix_->in_windows(shards, [&](Range window) {
      parallel_for(machine_.context, chunks_by_cost(window.count, cost),
                   [&](Range run, int worker) {
                     for (Index s = window.first + run.first; s < window.first + run.end(); ++s) {
                       for (Index list = s; list < rows_.lists(); list += shards)
                         partition_list(list, scratch_[worker]);
                     }
                   });
    });
    for (Index node = frontier_.first_new; node < frontier_.node_count; ++node)
      nodes_[node].rows = rows_.count(node);
  }

  void merge_rows(const Merge& merge) override {
    const auto fresh =
        std::span(nodes_).subspan(frontier_.first_new, frontier_.node_count - frontier_.first_new);
    std::vector<std::int64_t> counts;
    for (const GrowingNode& node : fresh) counts.push_back(node.rows);
    merge(counts);
    for (std::size_t i = 0; i < fresh.size(); ++i) fresh[i].rows = counts[i];
  }

  bool is_finished() override { return frontier_.first_new == frontier_.node_count; }
  void repeat(const std::function<void()>& step) override { step(); }

  GrownTree read() override {
    return {{nodes_.begin(), nodes_.begin() + frontier_.node_count},
            {std::move_iterator(right_bins_.begin()),
             std::move_iterator(right_bins_.begin() + frontier_.node_count)},
            frontier_.last_committed};
  }

  std::unique_ptr<SortedGroups> sort_residuals(std::span<const std::int32_t> leaves,
                                               double weight_scale) override {
    return with_type(scores_.dtype(), [&]<class T>(T) {
      return scores_.weights<T>().empty() ? residuals<T, false>(leaves, weight_scale)
                                          : residuals<T, true>(leaves, weight_scale);
    });
  }

  void add_leaves(std::span<const std::int32_t> leaves, Doubles values) override {
    const Index shards = rows_.shards();
    parallel_for(machine_.context,
                 chunks_by_cost(shards, 16 * scores_.rows() / std::max<Index>(shards, 1)),
                 [&](Range range, int) {
                   with_type(scores_.dtype(), [&]<class T>(T) {
                     for (Index s = range.first; s < range.end(); ++s) {
                       T* scores = scores_.scores<T>(tree_.output) + rows_.first_row(s);
                       for (Index list = s; list < rows_.lists(); list += shards) {
                         for (std::size_t k = 0; k < leaves.size(); ++k) {
                           const auto value = static_cast<T>(values[k]);
                           for (const std::uint16_t row : rows_.rows(list, leaves[k]))
                             scores[row] += value;
                         }
                       }
                     }
                   });
                 });
  }

 private:
  [[nodiscard]] Step step() const {
    return {tree_, nodes_.data(), gradients_.drawn_pairs(tree_.output), builds_};
  }
  [[nodiscard]] std::span<const Expansion> expansions() const {
    return std::span(expansions_).first(frontier_.expansion_count);
  }

  void make_room(std::size_t nodes) {
    if (nodes <= nodes_.size()) return;
    nodes_.resize(2 * nodes);
    right_bins_.resize(2 * nodes);
    queue_.resize(2 * nodes);
    pending_.resize(2 * nodes);
    frontier_.nodes = nodes_.data();
    frontier_.queue.items = queue_.data();
    frontier_.pending.items = pending_.data();
  }

  /// For each code, whether it goes left.
  void fill_directions(std::int32_t node, std::vector<std::uint8_t>& goes_left) const {
    const Split& split = nodes_[node].split;
    const FeatureBins& feature = bins_.features[split.feature];
    goes_left.assign(feature.count + 1, feature.categorical ? 1 : 0);
    if (feature.categorical) {
      for (const std::int32_t bin : right_bins_[node]) goes_left[bin] = 0;
    } else {
      std::fill_n(goes_left.begin(), split.bin + 1, 1);
    }
    goes_left.back() = split.missing_left ? 1 : 0;
  }

  void partition_list(Index list, Buffer<std::uint16_t>& scratch) {
    const HistogramRoutines& routines = machine_.routines.histograms;
    const Range shard = rows_.shard(list % rows_.shards());
    std::uint16_t* spread_codes = scratch.reserve(2 * shard.count + 64);
    std::uint16_t* right_rows = spread_codes + shard.count;
    for (Index e = 0; e < frontier_.expansion_count; ++e) {
      const std::int32_t node = expansions_[e].parent;
      const auto rows = rows_.rows(list, node);
      Index left = 0;
      if (!rows.empty()) {
        const Codes codes = matrix_->codes(nodes_[node].split.feature, shard, rows, spread_codes);
        const std::uint8_t* goes_left = directions_[e].data();
        left = codes.narrow != nullptr
                   ? routines.partition_narrow(rows.data(), std::ssize(rows), codes.narrow,
                                               goes_left, right_rows)
                   : routines.partition_wide(rows.data(), std::ssize(rows), codes.wide, goes_left,
                                             right_rows);
      }
      rows_.add_children(list, node, left);
    }
  }

  template <class T, bool Weighted>
  std::unique_ptr<SortedGroups> residuals(std::span<const std::int32_t> leaves,
                                          double weight_scale) const {
    using Sorted = SortedValues<T, Weighted>;
    std::vector<Index> sizes;
    for (const std::int32_t leaf : leaves) sizes.push_back(rows_.count(leaf));
    auto sorted = std::make_unique<Sorted>(sizes);
    const T* scores = scores_.scores<T>(tree_.output);
    const auto labels = scores_.labels<T>(objective_.label_of(tree_.output));
    PerWorker<Buffer<typename Sorted::Item>> scratch(machine_.context);
    parallel_for(machine_.context, std::ssize(leaves), [&](Index k, int worker) {
      auto* place = sorted->begin(k);
      for (Index s = 0; s < rows_.shards(); ++s) {
        const Index first_row = rows_.first_row(s);
        for (const Index offset : rows_.rows(s, leaves[k])) {
          const Index row = first_row + offset;
          place = Sorted::put(place, labels[row] - scores[row],
                              fixed_weight(scores_.weights<T>(), row, weight_scale));
        }
      }
      sorted->finish(k, place, 0, scratch[worker]);
    });
    return sorted;
  }

  Machine machine_;
  const Objective& objective_;
  const Bins& bins_;
  std::unique_ptr<BinnedMatrix> matrix_;
  CpuScores& scores_;
  CpuGradients& gradients_;
  RowLists& rows_;
  FeatureMasks masks_;
  Histograms histograms_;
  PerWorker<Buffer<std::uint16_t>> scratch_;

  TreeSetup tree_;
  Frontier frontier_;
  std::vector<GrowingNode> nodes_;
  std::vector<std::vector<std::int32_t>> right_bins_;
  std::vector<WaitingNode> queue_;
  std::vector<WaitingNode> pending_;
  std::vector<std::int32_t> free_slots_;
  std::vector<std::int32_t> slot_holders_;
  std::vector<Expansion> expansions_;
  std::vector<Build> builds_;
  std::vector<std::vector<std::uint8_t>> directions_;
};

}  // namespace

std::unique_ptr<Grower> make_grower(const Machine& machine, const TrainingSetup& setup,
                                    std::unique_ptr<BinnedMatrix> matrix, CpuScores& scores,
                                    CpuGradients& gradients) {
  return std::make_unique<CpuGrower>(machine, setup, std::move(matrix), scores, gradients);
}

}  // namespace hasten::cpu
