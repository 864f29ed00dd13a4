#pragma once

#include "backends/gpu/forest/nodes.hpp"

namespace hasten::gpu {

/// What all trees read.
class ForestTable final : public CodedTable {
 public:
  ForestTable(Queue& queue, const ForestSetup& setup);

  BinnedRows rows{};
  Array<double> targets;
  Array<double> middles;
  Array<std::int8_t> monotone;
  double largest_target = 0;

 private:
  Array<std::uint8_t> codes_;
};

}  // namespace hasten::gpu
