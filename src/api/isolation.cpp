#include "hasten/isolation.hpp"

#include "algorithms/forest/subsample.hpp"
#include "api/checks.hpp"
#include "api/session.hpp"
#include "hasten/random.hpp"

namespace hasten {
namespace {

void require_sampling(const IsolationSampling& sampling, const Table& X) {
  constexpr Index limit = Index{1} << 31;
  require(X.rows() > 0 && X.columns() < limit, "X must have a row, and fewer than 2^31 columns");
  require(sampling.features > 0 && sampling.features <= X.columns(),
          "a tree must draw from one feature to all");
  require(sampling.rows > 0 && sampling.rows < limit, "a tree must draw from one to 2^31 - 1 rows");
  require_weights(sampling.chances, X.rows());
  require(std::ranges::all_of(sampling.chances,
                              [](double chance) { return chance >= 0 && chance <= 1; }),
          "each chance must be from zero to one");
  const Index possible = X.rows() - std::ranges::count(sampling.chances, 0.0);
  require(possible >= (sampling.bootstrap ? 1 : sampling.rows), "there are too few rows to draw");
}

std::uint32_t next_seed(std::uint32_t seed) {
  return static_cast<std::uint32_t>(RandomState(seed).below(0x7fffffff));
}

}  // namespace

std::vector<IsolationTree> grow_isolation_forest(const Context& context, const Table& X,
                                                 Doubles targets, const IsolationSampling& sampling,
                                                 Index max_depth,
                                                 std::span<const std::uint32_t> seeds) {
  require_sampling(sampling, X);
  require_size(targets, X.rows(), "y");
  const TreeGrowth growth{.criterion = Criterion::squared_error,
                          .draws_thresholds = true,
                          .max_features = 1,
                          .max_depth = max_depth};
  std::vector<IsolationTree> forest(seeds.size());
  parallel_for(
      context, chunks_by_cost(std::ssize(seeds), 256 * sampling.rows), [&](Range trees, int) {
        Context inner = context;
        inner.threads = 1;
        inner.monitor = nullptr;
        inner.device = X.is_sparse() ? Device{} : X.dense().device;
        Backend holder = open_backend(inner);
        inner.device = {};
        for (Index t = trees.first; t < trees.end(); ++t) {
          const algorithms::Subsample sample(holder, X, targets, sampling, seeds[t]);
          const std::uint32_t state = next_seed(seeds[t]);
          forest[t] = {
              sample.features(), state,
              grow_tree(inner, sample.table(), sample.targets(), growth, next_seed(state))};
        }
      });
  return forest;
}

}  // namespace hasten
