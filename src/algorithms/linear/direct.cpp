// Least squares through the smaller Gram matrix, AᵀA or AAᵀ. That squares the condition number, so
// where it is large the matrix only serves to correct the solution from its true residuals; and
// where it is larger still, or the rank is short, a spectrum as good as an SVD's serves instead.
#include "algorithms/linear/direct.hpp"

#include <cmath>
#include <optional>

#include "algorithms/eigen.hpp"
#include "algorithms/linear/normal_equations.hpp"
#include "algorithms/linear/row_gram.hpp"
#include "algorithms/pca/spectrum.hpp"
#include "algorithms/statistics/scatter.hpp"
#include "core/cholesky.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"

namespace hasten::algorithms {
namespace {

/// Up to this amplification of the Gram matrix's rounding, a solution needs no correction.
constexpr double harmless_amplification = 1e4;
constexpr double correctable_amplification = 1e11;
/// Without a cutoff, singular values below this share of the largest are the data's rounding.
constexpr double noise_share = 1e-14;

class Solver {
 public:
  /// `sides` are the right-hand sides that go with `gram`.
  Solver(const Design& design, Matrix gram, Matrix sides, bool is_wide, DType arithmetic,
         const LeastSquaresParameters& parameters)
      : design_(design),
        context_(design.backend().context),
        parameters_(parameters),
        gram_(std::move(gram)),
        sides_(std::move(sides)),
        is_wide_(is_wide),
        is_rough_(arithmetic == DType::float32),
        result_{{Matrix(sides_.rows(), design.columns())}} {}

  /// Nothing if the Gram matrix needs float64 arithmetic.
  std::optional<LeastSquaresFit> run() {
    const Phase phase(context_, "solution");
    if (parameters_.finds_singular_values || parameters_.cutoff > 0) {
      auto values = SymmetricEigen(design_.backend(), gram_).values();
      const double least = std::max(is_rough_ ? 1e-2 : 1e-5, std::pow(2 * parameters_.cutoff, 2));
      if (!(values.back() > least * values.front())) {
        if (is_rough_) return std::nullopt;
        values = spectrum().values;
      }
      report(std::move(values));
    }
    for (Index first = 0, end = 0; first < sides_.rows(); first = end) {
      while (end < sides_.rows() && penalty(end) == penalty(first)) ++end;
      if (!solve({first, end - first})) return std::nullopt;
    }
    result_.fit.intercepts = design_.intercepts(result_.fit.coefficients);
    return std::move(result_);
  }

 private:
  using Inverse = std::function<void(Matrix&)>;

  [[nodiscard]] double penalty(Index target) const {
    return value_or(parameters_.penalties, target, 0);
  }

  void report(std::vector<double> values) {
    values.resize(
        std::min(gram_.rows(), static_cast<Index>(total_rows(context_, design_.blocks()))));
    for (double& value : values) value = std::sqrt(value);
    result_.rank =
        std::ranges::count_if(values, [&](double value) { return value > cutoff() * values[0]; });
    result_.singular_values = std::move(values);
  }

  [[nodiscard]] double cutoff() const { return std::max(parameters_.cutoff, noise_share); }

  const Spectrum& spectrum() {
    if (!spectrum_.values.empty()) return spectrum_;
    Backend& backend = design_.backend();
    const auto refine = [&](const DenseView& basis) {
      return is_wide_ ? projected_row_gram(design_, basis)
                      : projected_gram(backend, design_.blocks(), design_.column_means(), basis);
    };
    return spectrum_ = gram_spectrum(backend, gram_, gram_.rows(), {gram_.rows()}, refine);
  }

  bool solve(Range targets) {
    const double added = penalty(targets.first);
    if (spectrum_.values.empty()) {
      Matrix shifted = gram_;
      for (Index j = 0; j < shifted.rows(); ++j) shifted(j, j) += added;
      const Cholesky factor(context_, std::move(shifted));
      const double amplification = factor.exists() ? factor.amplification() : HUGE_VAL;
      if (is_rough_ && !(amplification < harmless_amplification)) return false;
      result_.is_singular |= !factor.exists();
      if (amplification < correctable_amplification) {
        solve_with(targets, amplification > harmless_amplification, [&](Matrix& sides) {
          parallel_for(context_, sides.rows(), [&](Index k, int) { factor.solve(sides.row(k)); });
        });
        return true;
      }
    }
    const Spectrum& known = spectrum();
    const double least = cutoff() * cutoff() * known.values[0];
    solve_with(targets, true, [&](Matrix& sides) {
      Matrix along = product(context_, sides.view(), known.axes.view().transposed());
      for (Index k = 0; k < along.rows(); ++k) {
        for (Index j = 0; j < along.columns(); ++j)
          along(k, j) = known.values[j] > least ? along(k, j) / (known.values[j] + added) : 0;
      }
      sides = product(context_, along.view(), known.axes.view());
    });
    return true;
  }

  void solve_with(Range targets, bool corrects, const Inverse& invert) {
    const auto own = [&](const Matrix& all) {
      return Matrix(all.view().slice_rows(targets.first, targets.count));
    };
    Matrix unknowns = own(sides_);
    invert(unknowns);
    Matrix coefficients = is_wide_ ? design_.transposed_times(unknowns) : unknowns;
    for (double last = HUGE_VAL; corrects;) {
      Matrix step =
          is_wide_ ? own(sides_) : design_.misfit(coefficients.view(), targets.first).correlations;
      if (is_wide_) add_scaled(step.values(), design_.times(coefficients.view()).values(), -1);
      add_scaled(step.values(), unknowns.values(), -penalty(targets.first));
      invert(step);
      add_scaled(unknowns.values(), step.values());
      if (is_wide_) step = design_.transposed_times(std::move(step));
      add_scaled(coefficients.values(), step.values());
      const double change = largest_magnitude(step.values());
      corrects = change < last / 4 && change > 1e-9 * largest_magnitude(coefficients.values());
      last = change;
    }
    copy_on_host(coefficients.view(),
                 result_.fit.coefficients.mutable_view().slice_rows(targets.first, targets.count));
  }

  const Design& design_;
  const Context& context_;
  const LeastSquaresParameters& parameters_;
  Matrix gram_;
  Matrix sides_;
  bool is_wide_;
  bool is_rough_;
  Spectrum spectrum_;
  LeastSquaresFit result_;
};

}  // namespace

LeastSquaresFit solve_directly(Backend& backend, Blocks blocks,
                               const LeastSquaresParameters& parameters) {
  const Table& X = blocks.front().X;
  const bool is_wide = is_whole(backend.context, blocks) && X.columns() > X.rows() &&
                       !(X.is_sparse() && parameters.fits_intercept);
  const auto attempt = [&](DType arithmetic) {
    if (is_wide) {
      const Design design(backend, blocks, parameters.fits_intercept);
      return Solver(design, row_gram(design), design.targets(), true, arithmetic, parameters).run();
    }
    NormalEquations normal =
        normal_equations(backend, blocks, arithmetic, parameters.fits_intercept);
    return Solver(normal.design, std::move(normal.gram), std::move(normal.correlations), false,
                  arithmetic, parameters)
        .run();
  };
  const bool is_worth_float32 = X.dtype() == DType::float32 && !X.is_sparse() && !is_wide &&
                                total_rows(backend.context, blocks) >= 4096;
  auto found = is_worth_float32 ? attempt(DType::float32) : std::nullopt;
  return found ? std::move(*found) : attempt(DType::float64).value_or(LeastSquaresFit{});
}

}  // namespace hasten::algorithms
