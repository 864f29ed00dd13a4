// Large trees are walked where they lie. A GPU, or many rows for small trees, make it worth copying
// them into an `Ensemble` for the call.
#include "algorithms/forest/forest.hpp"
#include "algorithms/forest/pruning.hpp"
#include "api/forest_checks.hpp"
#include "api/session.hpp"
#include "kernels/trees.hpp"

namespace hasten {
namespace {

void require_orderly(DecisionNodes nodes) {
  constexpr const char* fault = "a tree is corrupt: each node must come after its one parent";
  std::vector<bool> has_parent(nodes.size());
  require(!nodes.empty(), fault);
  for (Index at = 0; at < std::ssize(nodes); ++at) {
    require(at == 0 || has_parent[at], fault);
    if (nodes[at].left == -1) continue;
    for (const Index child : {nodes[at].left, nodes[at].right}) {
      require(child > at && child < std::ssize(nodes) && !has_parent[child], fault);
      has_parent[child] = true;
    }
  }
}

Tree tree_of(const DecisionTreeView& source, Index width) {
  const auto narrow = [](Index number) {
    return static_cast<std::int32_t>(number >= 0 && number < 0x7fffffff ? number : 0x7fffffff);
  };
  Tree tree{.width = width};
  tree.nodes.reserve(source.nodes.size());
  for (Index at = 0; at < std::ssize(source.nodes); ++at) {
    const DecisionNode node = source.nodes[at];
    const double* values = &source.values[at * width];
    if (node.left == -1) {
      tree.nodes.push_back({.value = *values});
      if (width > 1) tree.leaf_vectors.insert(tree.leaf_vectors.end(), values, values + width);
    } else {
      tree.nodes.push_back({.value = node.threshold,
                            .feature = narrow(node.feature),
                            .children = {narrow(node.left), narrow(node.right)},
                            .missing_left = node.missing_left != 0});
    }
  }
  return tree;
}

class ForestCall {
 public:
  ForestCall(const Context& context, const FittedTrees& forest, const Table& X, bool may_copy)
      : session_(context),
        X_(may_copy ? session_.streamed_input(X) : session_.input(X)),
        rules_{.rounds_to_float32 = true,
               .absent_is_zero = true,
               .refuses_infinity = forest.refusal != Refusal::nothing,
               .refuses_nan = forest.refusal == Refusal::infinity_and_nan} {
    require(!forest.trees.empty() && forest.width > 0,
            "there must be a tree, with a value in each node");
    Index largest = 0;
    for (const DecisionTreeView& tree : forest.trees) {
      require(!tree.nodes.empty() && tree.nodes.size() < 1U << 31,
              "a tree must have from one to 2^31 - 1 nodes");
      require_size(tree.values, std::ssize(tree.nodes) * forest.width, "a tree");
      largest = std::max<Index>(largest, std::ssize(tree.nodes));
    }
    const bool pays = largest < 1024 && X.rows() >= 16 * largest + 1024 && !X.is_sparse() &&
                      std::ssize(forest.trees) >= std::max<Index>(X.columns() / 2, 4);
    if (!may_copy || (context.device.is_host() && !pays)) {
      as_non_finite([&] { require_accepted(context, rules_, X_); });
      return;
    }
    copy_.emplace(Rules::scikit_learn, X.columns(), std::vector<double>(forest.width), rules_);
    for (const DecisionTreeView& tree : forest.trees) {
      checkpoint(context);
      copy_->add(tree_of(tree, forest.width));
    }
  }

  Session& session() { return session_; }
  Backend& backend() { return session_.backend(); }
  [[nodiscard]] const Table& rows() const { return X_; }
  [[nodiscard]] const std::optional<Ensemble>& copy() const { return copy_; }

