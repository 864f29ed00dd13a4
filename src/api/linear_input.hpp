// The checks and transfers that the linear models' functions share.
#pragma once

#include <thread>

#include "api/checks.hpp"
#include "api/session.hpp"
#include "hasten/linear.hpp"

namespace hasten {

inline bool is_amount(double value) { return value >= 0 && std::isfinite(value); }

using MoveTable = Table (Session::*)(const Table&);

std::vector<Block> examples_of(Session& session, Blocks blocks, MoveTable move = &Session::input);

/// The same for a block whose X is sparse, with a row for each feature.
Block transposed_examples_of(Session& session, Blocks blocks);

/// A matrix in host memory that may be empty.
void require_start(const DenseView& start, Index rows, Index columns,
                   const char* name = "the start");
void require_logistic(const Block& first, const LogisticParameters& parameters);
void require_classes(Backend& backend, Blocks placed, Index classes);
void require_solution(const LinearFit& fit);

/// For a driver that needs all rows in one block, and runs whole fits on the pool's threads. What
/// those report does not reach the caller's monitor, which may only be called on its own thread.
class SharedSession final : private Monitor {
 public:
  SharedSession(const Context& context, const Block& block);

  Session& session() { return session_; }
  Backend& backend() { return session_.backend(); }

 private:
  bool cancelled() override { return is_heard() && monitor_->cancelled(); }
  void progress(std::string_view phase, Index done, Index total) override {
    if (is_heard()) monitor_->progress(phase, done, total);
  }
  void timed(std::string_view phase, double seconds) noexcept override {
    if (is_heard()) monitor_->timed(phase, seconds);
  }
  [[nodiscard]] bool is_heard() const {
    return monitor_ != nullptr && std::this_thread::get_id() == caller_;
  }

  Monitor* monitor_;
  std::thread::id caller_ = std::this_thread::get_id();
  Session session_;
};

}  // namespace hasten
