#include "algorithms/linear/leave_one_out.hpp"

#include <cmath>

#include "algorithms/linear/chosen_rows.hpp"
#include "algorithms/linear/normal_equations.hpp"
#include "algorithms/linear/row_gram.hpp"
#include "algorithms/pca/spectrum.hpp"
#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "hasten/errors.hpp"
#include "kernels/linear.hpp"

namespace hasten::algorithms {
namespace {

double norm_of(const Matrix& gram) { return std::sqrt(dot(gram.values(), gram.values())); }

/// Up to this condition number, a Gram matrix's rounding does not show in the results.
constexpr double harmless_condition = 1e6;

/// Whether a penalty may be too small to cover the rounding of the small eigenvalues.
bool is_delicate(const Matrix& gram, Doubles penalties) {
  return norm_of(gram) > harmless_condition * std::ranges::min(penalties);
}

class UnresolvedPenalty : public NonFiniteInput {
 public:
  [[nodiscard]] const char* what() const noexcept override {
    return "the values of X are so large that the penalty is lost in their rounding";
  }
};

/// Up to this value, an eigenvalue is the rounding of the data. A penalty must be far above that.
double noise_level(Doubles values, Doubles penalties) {
  const double noise = 1e-27 * values.front();
  if (values.back() <= noise && std::ranges::min(penalties) < 1e6 * noise)
    throw UnresolvedPenalty();
  return noise;
}

/// `along` has a row for each target, and so has the result. Penalties go round the targets.
Matrix damped(Matrix along, Doubles values, Doubles penalties) {
  for (Index k = 0; k < along.rows(); ++k) {
    const double penalty = penalties[k % std::ssize(penalties)];
    for (Index j = 0; j < along.columns(); ++j) along(k, j) /= values[j] + penalty;
  }
  return along;
}

/// A row for each penalty.
Matrix inverses_of(Doubles values, Doubles penalties) {
  Matrix ones(std::ssize(penalties), std::ssize(values));
  std::ranges::fill(ones.values(), 1);
  return damped(std::move(ones), values, penalties);
}

/// The same as `damped`, with a row for each penalty, then each target.
Matrix damped_by_each(const Matrix& along, Doubles values, Doubles penalties) {
  Matrix all(std::ssize(penalties) * along.rows(), along.columns());
  for (Index a = 0; a < std::ssize(penalties); ++a)
    all.set_row(a * along.rows(), damped(along, values, penalties.subspan(a, 1)).values());
  return all;
}

/// From the eigenvectors of AᵀA. Once a row has its coordinates along them, its leverage and its
/// fitted value cost one short product for each penalty.
class ByColumns final : public LeaveOneOut {
 public:
  ByColumns(NormalEquations normal, bool fits_intercept, Doubles penalties)
      : design_(std::move(normal.design)),
        backend_(design_.backend()),
        block_(*design_.blocks().data()),
        penalties_(penalties),
        mean_leverage_(fits_intercept ? 1 / weight_of(block_) : 0),
        targets_(design_.targets()) {
    ProjectedGram refine = [&](const DenseView& basis) {
      is_refined_ = true;
      return projected_gram(backend_, block_, design_.column_means(), basis);
    };
    if (!is_delicate(normal.gram, penalties)) refine = {};
    const Index size = design_.columns();
    spectrum_ = gram_spectrum(backend_, std::move(normal.gram), size, {size}, refine);
    along_ =
        product(backend_.context, normal.correlations.view(), spectrum_.axes.view().transposed());
    if (!is_refined_) return;
    const double noise = noise_level(spectrum_.values, penalties);
    std::ranges::replace_if(spectrum_.values, [&](double own) { return own <= noise; }, HUGE_VAL);
    std::ranges::fill(along_.values(), 0);
    for_each_chunk([&](Range rows, const Design& coordinates) {
      Matrix own(targets_.view().slice_columns(rows.first, rows.count));
      add_scaled(along_.values(), coordinates.transposed_times(std::move(own)).values());
    });
  }

