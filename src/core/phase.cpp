#include "core/phase.hpp"

#include "core/parallel.hpp"

namespace hasten {
namespace {

thread_local const Phase* reporting = nullptr;

}  // namespace

Phase::Phase(const Context& context, std::string_view name, Index steps)
    : context_(context),
      name_(name),
      steps_(steps),
      reports_(steps > 0 && context.monitor != nullptr && reporting == nullptr) {
  if (reports_) reporting = this;
}

Phase::~Phase() {
  if (reports_) reporting = nullptr;
  if (context_.monitor == nullptr) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  context_.monitor->timed(name_, elapsed.count());
}

void Phase::reached(Index done) const {
  // True on the calling thread alone, so the tasks of a parallel loop may all report.
  if (reporting == this) context_.monitor->progress(name_, done, steps_);
  checkpoint(context_);
}

}  // namespace hasten
