#include "backends/gpu/boosting/grower.hpp"

#include <bit>
#include <cstring>

#include "backends/gpu/boosting/feature_masks.hpp"
#include "backends/gpu/boosting/histograms.hpp"
#include "backends/gpu/boosting/leaves.hpp"
#include "backends/gpu/boosting/search.hpp"
#include "kernels/boosting/feature_draws.hpp"

namespace hasten::gpu {
namespace {

Index words_each(const TrainingSetup& setup, const Layout& layout) {
  return round_up(std::max<Index>(layout.entries, 1) * entry_words(setup.counts_rows), 4);
}

/// Counting those of the expansions that are never committed.
Index most_leaves(const TrainingSetup& setup) {
  const TreeOptions& options = setup.parameters.tree;
  Index most = std::max<Index>(setup.rows, 2);
  if (options.max_depth > 0 && options.max_depth < 40)
    most = std::min(most, Index{1} << options.max_depth);
  if (options.max_leaves > 0 && options.max_leaves < most)
    most = std::min(most, 3 * options.max_leaves);
  return most;
}

/// All slots are allocated at once, so there are no more than the tree can use.
GrowthLimits device_limits(const TrainingSetup& setup, const Layout& layout) {
  const Index mask_bytes = restricts_features(setup.parameters) ? std::ssize(layout.features) : 0;
  GrowthLimits limits =
      growth_limits(setup.parameters.tree, 8 * words_each(setup, layout) + mask_bytes);
  if (limits.slots >= most_leaves(setup)) {
    limits.slots = static_cast<std::int32_t>(most_leaves(setup));
    if (!setup.parameters.tree.choose_features) limits.width = limits.slots / 2;
  }
  limits.width = std::min(limits.width, widest_step);
  // A step costs a GPU as much as many expansions do.
  limits.batch = std::max(limits.batch, 20);
  return limits;
}

/// Between their slots and `joined`, where a step's histograms lie end to end for one message.
void move_built(Queue& queue, const TreeState& state, Index count, std::int64_t* joined,
                bool gathers) {
  const Build* builds = state.builds;
  std::int64_t* slots = state.histograms;
  const Index words = state.words_each;
  for_each(queue, count * words, [=] HASTEN_KERNEL(Index i) {
    std::int64_t& kept = slots[builds[i / words].slot * words + i % words];
    if (gathers)
      joined[i] = kept;
    else
      kept = joined[i];
  });
}

class DeviceGrower final : public Grower {
 public:
  DeviceGrower(Queue& queue, const TrainingSetup& setup, BinnedMatrix matrix,
               const DeviceScores& scores, const DeviceGradients& gradients)
      : queue_(queue),
        gradients_(gradients),
        matrix_(std::move(matrix)),
        limits_(device_limits(setup, matrix_.layout())),
        histograms_(queue, matrix_, scores.rows()),
        search_(queue, matrix_.layout(), limits_.width),
        masks_(queue, setup.parameters, std::ssize(setup.bins.features), limits_.width),
        leaves_(queue, setup.parameters.rules, scores, gradients.places()),
        most_nodes_(2 * most_leaves(setup)),
        needs_host_(queue.context().communicator->size() > 1 ||
                    setup.parameters.tree.choose_features) {
    // A shallow tree takes a step for each level, and one to find that it is done.
    const bool by_levels = limits_.order != NodeOrder::by_gain && limits_.max_depth < 16;
    steps_ = needs_host_ ? 1 : by_levels ? limits_.max_depth + 1 : 8;
    allocate_steps(setup, scores.rows());
    make_room(1);
  }

  void start(const TreeSetup& setup) override {
    output_ = setup.output;
    start_tree(queue_, state_, frontier_, setup, gradients_.drawn_pairs(output_),
               gradients_.drawn_rows());
  }

  void build() override { histograms_.build(state_); }

