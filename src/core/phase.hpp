#pragma once

#include <chrono>
#include <string_view>

#include "hasten/context.hpp"

namespace hasten {

/// Times a step of a driver for the context's monitor. Only the outermost phase that has `steps`
/// reports progress, so that one bar covers a loop whose body has phases of its own.
class Phase {
 public:
  Phase(const Context& context, std::string_view name, Index steps = 0);
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase();

  /// Reports progress, and is a checkpoint for cancellation.
  void reached(Index done) const;

 private:
  const Context& context_;
  std::string_view name_;
  Index steps_;
  bool reports_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hasten
