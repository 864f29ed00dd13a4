// Features with few codes share a byte, as the digits of one number. A row then updates one entry
// for them all, in a joint histogram from which theirs are summed.
#pragma once

#include "backends/cpu/boosting/binned.hpp"

namespace hasten::cpu {

struct Bundle {
  struct Digit {
    Index feature = 0;
    Index base = 0;
    Index first_entry = 0;  ///< Of the feature's histogram, in its panel.
  };
  std::vector<Digit> digits{};  ///< The most significant first.
  Index codes = 1;
  Index first_entry = 0;

  /// Makes the features' histograms from the joint one, which it spoils.
  void sum_digits(std::int64_t* histogram, Index entry_words) const;
};

/// Each feature is in one bundle, most of them alone. Those whose codes fit a byte come first.
/// `rows` are those of all ranks.
std::vector<Bundle> bundles_of(const Bins& bins, std::vector<Index> features, Index rows);

}  // namespace hasten::cpu
