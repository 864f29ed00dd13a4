// Builds and searches the histograms of one step's nodes.
#pragma once

#include "backends/cpu/boosting/feature_masks.hpp"
#include "backends/cpu/boosting/row_lists.hpp"
#include "backends/cpu/boosting/search.hpp"

namespace hasten::cpu {

/// A node whose histogram is built from its rows, and the sibling whose histogram that then gives.
struct Build {
  std::int32_t node = none;
  std::int32_t sibling = none;
};

/// What a step reads.
struct Step {
  const TreeSetup& tree;
  const GrowingNode* nodes;
  const GradientPair* gradients;
  std::span<const Build> builds;
};

class Histograms {
 public:
  Histograms(const Machine& machine, const BinnedMatrix& matrix, const RowLists& rows,
             FeatureMasks& masks, bool counts_rows);

  [[nodiscard]] Index bytes_each() const { return 8 * words_each_; }

  void build(const Step& step);
  void merge(const Step& step, const Merge& merge);
  /// Calls take(node, split) for every searched node and each part of its search.
  void evaluate(const Step& step, const std::function<void(std::int32_t, FoundSplit&)>& take);

 private:
  /// A build's panel. Threads may share its rows, each with a histogram of its own.
  struct Piece {
    Index build = 0;
    Index panel = 0;
    Index parts = 1;
    Index first_spare_word = 0;  ///< The histograms of all parts but the first.
    Index first_search = 0;
    bool searched_at_once = false;
  };
  struct Task {
    Index piece = 0;
    Index part = 0;
    Range shards;
    Index cost = 0;
  };
  struct Search {
    Index piece = 0;
    std::span<const ColumnRun> bands;
    std::array<FoundSplit, 2> found{};  ///< For the built node and its sibling.
  };
  struct Scratch {
    Buffer<Staging> staging;
    Buffer<Index> rows;
    Searcher searcher;
  };

  std::int64_t* slot(const Step& step, std::int32_t node) const {
    return slots_[step.nodes[node].slot].data();
  }
  /// Where a part keeps its panel's first entry.
  std::int64_t* part_histogram(const Step& step, const Piece& piece, Index part) const;
  void prepare_nodes(const Step& step);
  void plan(const Step& step);
  /// The task's part of a window of shards. The first window clears, and the last completes.
  void add_rows(const Step& step, const Task& task, Range window, Scratch& scratch) const;
  void add_parts(const Step& step, const Piece& piece, Range entries) const;
  void search(const Step& step, Search& search, Searcher& searcher) const;

  Machine machine_;
  const BinnedMatrix& matrix_;
  const RowLists& rows_;
  FeatureMasks& masks_;
  bool counts_rows_;
  Index words_each_;
  std::vector<Buffer<std::int64_t>> slots_;
  Buffer<std::int64_t> spare_;
  std::vector<std::vector<std::uint8_t>> allowed_;  ///< By slot.
  std::vector<Piece> pieces_;
  std::vector<Task> tasks_;
  std::vector<Search> searches_;
  PerWorker<Scratch> scratch_;
};

}  // namespace hasten::cpu
