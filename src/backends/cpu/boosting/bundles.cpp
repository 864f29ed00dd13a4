#include "backends/cpu/boosting/bundles.hpp"

namespace hasten::cpu {
namespace {

template <int Words>
void fold(const Bundle& bundle, std::int64_t* histogram) {
  std::int64_t* joint = histogram + bundle.first_entry * Words;
  Index size = bundle.codes;
  for (const Bundle::Digit& digit : bundle.digits) {
    size /= digit.base;
    for (Index value = 0; value < digit.base; ++value) {
      std::int64_t sums[Words] = {};
      // Adding every block to the first leaves the joint histogram of the remaining digits.
      for (Index i = 0; i < size * Words; i += Words) {
        for (int k = 0; k < Words; ++k) {
          const std::int64_t word = joint[value * size * Words + i + k];
          sums[k] += word;
          if (value > 0) joint[i + k] += word;
        }
      }
      std::copy_n(sums, Words, histogram + (digit.first_entry + value) * Words);
    }
  }
}

}  // namespace

void Bundle::sum_digits(std::int64_t* histogram, Index entry_words) const {
  (entry_words == 2 ? fold<2> : fold<4>)(*this, histogram);
}

std::vector<Bundle> bundles_of(const Bins& bins, std::vector<Index> features, Index rows) {
  // A small node would spend more on summing a large joint histogram than it saves.
  const Index most_codes = std::min<Index>(rows / 128, 256);
  const auto base_of = [&](Index feature) { return code_count(bins.features[feature]); };
  std::ranges::stable_sort(features, {}, base_of);
  std::vector<Bundle> bundles;
  for (auto smallest = features.begin(), end = features.end(); smallest != end;) {
    Bundle& bundle = bundles.emplace_back();
    const auto take = [&](Index feature) {
      bundle.digits.push_back({feature, base_of(feature)});
      bundle.codes *= base_of(feature);
    };
    take(*--end);
    while (smallest != end && bundle.codes * base_of(*smallest) <= most_codes) take(*smallest++);
  }
  std::ranges::reverse(bundles);
  return bundles;
}

}  // namespace hasten::cpu
