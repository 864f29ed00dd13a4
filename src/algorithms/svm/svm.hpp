#pragma once

#include <functional>

#include "kernels/backend.hpp"
#include "kernels/svm.hpp"

namespace hasten::algorithms {

/// Pairs of classes are solved side by side, each with a backend of its own.
SvmFit fit_svc(Backend& backend, const OpenBackend& open, const Table& X,
               std::span<const std::int32_t> labels, Doubles class_weights, Doubles weights,
               const SvmParameters& parameters);
SvmFit fit_svr(Backend& backend, const Table& X, Doubles targets, Doubles weights,
               const SvmParameters& parameters);
SvmFit fit_one_class(Backend& backend, const Table& X, Doubles weights,
                     const SvmParameters& parameters);

/// `vectors` are the model's, in the backend's memory.
Matrix predict_svm(Backend& backend, const Table& X, const SvmModel& model, const Table& vectors,
                   SvmOutput output);

}  // namespace hasten::algorithms
