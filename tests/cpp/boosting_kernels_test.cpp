// Sorted columns and histograms on every backend, each against a plain loop.
#include <map>

#include "algorithms/boosting/bins.hpp"
#include "boosting_samples.hpp"
#include "hasten/errors.hpp"

namespace hasten::testing {
namespace {

using Words = std::vector<std::int64_t>;

void check_sorted_columns(Backend& backend, const Matrix& values, const Table& X, Doubles weights,
                          Rules rules) {
  const LabelledRows block{X, {}, weights};
  const Range columns{1, values.columns() - 1};
  const auto sorted = backend.boosting->sort_columns({&block, 1}, columns, rules, 4, {});
  const auto distinct = sorted->distinct(std::vector<Index>(columns.count, 40));
  for (Index group = 0; group < columns.count; ++group) {
    std::map<double, std::int64_t> weight_of;
    Index missing = 0;
    for (Index i = 0; i < values.rows(); ++i) {
      const double value = values(i, columns.first + group);
      missing += std::isnan(value) ? 1 : 0;
      if (!std::isnan(value) && fixed_weight(weights, i, 4) > 0)
        weight_of[value] += fixed_weight(weights, i, 4);
    }
    std::vector<RankedValue> expected;
    std::int64_t total = 0;
    for (const auto& [value, weight] : weight_of) {
      expected.push_back({group, value, total, total + weight});
      total += weight;
    }
    CHECK(sorted->total_weights()[group] == total && sorted->missing_rows()[group] == missing);
    CHECK(std::ranges::equal(distinct[group],
                             std::span(expected).first(std::min<Index>(40, std::ssize(expected))),
                             {}, {}, &RankedValue::value));
    std::vector<RankedValue> selected = expected;
    std::vector<RankedValue> just_above = expected;
    for (RankedValue& query : selected) query = {.group = group, .through = query.below + 1};
    for (RankedValue& query : just_above) query = {group, std::nextafter(query.value, 1e9)};
    sorted->select(selected);
    sorted->weigh(just_above);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK(selected[i].value == expected[i].value && selected[i].below == expected[i].below &&
            selected[i].through == expected[i].through);
      CHECK(just_above[i].below == expected[i].through &&
            just_above[i].through == expected[i].through);
    }
  }
}

KERNEL_TEST(sorted_columns_give_exact_order_statistics) {
  for (const Index rows : {8, 1500, 9001}) {
    Matrix values = random_matrix({rows, 5}, 1, 0, 0.2);
    for (Index i = 0; i < rows; ++i) {
      values(i, 2) = std::round(2 * values(i, 2));
      if (values(i, 0) < 1.5) values(i, 3) = std::nan("");
      values(i, 4) = std::nan("");
    }
    const auto weights = random_weights(rows, 2);
    for_each_form(backend, values, false, [&](const Table& X) {
      check_sorted_columns(backend, values, X, X.dtype() == DType::float32 ? Doubles() : weights,
                           X.dense().is_row_major() ? Rules::xgboost : Rules::scikit_learn);
    });
    check_sorted_columns(backend, values, values.view(), weights, Rules::xgboost);
    check_sorted_columns(backend, values, Compressed(values).table(), weights, Rules::xgboost);
  }
}

/// The root's histogram, as a merge across ranks sees it, holds each column's plain sums.
void check_histogram(Backend& backend, const Matrix& values, const Table& X, bool counts_rows,
                     double share) {
  const Index rows = values.rows();
  const BoostingParameters parameters{.objective = {.loss = Loss::custom},
                                      .binning = {.max_bins = most_bins},
                                      .sampling = {.rows = share}};
  const std::vector<double> labels(rows);
  const LabelledRows block{X, labels};
  const Bins bins = algorithms::find_bins(backend, {&block, 1}, parameters);
  const TrainingSetup setup{parameters, bins, counts_rows, rows};
  const Training training = backend.boosting->train({&block, 1}, setup);

  Matrix pairs = random_matrix({rows, 2}, 3);
  for (Index i = 0; i < rows; ++i) pairs(i, 1) = std::abs(pairs(i, 1));
  const Workspace given(backend, pairs, DType::float32);
  training.gradients->assign(given.view().slice_columns(0, 1), given.view().slice_columns(1, 1));
  const RowDraw draw{.key = 5, .share = share};
  training.gradients->draw(0, draw);
  const FixedScale scale{0x1p40, 0x1p41};
  const GradientTotals totals = training.gradients->sum(0, scale);
  training.grower->start({.scale = scale, .totals = {totals[0], totals[1]}, .rows = totals[4]});
  training.grower->build();
  Words found;
  training.grower->merge_histograms([&](auto sums) {
    found.resize(sums.size());
    backend.memory->download(sums.data(), found.data(), static_cast<Index>(sums.size_bytes()));
  });

  const Index words = !counts_rows ? 2 : backend.context.device.is_host() ? 4 : 3;
  for (Index j = 0; j < values.columns(); ++j) {
    if (!can_split(bins.features[j])) continue;
    const Doubles cuts = bins.cuts_of(j);
    Words expected(cuts.size() * words);
    for (Index i = 0; i < rows; ++i) {
      if (std::isnan(values(i, j)) || keyed_uniform(draw.key, i) >= share) continue;
      std::int64_t* entry =
          &expected[(std::ranges::upper_bound(cuts, values(i, j)) - cuts.begin()) * words];
      entry[0] += static_cast<std::int64_t>(pairs(i, 0) * scale.gradient);
      entry[1] += static_cast<std::int64_t>(pairs(i, 1) * scale.hessian);
      if (counts_rows) ++entry[2];
    }
    CHECK(!std::ranges::search(found, expected).empty());
  }
}

KERNEL_TEST(histograms_are_the_plain_sums_by_either_strategy) {
  constexpr std::array all_levels{250, 2, 17, 700, 255, 3, 1, 9000};
  for_each_strategy(backend, [&] {
    for (const Shape shape :
         {Shape{8, 3}, {1000, 1}, {1025, 14}, {3000, 47}, {700, 150}, {40'000, 9}}) {
      std::vector<Index> levels(shape.columns);
      for (Index j = 0; j < shape.columns; ++j) levels[j] = all_levels[j % all_levels.size()];
      const Matrix values = random_codes(shape.rows, levels, 0.2);
      check_histogram(backend, values, values.view(), false, 1);
      check_histogram(backend, values, values.view(), true, 0.7);
      check_histogram(backend, values, Compressed(values).table(), false, 0.7);
    }
  });
}

KERNEL_TEST(training_names_the_column_of_an_infinite_value) {
  Matrix values = random_matrix({700, 4}, 1, 0, 0.1);
  values(7, 1) = std::nan("");
  values(333, 2) = -std::numeric_limits<double>::infinity();
  for_each_form(backend, values, false, [&](const Table& X) {
    std::string message;
    try {
      backend.boosting->require_no_infinity(X);
    } catch (const InvalidInput& error) {
      message = error.what();
    }
    CHECK(message.starts_with("column 2 "));
  });
}

}  // namespace
}  // namespace hasten::testing
