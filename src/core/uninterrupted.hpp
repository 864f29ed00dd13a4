#pragma once

#include <memory>
#include <optional>

#include "core/parallel.hpp"

namespace hasten {

/// Returns job(input), for a job that has no checkpoints, such as a LAPACK call. If its
/// `operations` could take a noticeable time, it runs where cancellation can leave it behind; so it
/// captures nothing.
template <class Input, class Job>
  requires std::is_empty_v<Job>
auto uninterrupted(const Context& context, Index operations, Input input, Job job) {
  constexpr Index noticeable = 1'000'000'000;
  if (operations < noticeable) return job(input);
  auto result = std::make_shared<std::optional<decltype(job(input))>>();
  run_abandonable(context, [result, job, owned = std::make_shared<Input>(std::move(input))] {
    *result = job(*owned);
  });
  return std::move(result->value());  // NOLINT(bugprone-unchecked-optional-access): it has run
}

}  // namespace hasten