  void merge_histograms(const Merge& merge) override {
    const Index count = fetch(state_.header, 1)[0].builds;
    if (count * state_.words_each > joined_.size()) joined_ = {queue_, count * state_.words_each};
    move_built(queue_, state_, count, joined_.data(), true);
    merge({joined_.data(), static_cast<std::size_t>(count * state_.words_each)});
    move_built(queue_, state_, count, joined_.data(), false);
  }

  void evaluate() override {
    masks_.fill(state_);
    search_.evaluate(state_);
  }

  void select() override { select_nodes(queue_, state_, matrix_); }
  void partition() override { partition_rows(queue_, state_, matrix_); }

  void merge_rows(const Merge& merge) override {
    const Index count = 2 * fetch(state_.lists, 1)[0].expansion_count;
    if (count > 0 && state_.all_rows != state_.local_rows)
      queue_.stream().copy(state_.local_rows, state_.all_rows, 8 * count);
    merge({state_.all_rows, static_cast<std::size_t>(count)});
  }

  void repeat(const std::function<void()>& step) override {
    if (needs_host_) return step();
    recording_->run(queue_.stream(), [&] {
      for (int i = 0; i < steps_; ++i) step();
    });
  }

  /// The nodes come along with the frontier, since the tree is most often done.
  bool is_finished() override {
    const Index guess = needs_host_ ? 0 : std::min<Index>(routes_.size(), 1024);
    fetched_.resize(sizeof(Frontier) + guess * sizeof(GrowingNode));
    queue_.download(tree_.data(), fetched_.data(), std::ssize(fetched_));
    std::memcpy(&frontier_, fetched_.data(), sizeof frontier_);
    if (frontier_.first_new < frontier_.node_count) {
      make_room(frontier_.node_count);
      return false;
    }
    const auto* nodes = reinterpret_cast<const GrowingNode*>(fetched_.data() + sizeof(Frontier));
    if (frontier_.node_count <= guess)
      nodes_.assign(nodes, nodes + frontier_.node_count);
    else
      nodes_ = fetch(frontier_.nodes, frontier_.node_count);
    return true;
  }

  GrownTree read() override {
    GrownTree grown{nodes_, {}, frontier_.last_committed};
    const Index words = state_.set_words;
    if (words == 0) return grown;
    const std::vector<std::uint32_t> sets = right_sets_.read(0, std::ssize(nodes_) * words);
    grown.right_bins.resize(nodes_.size());
    for (Index node = 0; node < std::ssize(nodes_); ++node) {
      const FeatureCodes& feature = matrix_.layout().features[nodes_[node].split.feature];
      if (!nodes_[node].committed || feature.address.categorical == 0) continue;
      for (std::int32_t bin = 0; bin < feature.bins; ++bin) {
        if ((sets[node * words + bin / 32] >> (bin % 32) & 1) != 0)
          grown.right_bins[node].push_back(bin);
      }
    }
    return grown;
  }

  std::unique_ptr<SortedGroups> sort_residuals(std::span<const std::int32_t> leaves,
                                               double weight_scale) override {
    leaves_.assign(nodes_, leaves);
    return leaves_.sort_residuals(output_, weight_scale);
  }

  void add_leaves(std::span<const std::int32_t> leaves, Doubles values) override {
    leaves_.assign(nodes_, leaves);
    leaves_.add(output_, values);
  }

 private:
  template <class T>
  T* allocate(Index count) {
    return static_cast<T*>(memory_.emplace_back(queue_.allocate(count * sizeof(T))).get());
  }

  template <class T>
  std::vector<T> fetch(const T* device, Index count) {
    std::vector<T> values(count);
    queue_.download(device, values.data(), count * sizeof(T));
    return values;
  }