 private:
  Session session_;
  Table X_;
  InputRules rules_;
  std::optional<Ensemble> copy_;
};

double* sums_in(const MutableDenseView& out, const FittedTrees& forest, const Table& X) {
  require_parameter(out, X.rows(), forest.width, "the output");
  require(
      out.dtype == DType::float64 && out.is_row_major() && (out.data != nullptr || out.rows == 0),
      "the output must be row-major float64");
  return static_cast<double*>(out.data);
}

void divide_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                   double divisor, double* out) {
  ForestCall call(context, forest, X, true);
  if (const auto& copy = call.copy()) {
    const std::vector divisors(forest.width, divisor);
    const MutableDenseView local =
        call.session().output({out, DType::float64, X.rows(), forest.width, forest.width, 1});
    as_non_finite([&] {
      call.backend().trees->predict(*copy, {0, std::ssize(forest.trees)}, call.rows(),
                                    {.divisors = divisors}, local);
    });
    return call.session().finish();
  }
  const std::span sums(out, X.rows() * forest.width);
  std::ranges::fill(sums, 0);
  call.backend().node_walker->add_leaves(forest, call.rows(), {}, out);
  for (double& sum : sums.first(divisor > 1 ? sums.size() : 0)) sum /= divisor;
}

}  // namespace

PruningPath pruning_path(const Context& context, DecisionNodes nodes) {
  require_orderly(nodes);
  std::vector<DecisionNode> copy(nodes.size());
  for (std::size_t at = 0; at < nodes.size(); ++at) copy[at] = nodes[at];
  return algorithms::prune(context, copy, std::numeric_limits<double>::max());
}

void average_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                    const MutableDenseView& out) {
  divide_leaves(context, forest, X, static_cast<double>(forest.trees.size()),
                sums_in(out, forest, X));
}

void sum_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                const MutableDenseView& out) {
  divide_leaves(context, forest, X, 1, sums_in(out, forest, X));
}

Index average_out_of_bag(const Context& context, const FittedTrees& forest, const Table& X,
                         const Bootstrap& bootstrap, std::span<const std::uint32_t> seeds,
                         const MutableDenseView& out) {
  require_bootstrap(bootstrap, X.rows());
  require(seeds.size() == forest.trees.size(), "there must be a seed for each tree");
  Context on_host = context;
  on_host.device = {};
  ForestCall call(on_host, forest, X, false);
  return algorithms::average_out_of_bag(call.backend(), forest, call.rows(), bootstrap, seeds,
                                        sums_in(out, forest, X));
}

void find_leaves(const Context& context, const FittedTrees& forest, const Table& X,
                 std::span<Index> out) {
  require(std::ssize(out) == X.rows() * std::ssize(forest.trees),
          "the output needs a place for each row and tree");
  ForestCall call(context, forest, X, true);
  const auto& copy = call.copy();
  if (!copy) return call.backend().node_walker->find_leaves(forest, call.rows(), out.data());
  const Index trees = std::ssize(forest.trees);
  const Chunks batches{X.rows(), round_up(ceil_div(Index{1} << 24, trees), 512)};
  const Buffer<std::int32_t> leaves(std::min(batches.step, X.rows()) * trees);
  for (Index b = 0; b < batches.count(); ++b) {
    const Range batch = batches[b];
    std::int32_t* local = call.session().output(LabelsView{leaves.data(), batch.count * trees});
    as_non_finite([&] {
      call.backend().trees->predict_leaves(*copy, {0, trees},
                                           call.rows().slice_rows(batch.first, batch.count), local);
    });
    call.session().finish();
    parallel_for(context, Chunks{batch.count, 512}, [&](Range run, int) {
      for (Index t = 0; t < trees; ++t) {
        for (Index i = run.first; i < run.end(); ++i)
          out[t * X.rows() + batch.first + i] = leaves[i * trees + t];
      }
    });
  }
}

DecisionPaths decision_paths(const Context& context, const FittedTrees& forest, const Table& X) {
  for (const DecisionTreeView& tree : forest.trees) require_orderly(tree.nodes);
  const Buffer<Index> leaves(X.rows() * std::ssize(forest.trees));
  find_leaves(context, forest, X, leaves.span());
  return algorithms::paths_to(context, forest.trees, leaves.span());
}

}  // namespace hasten
