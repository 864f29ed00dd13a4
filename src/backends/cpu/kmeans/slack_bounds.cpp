#include "backends/cpu/kmeans/bounds.hpp"

namespace hasten::cpu {
namespace {

class SlackBounds final : public Bounds {
 public:
  SlackBounds(const Machine& machine, Index rows) : slack_(rows), scratch_(machine.context) {}

  void set_drifts(std::span<const float> drifts) override {
    float largest = 0;
    float second = 0;
    for (const float drift : drifts) {
      second = std::max(second, std::min(largest, drift));
      largest = std::max(largest, drift);
    }
    constexpr float rounding = 0.02F;  // Of a subtraction from the largest slack.
    losses_.clear();
    for (const float drift : drifts)
      losses_.push_back(drift + (drift == largest ? second : largest) + rounding);
  }

  void relabel(const Sweep& sweep) override {
    Scratch& own = scratch_[sweep.worker];
    const auto rows = static_cast<std::int32_t>(sweep.task.X.rows);
    std::int32_t* list = own.list.reserve(rows);
    float* slack = &slack_[sweep.first];
    const float* losses = losses_.data();
    const std::int32_t* labels = sweep.labels;
    const bool first_time = sweep.moves == nullptr;
    std::size_t count = 0;
    for (std::int32_t i = 0; i < rows; ++i) {
      const float left = first_time ? 0 : slack[i] - losses[labels[i]];
      slack[i] = left;
      list[count] = i;
      count += left > 0 ? 0 : 1;
    }
    own.nearest.find(sweep.task, {list, count}, [&](Index row, const Verdict& verdict) {
      slack[row] = verdict.others - verdict.upper;
      sweep.set_label(row, verdict.label);
    });
  }

 private:
  struct Scratch {
    Buffer<std::int32_t> list;
    NearestCenters nearest;
  };

  Buffer<float> slack_;
  std::vector<float> losses_;  ///< By label.
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Bounds> slack_bounds(const Machine& machine, Index rows) {
  return std::make_unique<SlackBounds>(machine, rows);
}

}  // namespace hasten::cpu
