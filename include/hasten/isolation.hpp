// Isolation forests (Liu, Ting and Zhou, 2008), with scikit-learn's draws and so its trees.
#pragma once

#include "hasten/forest.hpp"

namespace hasten {

struct IsolationSampling {
  Index rows = 256;
  Index features = 1;
  bool bootstrap = false;  ///< A row may be drawn more than once.
  Doubles chances{};       ///< Of each row, if they are unequal.
  /// Optional. A drawn row's weight is multiplied by its own, as before scikit-learn 1.8.
  Doubles weights{};
  float resolution = 1e-7F;  ///< As in `TreeGrowth`.
  detail::Quirks quirks{};
};

struct IsolationTree {
  /// Unless it has all of X's, the tree numbers its features by their places in this list.
  std::vector<Index> features;
  std::uint32_t random_state = 0;  ///< As scikit-learn's tree would have.
  DecisionTree tree;
};

/// A tree for each seed. The targets are optional, and decide nothing but the nodes' values. Only
/// the rows that are drawn are read, so X may be on any device, and the trees grow on the CPU;
/// throws as `grow_tree`.
std::vector<IsolationTree> grow_isolation_forest(const Context& context, const Table& X,
                                                 Doubles targets, const IsolationSampling& sampling,
                                                 Index max_depth,
                                                 std::span<const std::uint32_t> seeds);

/// From near zero for an ordinary row to one for an outlier: minus scikit-learn's `score_samples`.
/// The trees were grown with that sampling, on a table with X's columns.
std::vector<double> isolation_scores(const Context& context, std::span<const IsolationTree> forest,
                                     const IsolationSampling& sampling, const Table& X);

}  // namespace hasten
