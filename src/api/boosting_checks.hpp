// What the booster's driver assumes of its input. Each throws `InvalidInput`.
#pragma once

#include "hasten/boosting.hpp"

namespace hasten {

void check_parameters(const BoostingParameters& parameters, Index features);
void check_rows(const Context& context, LabelledBlocks blocks,
                const BoostingParameters& parameters);
void check_metric(const Context& context, const Metric& metric, LabelledBlocks blocks,
                  const Objective& objective);

}  // namespace hasten
