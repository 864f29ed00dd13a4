// Borůvka's algorithm: in each round, components join along their lightest edges. Each joins along
// one, but notes all that tie with it.
//
// No edge of any minimum tree is then missed. Such an edge closes a cycle in our tree, on which it
// ties with the heaviest. The last of those to be chosen left a component, which the cycle leaves a
// second time by an edge as light. That one was noted. If it is in our tree, the next component
// along the cycle chose it, and so on until the edge in question.
//
// Most rounds need only each row's list of neighbours. A search is for rows whose list ends too
// soon to rule out a lighter edge, and only once few components can do without.
#include "algorithms/manifold/boruvka.hpp"

#include "algorithms/manifold/disjoint_sets.hpp"
#include "algorithms/neighbors/reduced.hpp"
#include "core/constants.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "hasten/errors.hpp"

namespace hasten::algorithms {
namespace {

class Boruvka {
 public:
  Boruvka(Backend& backend, const PointSet& points, const Reachability& reachability)
      : backend_(backend),
        points_{points.X, points.metric, &index_},
        measure_(measure_of(points.metric)),
        alpha_(reachability.alpha),
        rows_(points.X.rows()),
        width_(std::min(rows_, reachability.min_samples + 8 + reachability.min_samples / 8)),
        most_ties_(std::max({Index{64}, 2 * reachability.min_samples, (Index{1} << 22) / rows_})),
        neighbors_(rows_ * width_),
        weights_(rows_ * width_),
        listed_(rows_, width_),
        floors_(rows_),
        bounds_(rows_),
        lightest_(rows_),
        components_(rows_),
        sets_(rows_),
        states_(rows_) {
    list_neighbors(reachability);
    std::iota(components_.begin(), components_.end(), 0);
  }

  EdgePieces run() {
    const Phase phase(backend_.context, "spanning tree");
    while (states_.size() > 1) {
      const Index first_piece = std::ssize(edges_);
      consult_lists();
      const Index sure = std::ranges::count(states_, 0, &State::doubters);
      if (4 * sure < std::ssize(states_)) search();
      note_listed_ties();
      join(first_piece);
    }
    return std::move(edges_);
  }

 private:
  struct State {
    double lightest = infinity;  ///< Of the edges that are known to leave the component.
    Index doubters = 0;          ///< Rows that may have one as light that is not.
    Index size = 0;
  };

  [[nodiscard]] Chunks row_runs() const { return chunks_by_cost(rows_, 4 * width_); }

  void list_neighbors(const Reachability& reachability) {
    const Phase phase(backend_.context, "search");
    backend_.neighbors->nearest(points_, nullptr, width_, neighbors_.data(), weights_.data());
    index_ = {};  // Bridges are longer, and so need an index of their own.
    cores_.resize(rows_);
    for (Index row = 0; row < rows_; ++row) {
      const Index first = row * width_;
      cores_[row] = restored(measure_, weights_[first + reachability.min_samples - 1]) /
                    (reachability.as_matrix ? alpha_ : 1);
      floors_[row] = reduced(measure_, cores_[row] * alpha_);
      if (neighbors_[first + width_ - 1] < 0 || !std::isfinite(floors_[row]))
        throw NonFiniteInput();
      const double last = restored(measure_, weights_[first + width_ - 1]) / alpha_;
      bounds_[row] = width_ == rows_ ? infinity : std::max(cores_[row], last);
    }
    parallel_for(backend_.context, row_runs(), [&](Range run, int) {
      for (Index row = run.first; row < run.end(); ++row) {
        for (Index e = row * width_; e < (row + 1) * width_; ++e)
          weights_[e] = weight_of(row, neighbors_[e], weights_[e]);
      }
    });
  }

  [[nodiscard]] double weight_of(Index a, Index b, double reduced_distance) const {
    return std::max({cores_[a], cores_[b], restored(measure_, reduced_distance) / alpha_});
  }

  /// Drops the neighbours that have come into their row's component, and looks at the rest.
  void consult_lists() {
    parallel_for(backend_.context, row_runs(), [&](Range run, int) {
      for (Index row = run.first; row < run.end(); ++row) {
        Index* neighbors = &neighbors_[row * width_];
        double* weights = &weights_[row * width_];
        const std::int32_t own = components_[row];
        Index kept = 0;
        for (Index k = 0, count = listed_[row]; k < count; ++k) {
          const Index neighbor = neighbors[kept] = neighbors[k];
          weights[kept] = weights[k];
          kept += static_cast<Index>(components_[neighbor] != own);
        }
        listed_[row] = kept;
        double lightest = infinity;
        for (Index k = 0; k < kept; ++k) lightest = std::min(lightest, weights[k]);
        lightest_[row] = lightest;
      }
    });
    for (Index row = 0; row < rows_; ++row) {
      State& state = states_[components_[row]];
      state.lightest = std::min(state.lightest, lightest_[row]);
      ++state.size;
    }
    for (Index row = 0; row < rows_; ++row)
      states_[components_[row]].doubters += static_cast<Index>(doubts(row));
  }