  void allocate_steps(const TrainingSetup& setup, Index rows) {
    const Index new_nodes = 2 * limits_.width;
    frontier_.limits = limits_;
    state_.expansions = frontier_.expansions = allocate<Expansion>(limits_.width);
    frontier_.free_slots = allocate<std::int32_t>(limits_.slots);
    frontier_.slot_holders = allocate<std::int32_t>(limits_.slots);
    state_.words_each = words_each(setup, matrix_.layout());
    state_.rows = rows;
    state_.features = std::ssize(setup.bins.features);
    state_.width = limits_.width;
    state_.numerical_parts = search_.numerical_parts();
    state_.categorical_parts = search_.categorical_parts();
    state_.set_words = search_.set_words();
    state_.counts_rows = setup.counts_rows;
    state_.sampled = setup.parameters.sampling.rows < 1;
    state_.header = allocate<TreeHeader>(1);
    state_.all_rows = state_.local_rows = allocate<std::int64_t>(new_nodes);
    if (queue_.context().communicator->size() > 1)
      state_.all_rows = allocate<std::int64_t>(new_nodes);
    state_.listed_rows = allocate<int>(new_nodes);
    state_.sources = allocate<HistogramSource>(new_nodes);
    state_.builds = allocate<Build>(new_nodes);
    state_.masks = masks_.data();
    state_.candidates = allocate<Split>(new_nodes * state_.parts());
    state_.candidate_sets =
        allocate<std::uint32_t>(new_nodes * state_.categorical_parts * state_.set_words);
    state_.places = gradients_.places();
    state_.list = allocate<std::int32_t>(rows);
    state_.histograms = allocate<std::int64_t>(limits_.slots * state_.words_each);
  }

  template <class T>
  T* enlarge(Array<T>& array, Index size) {
    const Array<T> old = std::exchange(array, {queue_, size});
    array.fill_bytes(0);
    if (old.size() > 0) queue_.stream().copy(old.data(), array.data(), old.size() * sizeof(T));
    return array.data();
  }

  /// For all that the next steps can add to `nodes`.
  void make_room(Index nodes) {
    const Index needed = std::min(nodes + Index{2} * steps_ * limits_.width, most_nodes_);
    if (needed <= routes_.size()) return;
    const Index room = std::min(nodes + needed, most_nodes_);
    char* tree = enlarge(tree_, sizeof(Frontier) + room * sizeof(GrowingNode));
    state_.lists = reinterpret_cast<Frontier*>(tree);
    state_.nodes = frontier_.nodes = reinterpret_cast<GrowingNode*>(tree + sizeof(Frontier));
    state_.routes = enlarge(routes_, room);
    state_.right_sets = enlarge(right_sets_, room * state_.set_words);
    frontier_.queue.items = enlarge(committed_leaves_, room);
    frontier_.pending.items = enlarge(pending_, room);
    queue_.upload(&frontier_, tree, sizeof frontier_);
    recording_ = std::make_unique<Recording>();
  }

  Queue& queue_;
  const DeviceGradients& gradients_;
  BinnedMatrix matrix_;
  GrowthLimits limits_;
  Histograms histograms_;
  Search search_;
  FeatureMasks masks_;
  Leaves leaves_;
  Index most_nodes_;
  bool needs_host_;  ///< Between one kernel of a step and the next.
  int steps_ = 1;
  std::unique_ptr<Recording> recording_;

  TreeState state_{};
  std::vector<std::shared_ptr<void>> memory_;
  Array<char> tree_;  ///< The frontier, and then its nodes.
  Array<Route> routes_;
  Array<std::uint32_t> right_sets_;
  Array<WaitingNode> committed_leaves_;
  Array<WaitingNode> pending_;

  Index output_ = 0;
  Frontier frontier_;  ///< As last read; its pointers are the device's.
  std::vector<char> fetched_;
  std::vector<GrowingNode> nodes_;
  Array<std::int64_t> joined_;
};

}  // namespace

Index grower_bytes(const TrainingSetup& setup, const Layout& layout, Index rows) {
  return 4 * rows + 8 * words_each(setup, layout) * device_limits(setup, layout).slots;
}

std::unique_ptr<Grower> make_grower(Queue& queue, const TrainingSetup& setup, BinnedMatrix matrix,
                                    const DeviceScores& scores, const DeviceGradients& gradients) {
  return std::make_unique<DeviceGrower>(queue, setup, std::move(matrix), scores, gradients);
}

}  // namespace hasten::gpu
