// The shared pass over a tree, whose loops over the rows the compiler vectorises.
#include "backends/cpu/simd/vector.hpp"
#include "backends/cpu/trees/routines.hpp"

namespace hasten::cpu::HASTEN_ISA {
namespace {

template <int Lanes>
void explain_lanes(const ShapJob& job) {
  const Explainer<double, Lanes> explainer{job.sums, job.stack, Lanes,           job.marks,
                                           1,        job.side,  job.interactions};
  const std::uint32_t* masks = job.right_masks;
  explainer.add_tree(job.tree, job.edges, job.points,
                     [masks](std::int32_t node) { return masks[node]; });
}

void explain(const ShapJob& job) {
  job.lanes == 1 ? explain_lanes<1>(job) : explain_lanes<explained_rows>(job);
}

}  // namespace

constinit const TreeRoutines tree_routines{explain};

}  // namespace hasten::cpu::HASTEN_ISA
