#pragma once

#include "algorithms/blocks.hpp"
#include "hasten/linear_paths.hpp"

namespace hasten::algorithms {

// `columns` is the transpose of a sparse X if the caller has it, and otherwise null.

ElasticNetPath fit_elastic_net_path(Backend& backend, const Block& block, const CsrView* columns,
                                    const ElasticNetPathParameters& parameters,
                                    const PathHints& hints);

ElasticNetChoice choose_elastic_net(Backend& backend, const Block& block, const CsrView* columns,
                                    std::span<const Fold> folds,
                                    const ElasticNetPathParameters& parameters);

}  // namespace hasten::algorithms
