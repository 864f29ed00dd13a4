// The CPU's inner loops of boosting, each against a plain loop.
#include <numeric>

#include "algorithms/boosting/bins.hpp"
#include "backends/cpu/boosting/binned.hpp"
#include "boosting_samples.hpp"

namespace hasten::testing {
namespace {

using Words = std::vector<std::int64_t>;

/// Every value has a bin of its own, so its code is its place among the cuts.
Index plain_code(const Bins& bins, Index feature, double value) {
  const Doubles cuts = bins.cuts_of(feature);
  return std::isnan(value) ? std::ssize(cuts)
                           : std::ranges::count_if(cuts, [&](double cut) { return cut <= value; });
}

void check_histograms(Backend& backend, const cpu::Machine& machine, const Matrix& values,
                      const Table& X, bool counts_rows) {
  const BoostingParameters parameters{.binning = {.max_bins = 1000}};
  const LabelledRows block{X};
  const Bins bins = algorithms::find_bins(backend, {&block, 1}, parameters);
  const TrainingSetup setup{parameters, bins, counts_rows, 1'000'000};
  Words has_missing(values.columns());
  const auto matrix = X.is_sparse() ? cpu::bin_sparse(machine, {&block, 1}, setup)
                                    : cpu::bin_dense(machine, {&block, 1}, setup, has_missing);

  RandomState random(1);
  std::vector<GradientPair> pairs;
  std::vector<Index> rows;
  for (Index i = 0; i < values.rows(); ++i) {
    pairs.push_back({static_cast<float>(random.normal()), static_cast<float>(random.uniform())});
    if (random.uniform() < 0.7) rows.push_back(i);
  }
  const FixedScale scale{0x1p40, 0x1p44};
  const Index words = cpu::entry_words(counts_rows);
  const cpu::Layout& layout = matrix->layout();
  Words found(layout.entries * words);
  const auto staging = std::make_unique<cpu::Staging>();
  for (Index p = 0; p < std::ssize(layout.panels); ++p) {
    matrix->add_rows(p,
                     {rows.data(), std::ssize(rows), rows.data(), 5, pairs.data(), scale,
                      counts_rows, found.data() + layout.panels[p].entries.first * words},
                     *staging);
    matrix->finish(p, found.data() + layout.panels[p].entries.first * words);
  }

  CHECK(std::ssize(layout.columns) == values.columns());
  for (const cpu::Column& column : layout.columns) {
    Words expected((column.bins + 1) * words);
    for (const Index row : rows) {
      std::int64_t* entry =
          &expected[plain_code(bins, column.feature, values(row, column.feature)) * words];
      entry[0] += static_cast<std::int64_t>(pairs[row].gradient * scale.gradient);
      entry[1] += static_cast<std::int64_t>(pairs[row].hessian * scale.hessian);
      if (counts_rows) ++entry[2];
    }
    CHECK(std::equal(expected.begin(), expected.end() - words,
                     found.begin() + column.first_entry * words));
  }
}

TEST(dense_and_sparse_histograms_are_the_plain_sums) {
  on_each_instruction_set([](Backend& backend, const cpu::Machine& machine) {
    for (const Index columns : {1, 7, 8, 29, 150}) {
      std::vector<Index> levels(columns);
      for (Index j = 0; j < columns; ++j) levels[j] = std::array{250, 2, 17, 700, 255, 3, 1}[j % 7];
      const Matrix values = random_codes(1001 + columns, levels, 0.2);
      for (const bool counts_rows : {false, true})
        check_histograms(backend, machine, values, values.view(), counts_rows);
      check_histograms(backend, machine, values, Compressed(values).table(), false);
    }
  });
}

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
