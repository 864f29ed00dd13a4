#include "algorithms/linear/extrapolation.hpp"

#include <utility>

#include "core/cholesky.hpp"
#include "core/linalg.hpp"

namespace hasten::algorithms {

std::vector<double> Extrapolation::add(const Context& context, std::vector<double> iterate) {
  constexpr Index depth = 5;
  iterates_.push_back(std::move(iterate));
  if (std::ssize(iterates_) <= depth) return {};
  const auto iterates = std::exchange(iterates_, {});
  const std::vector<double>& last = iterates.back();
  Matrix steps(depth, std::ssize(last));
  Matrix products(depth, depth);
  for (Index a = 0; a < depth; ++a) {
    steps.set_row(a, iterates[a + 1]);
    add_scaled(steps.row(a), iterates[a], -1);
    for (Index b = 0; b <= a; ++b) products(a, b) = dot(steps.row(a), steps.row(b));
    products(a, a) *= 1 + 1e-10;
  }
  const Cholesky factor(context, std::move(products));
  if (!factor.exists()) return {};
  std::vector<double> shares(depth, 1);
  factor.solve(shares);
  std::vector<double> guess(last.size());
  for (Index a = 0; a < depth; ++a) add_scaled(guess, iterates[a + 1], shares[a] / sum(shares));
  for (std::size_t j = 0; j < guess.size(); ++j) {
    if (!(guess[j] * last[j] > 0)) guess[j] = 0;
  }
  return all_finite(guess) ? guess : std::vector<double>();
}

}  // namespace hasten::algorithms
