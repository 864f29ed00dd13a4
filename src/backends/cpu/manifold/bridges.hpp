#pragma once

#include "backends/cpu/neighbors/search.hpp"
#include "kernels/manifold.hpp"

namespace hasten::cpu {

/// The search's queries are its points.
std::vector<Edge> find_bridges(Search& search, const BridgeJob& job);

}  // namespace hasten::cpu
