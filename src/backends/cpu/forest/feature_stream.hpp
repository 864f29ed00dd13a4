#pragma once

#include <numeric>
#include <vector>

#include "hasten/view.hpp"

namespace hasten::cpu {

/// scikit-learn's draws within a tree, one for one: a xorshift generator (Marsaglia, 2003), and a
/// shuffle of the features that carries over from node to node.
class FeatureStream {
 public:
  void start(Index features, std::uint32_t seed) {
    order_.resize(features);
    std::iota(order_.begin(), order_.end(), 0);
    state_ = seed != 0 ? seed : 1;
  }

  std::uint32_t below(std::uint32_t bound) { return next() % bound; }
  double between(double low, double high) { return (high - low) * next() / 0x7fffffff + low; }

  /// Calls varies(feature) for a node's draws. The first `known` features are constant in it, and
  /// count as draws though they are skipped. Returns how many are known afterwards.
  template <class Varies>
  Index visit(Index known, Index wanted, const Varies& varies) {
    std::int32_t* order = order_.data();
    Index constants = known;
    Index end = std::ssize(order_);
    Index skipped = 0;
    for (Index draws = 0; end > constants && (draws < wanted || end == std::ssize(order_));
         ++draws) {
      // Which of the known features is drawn has no effect, so they are left in their places.
      const Index fresh = constants - known;
      const Index drawn = skipped + below(static_cast<std::uint32_t>(end - fresh - skipped));
      if (drawn < known)
        ++skipped;
      else
        std::swap(order[drawn + fresh], order[varies(order[drawn + fresh]) ? --end : constants++]);
    }
    return constants;
  }

 private:
  std::uint32_t next() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 17;
    state_ ^= state_ << 5;
    return state_ & 0x7fffffff;
  }

  std::vector<std::int32_t> order_;
  std::uint32_t state_ = 1;
};

}  // namespace hasten::cpu
