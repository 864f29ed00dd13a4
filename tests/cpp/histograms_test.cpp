// The CPU's inner loops of boosting, each against a plain loop.
#include <cmath>
#include <numeric>

#include "backends/cpu/boosting/routines.hpp"
#include "boosting_samples.hpp"

namespace hasten::testing {
namespace {

using Words = std::vector<std::int64_t>;

TEST(histograms_add_and_subtract) {
  on_each_instruction_set([](Backend&, const cpu::Machine& machine) {
    for (const Index size : {0, 2, 14, 514}) {
      Words parent(size + 1);
      Words child(size + 1);
      std::iota(parent.begin(), parent.end(), std::int64_t{1} << 60);
      std::iota(child.rbegin(), child.rend(), -300);
      Words sibling = parent;
      machine.routines.histograms.subtract(sibling.data(), child.data(), size);
      for (Index i = 0; i < size; ++i) CHECK(sibling[i] == parent[i] - child[i]);
      machine.routines.histograms.add(sibling.data(), child.data(), size);
      CHECK(sibling == parent);
    }
  });
}

TEST(fixed_point_drops_fractions_at_every_size) {
  on_each_instruction_set([](Backend&, const cpu::Machine& machine) {
    for (int exponent = -3; exponent < 62; ++exponent) {
      const double scale = std::ldexp(1.0, exponent);
      for (const float value : {1.0F, 1.5F, 1.0000001F, 1.9999999F}) {
        const GradientPair pair{-value, value};
        std::int64_t sums[4] = {};
        machine.routines.losses.sum(&pair, 1, {scale, scale}, sums);
        const auto whole = static_cast<std::int64_t>(value * scale);
        CHECK(sums[0] == -whole && sums[1] == whole);
      }
    }
  });
}

template <class Code, class Partition>
void check_partition(Partition partition, Index levels) {
  RandomState random(levels);
  for (const Index size : {0, 1, 15, 16, 17, 100, 32768}) {
    std::vector<Code> codes(size + 4);
    std::vector<std::uint8_t> goes_left(levels + 4);
    std::vector<std::uint16_t> rows;
    for (Code& code : codes) code = random.below(levels);
    for (std::uint8_t& left : goes_left) left = random.below(2);
    for (Index i = 0; i < size; ++i) {
      if (size < 100 || random.below(3) > 0) rows.push_back(i);
    }
    const Index count = std::ssize(rows);
    rows.resize(count + 40, 7);
    auto expected = rows;
    const auto right = std::stable_partition(expected.begin(), expected.begin() + count,
                                             [&](Index row) { return goes_left[codes[row]] != 0; });
    std::vector<std::uint16_t> scratch(count + 32);
    CHECK(partition(rows.data(), count, codes.data(), goes_left.data(), scratch.data()) ==
          right - expected.begin());
    CHECK(rows == expected);
  }
}

TEST(partition_is_stable) {
  on_each_instruction_set([](Backend&, const cpu::Machine& machine) {
    check_partition<std::uint8_t>(machine.routines.histograms.partition_narrow, 256);
    check_partition<std::uint16_t>(machine.routines.histograms.partition_wide, 3000);
  });
}

}  // namespace
}  // namespace hasten::testing
