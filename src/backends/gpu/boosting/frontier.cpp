// One group runs the shared frontier.
#include "backends/gpu/boosting/tree_state.hpp"

namespace hasten::gpu {
namespace {

/// As `LoneThread`, for counters in local memory.
struct GroupTeam {
  Item item;
  Exchange<std::int32_t>* exchange;

  template <class Visit>
  HASTEN_DEVICE void share(std::int32_t count, const Visit& visit) const {
    for (std::int32_t first = 0; first < count; first += group_size)
      visit(first + item.local(), first + item.local() < count);
    item.barrier();
  }
  template <class Work>
  HASTEN_DEVICE void once(const Work& work) const {
    item.barrier();
    if (item.local() == 0) work();
    item.barrier();
  }
  HASTEN_DEVICE std::int32_t add(std::int32_t& counter, std::int32_t amount) const {
    const auto sums = exchange->scan(item, amount);
    const std::int32_t before = counter;
    once([&] { counter = before + sums.total; });
    return before + sums.before;
  }
};

template <class Real>
struct LocalFrontier {
  using Word __attribute__((may_alias)) = std::uint64_t;
  using Words = Several<std::uint64_t, sizeof(BasicFrontier<Real>) / 8>;

  Words words;
  Exchange<std::int32_t> exchange;

  HASTEN_DEVICE BasicFrontier<Real>& frontier() {
    return *reinterpret_cast<BasicFrontier<Real>*>(&words);
  }
  HASTEN_DEVICE void copy(const Item& item, const void* from, void* to) const {
    if (item.local() < static_cast<int>(sizeof(Words) / 8))
      static_cast<Word*>(to)[item.local()] = static_cast<const Word*>(from)[item.local()];
    item.barrier();
  }
};

template <class Real>
struct Start {
  using Local = LocalFrontier<Real>;

  TreeState state;
  BasicFrontier<Real> blank;
  TreeHeader header;
  Sums totals;
  Index rows;
  Index local_rows;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const GroupTeam team{item, &local.exchange};
    team.once([&] {
      local.frontier() = blank;
      *state.header = header;
      state.local_rows[0] = local_rows;
      state.all_rows[0] = rows;
      state.listed_rows[0] = 0;
      state.routes[0].left = none;
    });
    local.frontier().start(totals, rows, header.key, team);
    local.copy(item, &local.words, state.lists);
  }
};

template <class Real>
struct Select {
  using Local = LocalFrontier<Real>;

  TreeState state;
  const FeatureCodes* features;

  HASTEN_DEVICE void take_best(int offset, std::int32_t number) const {
    BasicGrowingNode<Real>& node = state.node<Real>(number);
    const bool searched = node.searched;
    const Index rows = state.all_rows[offset];
    const std::int32_t slot = state.sources[offset].slot;
    int best = none;
    std::int64_t best_gain = 0;
    std::int32_t best_feature = 0;
#pragma unroll 4
    for (int part = 0; part < state.parts(); ++part) {
      const BasicSplit<Real>& split = state.candidate<Real>(offset, part);
      const auto gain = bits_as<std::int64_t>(split.gain);
      const std::int32_t feature = split.feature;
      if (gain > best_gain || (gain == best_gain && feature < best_feature))
        best = part, best_gain = gain, best_feature = feature;
    }
    node.rows = rows;
    node.slot = slot;
    if (!searched || best == none) return;
    node.split = state.candidate<Real>(offset, best);
    for (int w = 0; best >= state.numerical_parts && w < state.set_words; ++w)
      state.right_sets[Index{number} * state.set_words + w] = state.candidate_set(offset, best)[w];
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    local.copy(item, state.lists, &local.words);
    BasicFrontier<Real>& frontier = local.frontier();
    const int settled = frontier.node_count - frontier.first_new;
    if (settled == 0) return;
    for (int i = item.local(); i < settled; i += group_size) take_best(i, frontier.first_new + i);
    item.barrier();
    frontier.select(GroupTeam{item, &local.exchange});
    local.copy(item, &local.words, state.lists);

    const int own = item.local();
    if (own >= frontier.expansion_count) return;
    const std::int32_t parent = state.expansions[own].parent;
    const BasicSplit<Real>& split = state.node<Real>(parent).split;
    const std::int32_t left = frontier.first_new + 2 * own;
    FeatureCodes feature = features[split.feature];
    feature.address.missing_left = split.missing_left ? 1 : 0;
    state.routes[parent] = {feature.address, left, static_cast<std::uint16_t>(split.bin),
                            static_cast<std::uint16_t>(feature.bins)};
    for (int side = 0; side < 2; ++side) {
      state.routes[left + side].left = none;
      state.local_rows[2 * own + side] = 0;
      state.listed_rows[2 * own + side] = 0;
    }
  }
};

}  // namespace

void start_tree(Queue& queue, const TreeState& state, const Frontier& frontier,
                const TreeSetup& setup, const GradientPair* pairs, Index local_rows) {
  const TreeHeader header{pairs, FloatScale::of(setup.scale), setup.key, 0, 0, false};
  with_real(queue, [&]<class Real>() {
    BasicFrontier<Real> blank = as_real<Real>(frontier);
    blank.rules = as_real<Real>(setup.rules);
    launch(queue.stream(), 1,
           Start<Real>{state, blank, header, setup.totals, setup.rows, local_rows});
  });
}

void select_nodes(Queue& queue, const TreeState& state, const BinnedMatrix& matrix) {
  with_real(queue, [&]<class Real>() {
    launch(queue.stream(), 1, Select<Real>{state, matrix.features()});
  });
}

}  // namespace hasten::gpu