  [[nodiscard]] Matrix residuals(Range candidates) const override {
    const Doubles penalties = penalties_.subspan(candidates.first, candidates.count);
    const Matrix inverses = inverses_of(spectrum_.values, penalties);
    const Matrix origins(inverses.rows(), inverses.columns());
    const Matrix models = damped_by_each(along_, spectrum_.values, penalties);
    const Index targets = along_.rows();
    Matrix result(models.rows(), block_.X.rows());
    for_each_chunk([&](Range rows, const Design& coordinates) {
      const Workspace room(backend_, rows.count, inverses.rows());
      backend_.linear->weighted_squares(coordinates.blocks().front().X.dense(), origins, inverses,
                                        room.view());
      Matrix kept = transposed(room.read());  // One less each leverage.
      for (Index a = 0; a < kept.rows(); ++a) {
        for (Index i = 0; i < rows.count; ++i)
          kept(a, i) =
              1 - value_or(block_.weights, rows.first + i, 1) * (kept(a, i) + mean_leverage_);
      }
      const Matrix fitted = coordinates.times(models.view());
      const auto fill = [&](Range part, int) {
        for (Index m = part.first; m < part.end(); ++m) {
          const Doubles wanted = targets_.row(m % targets).subspan(rows.first);
          const Doubles divisors = kept.row(m / targets);
          const auto own = result.row(m).subspan(rows.first);
          for (Index i = 0; i < rows.count; ++i) own[i] = (wanted[i] - fitted(m, i)) / divisors[i];
        }
      };
      parallel_for(backend_.context, chunks_by_cost(models.rows(), 4 * rows.count), fill);
    });
    return result;
  }

  [[nodiscard]] LinearFit fit(std::span<const Index> chosen) const override {
    const std::vector<double> penalties = values_at(penalties_, chosen);
    Matrix along = damped(along_, spectrum_.values, penalties);
    if (is_refined_)
      add_scaled(along.values(),
                 damped(pulls_at(along, penalties), spectrum_.values, penalties).values());
    LinearFit result{product(backend_.context, along.view(), spectrum_.axes.view())};
    result.intercepts = design_.intercepts(result.coefficients);
    return result;
  }

 private:
  /// What the true residuals still ask of a solution, since the axes are only nearly those of X.
  [[nodiscard]] Matrix pulls_at(const Matrix& along, Doubles penalties) const {
    Matrix pulls = along;
    for (Index k = 0; k < pulls.rows(); ++k)
      scale(pulls.row(k), -penalties[k % std::ssize(penalties)]);
    for_each_chunk([&](Range rows, const Design& coordinates) {
      Matrix own(targets_.view().slice_columns(rows.first, rows.count));
      add_scaled(own.values(), coordinates.times(along.view()).values(), -1);
      add_scaled(pulls.values(), coordinates.transposed_times(std::move(own)).values());
    });
    return pulls;
  }

  void for_each_chunk(const std::function<void(Range, const Design& coordinates)>& visit) const {
    const Index size = design_.columns();
    const Chunks chunks = workspace_chunks(backend_, block_.X.rows(), 2 * (size + along_.rows()));
    const Workspace room(backend_, chunks.step, size);
    for (Index c = 0; c < chunks.count(); ++c) {
      const auto [first, count] = chunks[c];
      const MutableDenseView coordinates = room.view().slice_rows(0, count);
      backend_.products->project(
          block_.X.slice_rows(first, count),
          {.shift = design_.column_means(), .weights = spectrum_.axes.view().transposed()},
          coordinates);
      const Block own{coordinates, slice(block_.weights, first, count)};
      visit(chunks[c], Design(backend_, own, std::vector<double>(size)));
    }
  }

  Design design_;
  Backend& backend_;
  const Block& block_;
  Doubles penalties_;
  double mean_leverage_;
  Matrix targets_;
  Spectrum spectrum_;
  Matrix along_;  ///< Aᵀ target, along the axes.
  bool is_refined_ = false;
};

/// AAᵀ, centred. With an intercept its direction, the `axis`, becomes the first eigenvector, of the
/// value `level`. Left at zero, it could mix with others.
struct RowGram {
  Design design;
  Matrix matrix;
  std::vector<double> axis;
  double level = 0;

