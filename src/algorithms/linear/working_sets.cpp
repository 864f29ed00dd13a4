#include "algorithms/linear/working_sets.hpp"

#include <numeric>

#include "algorithms/statistics/scatter.hpp"
#include "collective/collective.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"
#include "core/sparse.hpp"

namespace hasten::algorithms {
namespace {

constexpr Index first_size = 128;
constexpr Index largest_gram = 4096;

Matrix dense_gram(Backend& backend, const Block& block, std::span<const Index> members,
                  Doubles means) {
  const Index size = std::ssize(members);
  if (size == block.X.columns())
    return backend.products->gram(block.X, means, DType::float64, {{}, block.weights}).products;
  const Chunks strips{block.X.rows(), std::max<Index>((1 << 21) / size, 2048)};
  const Workspace room(backend, size, std::min(strips.step, strips.total), block.X.dtype());
  Matrix total;
  for (Index s = 0; s < strips.count(); ++s) {
    const auto [first, count] = strips[s];
    MutableDenseView gathered = room.view();
    gathered.columns = gathered.row_stride = count;
    backend.memory->gather_rows(block.X.dense().slice_rows(first, count).transposed(), members,
                                gathered);
    Gram part = backend.products->gram(gathered.transposed(), means, DType::float64,
                                       {{}, slice(block.weights, first, count)});
    add_scaled(part.products.values(), total.values());
    total = std::move(part.products);
  }
  return total.rows() > 0 ? std::move(total) : Matrix(size, size);
}

Matrix sparse_gram(const Design& design, std::span<const Index> members, Doubles means) {
  std::vector<std::int32_t> places(design.columns(), -1);
  for (std::size_t i = 0; i < members.size(); ++i)
    places[members[i]] = static_cast<std::int32_t>(i);
  std::vector<double> values;
  std::vector<std::int32_t> indices;
  std::vector<Index> offsets;
  const auto narrow = [&](Index, const Block& block) {
    values.clear();
    indices.clear();
    offsets = {0};
    for (Index i = 0; i < block.X.rows(); ++i) {
      for_each_entry(block.X.sparse(), i, [&](Index column, double value) {
        if (places[column] < 0) return;
        indices.push_back(places[column]);
        values.push_back(value);
      });
      offsets.push_back(std::ssize(values));
    }
    return Block{CsrView{values.data(), DType::float64, block.X.rows(), std::ssize(members),
                         indices.data(), offsets.data()},
                 block.weights};
  };
  std::vector<Block> narrowed = derived(design.blocks(), std::ssize(members), narrow);
  for (std::size_t b = 0; b < narrowed.size(); ++b)
    narrowed[b].total_weight = weight_of(design.blocks()[b]);
  return scatter(design.backend(), narrowed, DType::float64, means).matrix;
}

Matrix gram_of(const Design& design, std::span<const Index> members, Doubles means) {
  if (design.blocks().front().X.is_sparse()) return sparse_gram(design, members, means);
  Matrix total;
  for (const Block& block : pass_over(design.blocks())) {
    Matrix part = dense_gram(design.backend(), block, members, means);
    add_scaled(part.values(), total.values());
    total = std::move(part);
  }
  sum_over_ranks(design.backend().context, total.values());
  return total;
}

Matrix columns_of(const Design& design, std::span<const Index> members, Doubles means) {
  Matrix columns =
      read_rows(design.backend(), design.blocks().front().X.dense().transposed(), members);
  for (Index j = 0; j < columns.rows(); ++j) {
    for (double& value : columns.row(j)) value -= means[j];
  }
  Design::weigh(design.blocks().front(), columns);
  return columns;
}

class WorkingSets {
 public:
  WorkingSets(const NormalEquations& normal, Index target, bool is_path)
      : design_(normal.design),
        target_(target),
        at_zero_(normal.correlations.row(target)),
        target_squares_(normal.target_squares[target]),
        rows_(static_cast<Index>(total_rows(design_.backend().context, design_.blocks()))),
        is_whole_(is_whole(design_.backend().context, design_.blocks())),
        is_path_(is_path) {}

  /// After the first call, `w` is as the last one left it.
  DescentResult run(std::span<double> w, const Descent& descent) {
    w_ = w;
    descent_ = descent;
    const Index limit = descent_.sweep_limit;
    const Phase phase(design_.backend().context, "iterations", limit);
    DescentResult result{correlations_.rows() > 0 ? gap() : measure()};
    const bool starts_close = !(result.gap > descent_.opening_share * descent_.allowed_gap);
    // A set is solved well beyond the tolerance before its gap may end the fit, since descent on
    // all columns would end far inside it too.
    for (bool is_settled = descent_.checks_start && starts_close;
         result.sweeps < limit && (result.gap > descent_.allowed_gap || !is_settled);) {
      choose();
      const Index sweeps_per_whole = std::ssize(w_) / std::ssize(members_);
      Descent inner = descent_;
      inner.sweep_limit = std::min<Index>(limit - result.sweeps, 1 << 30) * sweeps_per_whole;
      if (starts_close && result.sweeps == 0) inner.sweep_limit = 1;
      if (std::ssize(members_) < std::ssize(w_) && !is_path_) {
        is_settled = result.gap < 30 * descent_.allowed_gap || !has_grown_;
        inner.allowed_gap = is_settled ? descent_.allowed_gap / 30 : result.gap / 100;
        inner.tolerance = is_settled ? descent_.tolerance / 3 : std::max(descent_.tolerance, 1e-2);
      } else {
        is_settled = true;
      }
      result.sweeps += std::max<Index>(ceil_div(solve(inner), sweeps_per_whole), 1);
      result.gap = measure();
      phase.reached(result.sweeps);
    }
    return result;
  }

