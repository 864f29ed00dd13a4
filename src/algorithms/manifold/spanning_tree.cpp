// Edges tie often, since many weigh a core distance, and the order of tied edges moves rows between
// clusters. So every tree here is the one that scikit-learn's algorithm would give.
#include <queue>

#include "algorithms/manifold/boruvka.hpp"
#include "algorithms/manifold/disjoint_sets.hpp"
#include "algorithms/manifold/hierarchy.hpp"
#include "core/constants.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/radix_sort.hpp"
#include "core/sparse.hpp"
#include "hasten/errors.hpp"
#include "kernels/keys.hpp"

namespace hasten::algorithms {
namespace {

void add_edge(SpanningTree& tree, Index source, Index target, double weight) {
  tree.sources.push_back(source);
  tree.targets.push_back(target);
  tree.weights.push_back(weight);
}

/// Each edge, under both of its rows.
struct Graph {
  Graph(Index rows, EdgePieces pieces) : offsets(rows + 1) {
    for (const auto& piece : pieces) {
      for (const Edge& edge : piece) ++offsets[edge.from], ++offsets[edge.to];
    }
    // Each offset is at the end of its list, and falls to the start as that fills.
    std::inclusive_scan(offsets.begin(), offsets.end(), offsets.begin());
    others = Buffer<std::int32_t>(offsets.back());
    weights = Buffer<double>(offsets.back());
    for (auto& piece : pieces) {
      for (const Edge& edge : std::exchange(piece, {})) {
        const Index out = --offsets[edge.from];
        const Index back = --offsets[edge.to];
        others[out] = edge.to;
        others[back] = edge.from;
        weights[out] = weights[back] = edge.length;
      }
    }
  }

