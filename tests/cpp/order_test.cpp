#include "hasten/order.hpp"

#include <numeric>

#include "core/sampling.hpp"
#include "kernels/elementary.hpp"
#include "kernels/order.hpp"
#include "samples.hpp"

namespace hasten::testing {
namespace {

void check_selection(const Selection& found, const Matrix& by_rows, Doubles shares) {
  for (Index j = 0; j < by_rows.rows(); ++j) {
    std::vector sorted(by_rows.row(j).begin(), by_rows.row(j).end());
    std::erase_if(sorted, [](double value) { return std::isnan(value); });
    std::ranges::sort(sorted);
    CHECK(found.counts[j] == std::ssize(sorted));
    for (Index k = 0; k < std::ssize(shares) && !sorted.empty(); ++k) {
      const QuantilePlace place = place_of(shares[k], std::ssize(sorted));
      CHECK(found.values(j, 2 * k) == sorted[place.low]);
      CHECK(found.values(j, 2 * k + 1) == sorted[place.high]);
    }
  }
}

KERNEL_TEST(selections_match_a_sort) {
  const std::vector shares{0.5, 0.0, 0.26, 1.0};
  for (const Shape shape : {Shape{1, 4}, {9, 4}, {700, 19}, {33000, 4}}) {
    Matrix values = random_matrix(shape, 1, 0, 0.3);
    for (Index i = 0; i < shape.rows; ++i) {
      values(i, 1) = i % 3 == 0 ? NAN : std::round(values(i, 1));
      values(i, 2) = NAN;
      // The rows that the CPU samples are unlike the rest, so its brackets miss.
      if (i % 16 == static_cast<Index>(keyed_word(0, i / 16) % 16)) values(i, 3) = 1000;
    }
    const Matrix by_rows(values.view().transposed());
    for_each_form(backend, values, true, [&](const Table& X) {
      if (X.is_sparse())
        check_selection(backend.order->select_in_rows(X.sparse(), shares), values, shares);
      else
        check_selection(backend.order->select(X.dense(), shares), by_rows, shares);
    });
  }
}

TEST(the_roc_area_is_the_share_of_pairs_in_order) {
  constexpr Index rows = 300;
  Matrix scores = random_matrix({rows, 1}, 1);
  const std::vector<double> weights = random_weights(rows, 2);
  bool is_positive[rows];
  for (Index i = 0; i < rows; ++i) {
    is_positive[i] = i % 3 == 0;
    scores(i, 0) = std::round(4 * scores(i, 0)) + (is_positive[i] ? 2 : 0);
  }
  double ordered = 0;
  double all = 0;
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < rows; ++j) {
      const double weight = is_positive[i] && !is_positive[j] ? weights[i] * weights[j] : 0;
      ordered += weight * (scores(i, 0) == scores(j, 0)  ? 0.5
                           : scores(i, 0) > scores(j, 0) ? 1
                                                         : 0);
      all += weight;
    }
  }
  CHECK_NEAR(roc_area({}, is_positive, scores.view(), weights), ordered / all, 1e-13);
}

TEST(a_shuffle_takes_the_draws_of_a_plain_one) {
  for (const Index size : {0, 1, 2, 65, 1000}) {
    std::vector<Index> found(size);
    std::iota(found.begin(), found.end(), 0);
    std::vector<Index> expected = found;
    RandomState ours(7);
    RandomState plain(7);
    permute({}, ours, found);
    for (Index i = size - 1; i > 0; --i) std::swap(expected[i], expected[plain.below(i + 1)]);
    CHECK(found == expected && ours.next_word() == plain.next_word());
  }
}

}  // namespace
}  // namespace hasten::testing