  RowGram(Backend& backend, const Block& block, bool fits_intercept)
      : design(backend, block, fits_intercept), matrix(row_gram(design)), axis(matrix.rows()) {
    if (!std::isfinite(trace(matrix))) throw NonFiniteInput();
    if (!fits_intercept) return;
    const Index size = matrix.rows();
    const double weight = weight_of(block);
    std::vector<double> image(size);
    for (Index i = 0; i < size; ++i) axis[i] = std::sqrt(value_or(block.weights, i, 1) / weight);
    for (Index i = 0; i < size; ++i) image[i] = dot(matrix.row(i), axis);
    add_scaled(image, axis, -dot(image, axis) / 2);
    for (Index i = 0; i < size; ++i) {
      add_scaled(matrix.row(i), axis, -image[i]);
      add_scaled(matrix.row(i), image, -axis[i]);
    }
    const double norm = norm_of(matrix);
    level = norm > 0 ? 2 * norm : 1;
    for (Index i = 0; i < size; ++i) add_scaled(matrix.row(i), axis, level * axis[i]);
    mirror_lower(matrix);
  }

  [[nodiscard]] LinearFit fit(Matrix duals) const {
    LinearFit result{design.transposed_times(std::move(duals))};
    result.intercepts = design.intercepts(result.coefficients);
    return result;
  }
};

/// A row's residual is its dual coefficient over its diagonal entry of the inverse. `diagonals` has
/// a row for each penalty.
Matrix dual_residuals(Matrix duals, const Matrix& diagonals) {
  const Index targets = duals.rows() / diagonals.rows();
  for (Index m = 0; m < duals.rows(); ++m) {
    for (Index i = 0; i < duals.columns(); ++i) duals(m, i) /= diagonals(m / targets, i);
  }
  return duals;
}

/// From the eigenvectors of AAᵀ.
class ByRows final : public LeaveOneOut {
 public:
  ByRows(RowGram gram, Doubles penalties)
      : gram_(std::move(gram)), context_(gram_.design.backend().context), penalties_(penalties) {
    ProjectedGram refine = [&](const DenseView& basis) {
      return projected_row_gram(gram_.design, basis);
    };
    if (!is_delicate(gram_.matrix, penalties)) refine = {};
    const Index size = gram_.matrix.rows();
    spectrum_ =
        gram_spectrum(gram_.design.backend(), std::move(gram_.matrix), size, {size}, refine);
    noise_level(spectrum_.values, penalties);
    if (gram_.level > 0) spectrum_.values[0] = HUGE_VAL;
    along_ = product(context_, gram_.design.targets().view(), spectrum_.axes.view().transposed());
  }

  [[nodiscard]] Matrix residuals(Range candidates) const override {
    const Doubles penalties = penalties_.subspan(candidates.first, candidates.count);
    Matrix squares = spectrum_.axes;
    for (double& value : squares.values()) value *= value;
    return dual_residuals(
        product(context_, damped_by_each(along_, spectrum_.values, penalties).view(),
                spectrum_.axes.view()),
        product(context_, inverses_of(spectrum_.values, penalties).view(), squares.view()));
  }

  [[nodiscard]] LinearFit fit(std::span<const Index> chosen) const override {
    const Matrix along = damped(along_, spectrum_.values, values_at(penalties_, chosen));
    return gram_.fit(product(context_, along.view(), spectrum_.axes.view()));
  }

 private:
  RowGram gram_;
  const Context& context_;
  Doubles penalties_;
  Spectrum spectrum_;
  Matrix along_;  ///< The targets, along the axes.
};

/// From an inverse Cholesky factor of AAᵀ for each penalty, which is a tenth of a spectrum's work.
class ByFactors final : public LeaveOneOut {
 public:
  static constexpr Index most_penalties = 10;