  std::vector<Index> offsets;
  Buffer<std::int32_t> others;
  Buffer<double> weights;
};

/// Prim's algorithm chooses only among edges that are in some minimum tree. So on a graph that has
/// them all, it takes the steps that it would take on all pairs.
SpanningTree grow_on_graph(const Context& context, const Graph& graph, bool chains) {
  using Offer = std::pair<double, std::int32_t>;
  constexpr double reached = -1;
  const Index rows = std::ssize(graph.offsets) - 1;
  std::vector<double> keys(rows, infinity);
  std::vector<std::int32_t> sources(rows);
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  SpanningTree tree;
  for (std::int32_t row = 0; std::ssize(tree.targets) < rows - 1;) {
    if (tree.targets.size() % 4096 == 0) checkpoint(context);
    keys[row] = reached;
    for (Index e = graph.offsets[row]; e < graph.offsets[row + 1]; ++e) {
      const std::int32_t other = graph.others[e];
      if (!(graph.weights[e] < keys[other])) continue;
      offers.emplace(keys[other] = graph.weights[e], other);
      sources[other] = row;
    }
    while (keys[offers.top().second] == reached) offers.pop();
    const auto [weight, next] = offers.top();
    add_edge(tree, chains ? row : sources[next], next, weight);
    row = next;
  }
  return tree;
}

/// By the tolerances of scikit-learn's check.
bool are_close(double a, double b) {
  const double gap = std::abs(a - b);
  return a == b || (gap < infinity && gap <= 1e-9 + 1e-7 * std::min(std::abs(a), std::abs(b)));
}

[[noreturn]] void throw_asymmetric() {
  throw InvalidInput("precomputed distances must be symmetric, and not NaN");
}

void require_symmetric(const Context& context, const DenseView& X) {
  const Chunks bands{X.rows, 32};
  parallel_for(context, bands, [&](Range band, int) {
    bool is_symmetric = true;
    for (Index j = band.first; j < X.rows; ++j) {
      for (Index i = band.first; i < band.end(); ++i)
        is_symmetric &= are_close(value_at(X, i, j), value_at(X, j, i));
    }
    if (!is_symmetric) throw_asymmetric();
  });
}

/// Each row's core distance, where visit_row(row, visit) calls visit(distance) for all that it has.
template <class VisitRow>
std::vector<double> core_distances(const Context& context, Index rows, Index row_size,
                                   const Reachability& reachability, const VisitRow& visit_row) {
  const Index count = reachability.min_samples;
  std::vector<double> cores(rows);
  parallel_for(context, chunks_by_cost(rows, row_size), [&](Range run, int) {
    std::vector<double> least;
    const auto trim = [&] {
      std::ranges::nth_element(least, least.begin() + count - 1);
      least.resize(count);
      return least.back();
    };
    for (Index row = run.first; row < run.end(); ++row) {
      double limit = infinity;
      least.assign(count, limit);
      visit_row(row, [&](double distance) {
        if (!(distance < limit)) return;
        least.push_back(distance);
        if (std::ssize(least) == 2 * count + 16) limit = trim();
      });
      cores[row] = trim() / reachability.alpha;
    }
  });
  return cores;
}

template <class T>
SpanningTree grow_on_matrix(const Context& context, const DenseView& X,
                            const Reachability& reachability) {
  const auto row_of = [&](Index row) { return static_cast<const T*>(X.address(row, 0)); };
  const std::vector<double> cores =
      core_distances(context, X.rows, X.rows, reachability, [&](Index row, const auto& visit) {
        for (Index j = 0; j < X.rows; ++j) visit(row_of(row)[j * X.column_stride]);
      });
  struct Outside {
    Index row;
    double key;
  };
  std::vector<Outside> outside(X.rows - 1);
  for (Index k = 0; k < X.rows - 1; ++k) outside[k] = {k + 1, infinity};
  SpanningTree tree;
  for (Index row = 0; !outside.empty(); row = tree.targets.back()) {
    if (outside.size() % 64 == 0) checkpoint(context);
    const T* distances = row_of(row);
    auto next = outside.begin();
    double least = infinity;
    for (auto other = outside.begin(); other != outside.end(); ++other) {
      const double length = distances[other->row * X.column_stride] / reachability.alpha;
      other->key = std::min(other->key, std::max({cores[row], cores[other->row], length}));
      if (other->key < least) [[unlikely]]
        least = (next = other)->key;
    }
    add_edge(tree, row, next->row, next->key);
    outside.erase(next);
  }
  return tree;
}

/// The entries, row after row and with rising columns.
std::vector<Edge> symmetric_entries(const Context& context, const CsrView& X) {
  const Transposed turned(context, X);
  const Transposed sorted(context, turned.view());
  std::vector<Edge> entries;
  entries.reserve(X.stored());
  for (std::int32_t row = 0; row < X.rows; ++row) {
    Index mirror = std::ssize(entries);
    for_each_entry(sorted.view(), row, [&](Index column, double distance) {
      if (!std::isfinite(distance)) throw NonFiniteInput();
      entries.push_back({row, static_cast<std::int32_t>(column), distance});
    });
    if (turned.view().offsets[row + 1] != std::ssize(entries)) throw_asymmetric();
    for_each_entry(turned.view(), row, [&](Index column, double distance) {
      const Edge& entry = entries[mirror++];
      if (entry.to != column || !are_close(entry.length, distance)) throw_asymmetric();
    });
  }
  return entries;
}

SpanningTree join_entries(const Context& context, const CsrView& X,
                          const Reachability& reachability) {
  for (Index row = 0; row < X.rows; ++row) {
    if (X.offsets[row + 1] - X.offsets[row] < reachability.min_samples)
      throw InvalidInput("a row stores fewer distances than min_samples");
  }
  std::vector<Edge> entries = symmetric_entries(context, X);
  const std::vector<double> cores = core_distances(
      context, X.rows, values_per_row(X), reachability, [&](Index row, const auto& visit) {
        for_each_entry(X, row, [&](Index, double distance) { visit(distance); });
      });
  for (Edge& entry : entries)
    entry.length =
        std::max({cores[entry.from], cores[entry.to], entry.length / reachability.alpha});
  radix_sort(std::span(entries), Buffer<Edge>(std::ssize(entries)).data(),
             [](const Edge& entry) { return key_of(entry.length); });
  checkpoint(context);
  DisjointSets sets(X.rows);
  std::vector<Edge> kept;
  for (const Edge& entry : entries) {
    if (sets.join(entry.from, entry.to)) kept.push_back(entry);
  }
  if (std::ssize(kept) < X.rows - 1) throw InvalidInput("the graph of distances is not connected");
  std::ranges::sort(kept, {}, [](const Edge& edge) { return std::pair(edge.from, edge.to); });
  SpanningTree tree;
  for (const Edge& edge : kept) add_edge(tree, edge.from, edge.to, edge.length);
  return tree;
}

}  // namespace

SpanningTree tree_of_points(Backend& backend, const PointSet& points,
                            const Reachability& reachability) {
  EdgePieces edges = lightest_edges(backend, points, reachability);
  const Phase phase(backend.context, "order of edges");
  return grow_on_graph(backend.context, {points.X.rows(), std::move(edges)},
                       reachability.as_matrix);
}

SpanningTree tree_of_distances(const Context& context, const Table& distances,
                               const Reachability& reachability) {
  const Phase phase(context, "spanning tree");
  if (distances.is_sparse()) return join_entries(context, distances.sparse(), reachability);
  require_symmetric(context, distances.dense());
  return with_type(distances.dtype(), [&]<class T>(T) {
    return grow_on_matrix<T>(context, distances.dense(), reachability);
  });
}

}  // namespace hasten::algorithms