 private:
  /// Updates the correlations, and returns the gap.
  double measure() {
    Misfit found = largest_magnitude(w_) == 0
                       ? Misfit{Matrix(as_row(at_zero_)), {target_squares_}, {target_squares_}}
                       : design_.misfit(as_row(w_), target_);
    norms_ = {found.squares[0], found.with_target[0]};
    correlations_ = std::move(found.correlations);
    return gap();
  }

  [[nodiscard]] double gap() const {
    return duality_gap(descent_.penalty, w_, correlations_.values(), norms_).value;
  }

  void choose() {
    const Penalty& penalty = descent_.penalty;
    const Index columns = std::ssize(w_);
    std::vector<double> slack(columns);
    Index support = 0;
    Index drawn = 0;
    for (Index j = 0; j < columns; ++j) {
      const double length = std::sqrt(design_.column_squares()[j] + penalty.l2);
      const double excess = penalty.pull(correlations_(0, j)) - penalty.l1;
      slack[j] = w_[j] != 0 ? -HUGE_VAL : length > 0 ? -excess / length : HUGE_VAL;
      support += static_cast<Index>(w_[j] != 0);
      drawn += static_cast<Index>(w_[j] == 0 && excess > 0);
    }
    has_grown_ = drawn > 0;
    const auto is_wanted = [&](Index j) { return slack[j] < 0; };
    if (!members_.empty() && std::ranges::count_if(members_, is_wanted) == support + drawn) return;
    matrix_ = {};
    // With few sweeps allowed, they should be scikit-learn's own, unless that takes a huge matrix.
    const bool is_brief = descent_.sweep_limit <= 20 && (is_whole_ || columns <= largest_gram);
    const bool takes_all = is_brief || (penalty.l1 == 0 && !penalty.positive);
    const bool was_full = 4 * support > 3 * std::ssize(members_);
    const Index spare = was_full && drawn > support ? 3 * support
                        : is_path_                  ? support / 2
                                                    : std::min(support, 2 * drawn + support / 8);
    const Index wanted = std::max(first_size, support + spare);
    // Of a tall X whose columns are nearly all drawn, smaller sets would only delay the whole.
    const bool is_dense = 4 * drawn > 3 * columns && columns <= std::min<Index>(rows_, 2048);
    const Index size = takes_all || is_dense || 2 * wanted > columns ? columns : wanted;
    members_.resize(columns);
    std::iota(members_.begin(), members_.end(), 0);
    std::ranges::nth_element(members_, members_.begin() + size - 1, {},
                             [&](Index j) { return std::pair(slack[j], j); });
    members_.resize(size);
    std::ranges::sort(members_);
  }

  [[nodiscard]] std::vector<double> part_of(Doubles values) const {
    std::vector<double> part(members_.size());
    std::ranges::transform(members_, part.begin(), [&](Index j) { return values[j]; });
    return part;
  }

  /// Returns the sweeps that it took.
  Index solve(Descent inner) {
    Backend& backend = design_.backend();
    const auto means = part_of(design_.column_means());
    const auto correlations = part_of(at_zero_);
    const bool has_gram =
        !is_whole_ || std::ssize(members_) <= std::clamp<Index>(2 * rows_, 512, largest_gram);
    const Matrix target = has_gram ? Matrix() : design_.targets({target_, 1});
    if (matrix_.rows() == 0) matrix_ = (has_gram ? gram_of : columns_of)(design_, members_, means);
    const auto residuals = has_gram
                               ? gram_residuals(backend, matrix_, correlations, target_squares_)
                               : dense_residuals(backend, matrix_, target.values());
    std::vector<double> own = part_of(w_);
    inner.hurries &= !has_gram;
    const Index sweeps = descend(backend.context, *residuals, own, inner).sweeps;
    for (std::size_t i = 0; i < own.size(); ++i) w_[members_[i]] = own[i];
    return sweeps;
  }

  const Design& design_;
  Index target_;
  std::span<double> w_;
  Descent descent_;
  Doubles at_zero_;
  double target_squares_;
  Index rows_;
  bool is_whole_;
  /// Along a path, each fit starts near its end, and a set has room for the next fits' columns.
  bool is_path_;
  Matrix correlations_;
  ResidualNorms norms_;
  std::vector<Index> members_;
  Matrix matrix_;  ///< The members' columns, or their Gram matrix.
  bool has_grown_ = true;
};

}  // namespace

DescentResult descend_on_working_sets(const NormalEquations& normal, Index target,
                                      std::span<double> w, const Descent& descent) {
  return WorkingSets(normal, target, false).run(w, descent);
}

PathStep path_on_working_sets(const NormalEquations& normal) {
  return [sets = WorkingSets(normal, 0, true)](
             std::span<double> w, const Descent& descent) mutable { return sets.run(w, descent); };
}

}  // namespace hasten::algorithms