  [[nodiscard]] bool doubts(Index row) const {
    return bounds_[row] <= states_[components_[row]].lightest;
  }

  /// Settles every component but the largest, which would cost the most, and which others reach.
  /// Where many rows doubt, a few of them go first and lower the limit for the rest.
  void search() {
    constexpr Index scouting = 32;
    const auto largest = std::ranges::max_element(states_, {}, &State::size) - states_.begin();
    std::vector<Index> scouts;
    std::vector<Index> others;
    std::vector<Index> seen(states_.size());
    for (Index row = 0; row < rows_; ++row) {
      const std::int32_t own = components_[row];
      if (own == largest || !doubts(row)) continue;
      const bool is_scout = states_[own].doubters >= scouting && seen[own]++ % scouting == 0;
      (is_scout ? scouts : others).push_back(row);
    }
    std::vector<Edge> found[] = {search_from(scouts), search_from(others)};
    for (std::vector<Edge>& edges : found) {
      std::erase_if(edges, [&](const Edge& edge) {
        return edge.length > states_[components_[edge.from]].lightest;
      });
      edges.shrink_to_fit();
      edges_.push_back(std::move(edges));
    }
    for (Index own = 0; own < std::ssize(states_); ++own) {
      if (own != largest) states_[own].doubters = 0;
    }
  }

  std::vector<Edge> search_from(std::vector<Index> rows) {
    std::erase_if(rows, [&](Index row) { return !doubts(row); });
    if (rows.empty()) return {};
    // Weights that are equal may have been a few roundings apart before their roots were taken.
    const double slack = 1 + (measure_.form == Form::powers ? measure_.p + 256 : 4) * 0x1p-49;
    std::vector<double> limits(rows_, -1);
    for (const Index row : rows) {
      bounds_[row] = states_[components_[row]].lightest;
      limits[row] = reduced(measure_, bounds_[row] * alpha_) * slack;
    }
    std::vector<Edge> edges =
        backend_.manifolds->bridges(points_, {components_, floors_, limits, slack, most_ties_});
    for (Edge& edge : edges) {
      edge.length = weight_of(edge.from, edge.to, edge.length);
      bounds_[edge.from] = std::min(bounds_[edge.from], edge.length);
      double& lightest = states_[components_[edge.from]].lightest;
      lightest = std::min(lightest, edge.length);
    }
    return edges;
  }

  void note_listed_ties() {
    const Index first = std::ssize(edges_);
    const Chunks runs = row_runs();
    edges_.resize(first + runs.count());
    parallel_for(backend_.context, runs, [&](Range run, int) {
      std::vector<Edge> ties;
      for (Index row = run.first; row < run.end(); ++row) {
        const State& state = states_[components_[row]];
        if (state.doubters > 0 || lightest_[row] > state.lightest) continue;
        for (Index e = row * width_; e < row * width_ + listed_[row]; ++e) {
          if (weights_[e] != state.lightest) continue;
          ties.push_back({static_cast<std::int32_t>(row), static_cast<std::int32_t>(neighbors_[e]),
                          weights_[e]});
        }
      }
      edges_[first + run.first / runs.step].assign(ties.begin(), ties.end());
    });
  }

  void join(Index first_piece) {
    std::vector<std::uint8_t> has_chosen(states_.size());
    for (const std::vector<Edge>& piece : std::span(edges_).subspan(first_piece)) {
      for (const Edge& edge : piece) {
        if (!std::isfinite(edge.length)) throw NonFiniteInput();
        if (std::exchange(has_chosen[components_[edge.from]], 1) == 0)
          sets_.join(edge.from, edge.to);
      }
    }
    std::int32_t count = 0;
    for (Index row = 0; row < rows_; ++row) {
      if (sets_.root(row) == row) components_[row] = count++;
    }
    if (count == std::ssize(states_)) throw NonFiniteInput();
    for (Index row = 0; row < rows_; ++row) components_[row] = components_[sets_.root(row)];
    states_.assign(count, {});
  }

  Backend& backend_;
  SearchIndex index_;
  PointSet points_;
  Measure measure_;
  double alpha_;
  Index rows_;
  Index width_;
  Index most_ties_;
  // For each row, its neighbours in other components, and the weights of the edges to them.
  Buffer<Index> neighbors_;
  Buffer<double> weights_;
  std::vector<Index> listed_;
  std::vector<double> cores_;
  std::vector<double> floors_;
  std::vector<double> bounds_;    ///< No edge to another component is lighter, unless listed.
  std::vector<double> lightest_;  ///< Of those listed.
  std::vector<std::int32_t> components_;
  DisjointSets sets_;
  std::vector<State> states_;
  EdgePieces edges_;
};

}  // namespace

EdgePieces lightest_edges(Backend& backend, const PointSet& points,
                          const Reachability& reachability) {
  return Boruvka(backend, points, reachability).run();
}

}  // namespace hasten::algorithms
