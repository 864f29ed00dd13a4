#include "backends/gpu/tuned.hpp"

namespace hasten::gpu {

bool tuned_gram(Queue& /*queue*/, const GramJob<float, double>& /*job*/) { return false; }

std::unique_ptr<Filter> tuned_filter(Queue& /*queue*/, const DenseView& /*X*/,
                                     const ClusteringSetup& /*setup*/) {
  return nullptr;
}

}  // namespace hasten::gpu