  ByFactors(RowGram gram, Doubles penalties)
      : gram_(std::move(gram)),
        targets_(std::ssize(gram_.design.target_means())),
        duals_(std::ssize(penalties) * targets_, gram_.matrix.rows()),
        diagonals_(std::ssize(penalties), gram_.matrix.rows()) {
    constexpr Index most_at_once = 3;
    Context context = gram_.design.backend().context;
    context.threads = std::min<int>(thread_count(context), most_at_once);
    const Matrix targets = gram_.design.targets();
    parallel_for(context, std::ssize(penalties), [&](Index a, int) {
      const Matrix root = inverse_root(context, penalties[a]);
      const Matrix half = product(context, targets.view(), root.view().transposed());
      duals_.set_row(a * targets_, product(context, half.view(), root.view()).values());
      for (Index k = 0; k < root.rows(); ++k) {
        diagonals_(a, k) = -gram_.axis[k] * gram_.axis[k] / (gram_.level + penalties[a]);
        for (Index i = 0; i <= k; ++i) diagonals_(a, i) += root(k, i) * root(k, i);
      }
    });
  }

  [[nodiscard]] Matrix residuals(Range candidates) const override {
    const auto [first, count] = candidates;
    return dual_residuals(Matrix(duals_.view().slice_rows(first * targets_, count * targets_)),
                          Matrix(diagonals_.view().slice_rows(first, count)));
  }

  [[nodiscard]] LinearFit fit(std::span<const Index> chosen) const override {
    Matrix duals(targets_, duals_.columns());
    for (Index k = 0; k < targets_; ++k)
      duals.set_row(k, duals_.row(chosen[k % std::ssize(chosen)] * targets_ + k));
    return gram_.fit(std::move(duals));
  }

  /// At least the largest eigenvalue of any of the inverses.
  [[nodiscard]] double inverse_bound(Doubles penalties) const {
    double bound = 0;
    for (Index a = 0; a < diagonals_.rows(); ++a)
      bound = std::max(bound, std::min(sum(diagonals_.row(a)), 1 / penalties[a]));
    return bound;
  }

  RowGram release() { return std::move(gram_); }

 private:
  /// Lower triangular. Its transpose times itself is the inverse.
  [[nodiscard]] Matrix inverse_root(const Context& context, double penalty) const {
    const Index rows = gram_.matrix.rows();
    Matrix lower(rows, rows);
    for (Index i = 0; i < rows; ++i) {
      lower.set_row(i, gram_.matrix.row(i).first(i + 1));
      lower(i, i) += penalty;
    }
    return inverse_cholesky(context, std::move(lower));
  }

  RowGram gram_;
  Index targets_;
  Matrix duals_;  ///< A row for each penalty, then each target.
  Matrix diagonals_;
};

}  // namespace

std::unique_ptr<LeaveOneOut> leave_one_out(Backend& backend, const Block& block,
                                           bool fits_intercept, Doubles penalties) {
  if (block.X.rows() > block.X.columns()) {
    return std::make_unique<ByColumns>(
        normal_equations(backend, block, DType::float64, fits_intercept), fits_intercept,
        penalties);
  }
  RowGram gram(backend, block, fits_intercept);
  // A sparse X is centred afterwards, so the rounding is that of the larger matrix before.
  const Doubles means = gram.design.column_means();
  const double norm =
      norm_of(gram.matrix) + (block.X.is_sparse() ? weight_of(block) * dot(means, means) : 0);
  if (norm > harmless_condition * (norm_of(gram.matrix) + std::ranges::min(penalties)))
    throw UnresolvedPenalty();
  const bool is_definite = std::ranges::min(penalties) > 1e-10 * norm;
  if (std::ssize(penalties) > ByFactors::most_penalties || !is_definite)
    return std::make_unique<ByRows>(std::move(gram), penalties);
  auto factors = std::make_unique<ByFactors>(std::move(gram), penalties);
  if (norm * factors->inverse_bound(penalties) <= 10 * harmless_condition) return factors;
  return std::make_unique<ByRows>(factors->release(), penalties);
}

}  // namespace hasten::algorithms
