#pragma once

#include "backends/gpu/panel.hpp"

namespace hasten::gpu {

/// The panel's rows, in the order of the leaves of a k-d tree with `panel_rows` in each.
RowList spatial_order(Queue& queue, const PanelView<float>& panel, Index columns);

}  // namespace hasten::gpu
