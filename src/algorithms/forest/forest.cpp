#include "algorithms/forest/forest.hpp"

#include <atomic>

#include "algorithms/boosting/bins.hpp"
#include "algorithms/forest/grower.hpp"
#include "algorithms/forest/sampling.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

std::vector<double> bin_middles(Doubles cuts, const Moments& column) {
  std::vector<double> middles(cuts.size() + 1);
  if (cuts.empty()) return middles;
  for (std::size_t bin = 1; bin < cuts.size(); ++bin)
    middles[bin] = (cuts[bin - 1] + cuts[bin]) / 2;
  middles.front() = (cuts.front() + column.minimum) / 2;
  middles.back() = (cuts.back() + column.maximum) / 2;
  return middles;
}

/// Holds finished trees until the calling thread comes for them.
class Delivery {
 public:
  Delivery(const Phase& phase, const ReceiveTree& receive) : phase_(phase), receive_(receive) {}

  void put(Index number, DecisionTree tree) {
    const std::scoped_lock lock(mutex_);
    ready_.emplace_back(number, std::move(tree));
  }

  void deliver() {
    std::unique_lock lock(mutex_);
    auto ready = std::exchange(ready_, {});
    lock.unlock();
    for (auto& [number, tree] : ready) {
      receive_(number, std::move(tree));
      phase_.reached(++delivered_);
    }
  }

 private:
  const Phase& phase_;
  const ReceiveTree& receive_;
  std::mutex mutex_;
  std::vector<std::pair<Index, DecisionTree>> ready_;
  Index delivered_ = 0;
};

}  // namespace

void grow_trees(Backend& backend, const OpenBackend& open, const Table& X,
                const TreeTargets& targets, TreeGrowth growth, const Bootstrap& bootstrap,
                std::span<const TreeSeeds> seeds, const ReceiveTree& receive) {
  const Index trees = std::ssize(seeds);
  const Phase phase(backend.context, "forest", trees);
  growth.max_features = std::min(growth.max_features, X.columns());
  ForestSetup setup{X, targets, growth,
                    targets.classes.empty() ? 1 : std::ranges::max(targets.classes), trees};
  if (growth.bins > 0 && !X.is_sparse()) {
    const LabelledRows block[] = {{X}};
    setup.cuts = percentile_cuts(backend, block, growth.bins);
  }
  if (setup.is_binned() && growth.draws_thresholds) {
    for (const Moments& column : backend.statistics->moments(X, {}))
      setup.middles.push_back(bin_middles(setup.cuts[setup.middles.size()], column));
  }
  std::unique_ptr<CodedTable> table = backend.forests->code(setup);
  backend.memory->finish();

  const RowDraws draws(bootstrap, X.rows());
  Delivery delivery(phase, receive);
  std::atomic<Index> next = 0;
  const Index threads = std::min({Index{thread_count(backend.context)}, trees,
                                  1 + trees * X.rows() * growth.max_features / 4096});
  parallel_for(backend.context, threads, [&](Index, int worker) {
    Context inner = backend.context;
    inner.threads = 1;
    if (worker != 0) inner.monitor = nullptr;
    const Backend own = open(inner);
    TreeGrower grower(inner, setup, own.forests->splitter(setup, *table));
    std::vector<std::uint32_t> counts;
    RowSample sample;
    for (Index number = next++; number < trees; number = next++) {
      checkpoint(inner);
      draws.sample(inner, setup, seeds[number].rows, counts, sample);
      delivery.put(number, grower.grow(sample, seeds[number].splits));
      // The last trees are copied by the receiver only when all scratch space has been freed.
      if (worker == 0 && next < trees) delivery.deliver();
    }
  });
  table.reset();
  delivery.deliver();
}

}  // namespace hasten::algorithms
