#pragma once

#include "backends/gpu/forest/table.hpp"

namespace hasten::gpu {

std::unique_ptr<Splitter> make_splitter(Queue& queue, const ForestSetup& setup, ForestTable& table);

}  // namespace hasten::gpu
