#include "backends/cpu/trees/shap.hpp"

#include "backends/cpu/trees/routines.hpp"
#include "backends/cpu/trees/walk.hpp"

namespace hasten::cpu {
namespace {

struct Scratch {
  Walker walker;
  Buffer<double> sums;
  Buffer<double> stack;
  Buffer<std::uint32_t> marks;
  std::vector<std::uint32_t> right_masks;
};

}  // namespace

void explain(const Machine& machine, Rules rules, std::span<const Tree> trees, const ShapPlan& plan,
             const Table& X, const MutableDenseView& out) {
  using Sizes = Explainer<double, 1>;
  constexpr Index most_sums = Index{1} << 20;
  const bool side_by_side = X.rows() >= 4 && out.columns * explained_rows <= most_sums;
  const int lanes = side_by_side ? explained_rows : 1;
  PerWorker<Scratch> workers(machine.context);
  parallel_for(machine.context, Chunks{X.rows(), lanes}, [&](Range rows, int worker) {
    Scratch& own = workers[worker];
    own.walker.load(X, rows);
    double* sums = own.sums.reserve(out.columns * lanes);
    own.sums.fill(0);
    for (Index k = 0; k < std::ssize(plan.expected); ++k)
      std::fill_n(sums + ((k + 1) * plan.values_per_output() - 1) * lanes, lanes, plan.expected[k]);
    for (Index t = 0; t < std::ssize(trees); ++t) {
      checkpoint(machine.context);
      own.walker.decide(trees[t], rules, own.right_masks);
      machine.routines.trees.explain(
          {plan.trees[t], plan.edges.data(), plan.points.data(), own.right_masks.data(), lanes,
           sums, own.stack.reserve(Sizes::reals_per_level * plan.levels * lanes),
           own.marks.reserve(Sizes::marks_per_level * plan.levels), plan.side, plan.interactions});
    }
    copy_on_host({sums, DType::float64, rows.count, out.columns, 1, lanes},
                 out.slice_rows(rows.first, rows.count));
  });
}

}  // namespace hasten::cpu
