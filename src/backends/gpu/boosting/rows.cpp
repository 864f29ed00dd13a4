// The passes over all rows of a step. Lists come out in no fixed order, which sums of integers
// do not show.
#include "backends/gpu/boosting/tree_state.hpp"

namespace hasten::gpu {
namespace {

constexpr int most_new_nodes = 2 * widest_step;

template <bool Sparse>
struct Partition {
  static constexpr int per_thread = 4;
  struct Local {
    int counts[most_new_nodes];
  };

  TreeState state;
  BinnedView matrix;

  HASTEN_DEVICE bool goes_left(const Route& route, std::uint32_t node, int code) const {
    if (code == route.bins) return route.address.missing_left != 0;
    if (route.address.categorical == 0) return code <= route.last_left_bin;
    return (state.right_sets[Index{node} * state.set_words + code / 32] >> (code % 32) & 1) == 0;
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const int first_new = state.lists->first_new;
    const int new_nodes = state.lists->node_count - first_new;
    if (new_nodes == 0) return;
    for (int i = item.local(); i < new_nodes; i += group_size) local.counts[i] = 0;
    item.barrier();
    constexpr Index run = per_thread * group_size;
    for (Index first = item.group() * run + item.local(); first < state.rows;
         first += item.groups() * run) {
      // Each stage's loads are all in flight together.
      std::uint32_t places[per_thread];
      Route routes[per_thread];
      int codes[per_thread];
      const auto row = [&](int k) { return at_most(first + k * group_size, state.rows - 1); };
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) places[k] =
          first + k * group_size < state.rows ? state.places[row(k)] : 0;
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) routes[k] =
          state.routes[places[k] & ~undrawn];
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) codes[k] =
          routes[k].left == none ? 0
                                 : matrix.code<Sparse>(routes[k].address, routes[k].bins, row(k));
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) {
        if (routes[k].left == none || first + k * group_size >= state.rows) continue;
        const int child =
            routes[k].left + (goes_left(routes[k], places[k] & ~undrawn, codes[k]) ? 0 : 1);
        state.places[row(k)] = child | (places[k] & undrawn);
        if (places[k] < undrawn) atomic_add(&local.counts[child - first_new], 1);
      }
    }
    item.barrier();
    for (int i = item.local(); i < new_nodes; i += group_size) {
      if (local.counts[i] > 0) atomic_add(state.local_rows + i, std::int64_t{local.counts[i]});
    }
  }
};

/// Every group works out the plan, which is quicker than another kernel would be.
struct ListRows {
  static constexpr int per_thread = 16;
  using Tally = Several<std::int64_t, 2>;
  struct Local {
    Exchange<Tally> exchange;
    int firsts[most_new_nodes];  ///< `none` unless the node is built.
    int built_slots[most_new_nodes];
    int counts[most_new_nodes];
    int places[most_new_nodes];
  };

  TreeState state;
  int overhead;

  /// Returns the number of builds.
  HASTEN_DEVICE int plan(const Item& item, Local& local, int new_nodes, bool is_root) const {
    const int own = 2 * item.local();
    HistogramSource sources[2];
    Tally tallies[2] = {};
    HASTEN_UNROLL for (int side = 0; side < 2; ++side) {
      if (own + side >= new_nodes) continue;
      sources[side] = is_root ? HistogramSource{0, none, true}
                              : histogram_source(state.expansions[item.local()], side,
                                                 state.all_rows[own], state.all_rows[own + 1]);
      const std::int64_t rows = state.local_rows[own + side];
      // The first holds the rows below bit 32, and the builds above it.
      if (sources[side].is_built)
        tallies[side] = {{rows + (std::int64_t{1} << 32), rows + at_most(8 * rows, overhead)}};
    }
    auto sums = local.exchange.scan(item, tallies[0] + tallies[1]);
    HASTEN_UNROLL for (int side = 0; side < 2; ++side) {
      if (own + side >= new_nodes) continue;
      const Build build{sums.before.at[1], static_cast<std::int32_t>(sums.before.at[0]),
                        static_cast<std::int32_t>(tallies[side].at[0]), sources[side].slot};
      const Index number = sums.before.at[0] >> 32;
      local.firsts[own + side] = sources[side].is_built ? build.first : none;
      local.counts[own + side] = 0;
      if (item.group() == 0) state.sources[own + side] = sources[side];
      if (sources[side].is_built) local.built_slots[number] = build.slot;
      if (sources[side].is_built && item.group() == 0) state.builds[number] = build;
      sums.before = sums.before + tallies[side];
    }
    const auto builds = static_cast<int>(sums.total.at[0] >> 32);
    if (item.group() == 0 && item.local() == 0) {
      state.header->cost = sums.total.at[1];
      state.header->builds = builds;
      state.header->lists_rows = !is_root || state.sampled;
    }
    item.barrier();
    return builds;
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const int first_new = state.lists->first_new;
    const int new_nodes = state.lists->node_count - first_new;
    const int builds = plan(item, local, new_nodes, first_new == 0);
    if (builds == 0) return;
    const Index pieces = (state.words_each + group_size - 1) / group_size;
    for (Index task = item.group(); task < builds * pieces; task += item.groups()) {
      const Index word = task % pieces * group_size + item.local();
      if (word < state.words_each) state.histogram(local.built_slots[task / pieces])[word] = 0;
    }
    if (first_new == 0 && !state.sampled) return;

    constexpr Index run = per_thread * group_size;
    for (Index first = item.group() * run; first < state.rows; first += item.groups() * run) {
      std::uint32_t nodes[per_thread];
      int ranks[per_thread];
      const auto row = [&](int k) { return first + k * group_size + item.local(); };
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) nodes[k] =
          (row(k) < state.rows ? state.places[row(k)] : undrawn) - first_new;
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) {
        const bool listed =
            nodes[k] < static_cast<std::uint32_t>(new_nodes) && local.firsts[nodes[k]] != none;
        ranks[k] = listed ? atomic_add(&local.counts[nodes[k]], 1) : none;
      }
      item.barrier();
      for (int i = item.local(); i < new_nodes; i += group_size) {
        if (local.counts[i] == 0) continue;
        local.places[i] = local.firsts[i] + atomic_add(state.listed_rows + i, local.counts[i]);
        local.counts[i] = 0;
      }
      item.barrier();
      HASTEN_UNROLL for (int k = 0; k < per_thread; ++k) {
        if (ranks[k] != none)
          state.list[local.places[nodes[k]] + ranks[k]] = static_cast<std::int32_t>(row(k));
      }
    }
  }
};

}  // namespace

void partition_rows(Queue& queue, const TreeState& state, const BinnedMatrix& matrix) {
  const Index groups =
      queue.groups_for(ceil_div(state.rows, Partition<false>::per_thread * group_size));
  if (matrix.layout().sparse)
    launch(queue.stream(), groups, Partition<true>{state, matrix.view()});
  else
    launch(queue.stream(), groups, Partition<false>{state, matrix.view()});
}

void list_rows(Queue& queue, const TreeState& state, int overhead) {
  const Index work = std::max(state.rows, state.width * state.words_each / 4);
  launch(queue.stream(), queue.groups_for(ceil_div(work, ListRows::per_thread * group_size), 4),
         ListRows{state, overhead});
}

}  // namespace hasten::gpu
