#include <numeric>

#include "backends/cpu/svm/kernel_matrix.hpp"
#include "backends/cpu/svm/products.hpp"
#include "kernels/svm/functions.hpp"

namespace hasten::cpu {
namespace {

/// Support vectors pass as rows, by queries that are the columns.
class Expansion {
 public:
  Expansion(const Machine& machine, const SvmModel& model)
      : machine_(machine),
        model_(model),
        coefficients_(model.coefficients),
        vectors_(model.coefficients.columns) {
    if (model.kernel.kind == KernelKind::precomputed)
      std::ranges::copy(model.support, vectors_.begin());
    else
      std::iota(vectors_.begin(), vectors_.end(), 0);
  }

  /// `out` has a row for each query.
  void write(TileProducts& products, const Table& queries, const MutableDenseView& out) const {
    Matrix plain_queries;
    constexpr Index tile_rows = TileProducts::tile_rows;
    const SvmRoutines& routines = machine_.routines.svm;
    const Index stride = round_up(out.rows, 16);
    const Index classes = std::ssize(model_.class_sizes);
    const Buffer<double> values(tile_rows * stride);
    const Buffer<double> sums(out.columns * stride, 0);
    const void* rows[tile_rows];
    for (Index k = 0; k < tile_rows; ++k) rows[k] = &values[k * stride];
    for (Index own = 0, first = 0; own < classes; ++own) {
      for (const Index end = first + model_.class_sizes[own]; first < end;) {
        const Index count = std::min(tile_rows, end - first);
        if (first % 512 < tile_rows) checkpoint(machine_.context);
        products.load(Places(vectors_).subspan(first, count));
        products.fill({0, count}, {0, out.rows}, values.data(), stride);
        for (Index k = 0; k < count; ++k) {
          routines.apply_kernel({model_.kernel, DType::float64, &values[k * stride],
                                 products.row_squares[k], products.column_squares.data(), out.rows,
                                 nullptr});
          if (is_far(products.row_squares[k])) {
            if (plain_queries.rows() == 0) plain_queries = Matrix(queries.dense());
            mend(first + k, plain_queries, &values[k * stride]);
          }
        }
        for (Index row = 0; row < coefficients_.rows(); ++row) {
          routines.add_rows(rows, DType::float64, &coefficients_.row(row)[first], count, out.rows,
                            &sums[decision_of(classes, own, row) * stride]);
        }
        first += count;
      }
    }
    copy_on_host(column_major(sums.data(), stride, out.columns).slice_rows(0, out.rows), out);
  }

 private:
  [[nodiscard]] bool is_far(double square) const {
    return model_.kernel.kind == KernelKind::rbf && !model_.vectors.is_sparse() &&
           model_.kernel.gamma * square > far_exponent;
  }

  /// Finds its values that matter again, by subtraction.
  void mend(Index vector, const Matrix& queries, double* values) const {
    const Matrix own(model_.vectors.dense().slice_rows(vector, 1));
    const auto distance = machine_.rows(DType::float64).squared_distance;
    for (Index j = 0; j < queries.rows(); ++j) {
      if (!(values[j] > negligible_kernel_value)) continue;
      const double square = distance(own.data(), queries.row(j).data(), own.columns());
      values[j] = radial_value(model_.kernel.gamma, square);
    }
  }

  const Machine& machine_;
  const SvmModel& model_;
  Matrix coefficients_;
  std::vector<std::int32_t> vectors_;
};

class CpuSvm final : public SvmKernels {
 public:
  explicit CpuSvm(const Machine& machine) : machine_(machine) {}

  std::unique_ptr<KernelMatrix> matrix(const Table& X, const KernelSetup& setup, Places rows,
                                       Index cache_bytes) override {
    return kernel_matrix(machine_, X, setup, rows, cache_bytes);
  }

  Matrix decisions(const Table& X, const SvmModel& model, Doubles origin) override {
    const KernelSetup setup{model.kernel, origin};
    const bool is_given = model.kernel.kind == KernelKind::precomputed;
    const ProductTables tables{is_given ? Table(X.dense().transposed()) : model.vectors, X};
    const bool is_direct =
        X.rows() <= 5 && !is_given && !X.is_sparse() && model.vectors.dense().column_stride == 1;
    const Index even = round_up(ceil_div(X.rows(), thread_count(machine_.context)), 48);
    const Expansion expansion(machine_, model);
    Machine alone = machine_;
    alone.context.threads = 1;
    alone.context.monitor = nullptr;
    Matrix out(X.rows(), std::ssize(model.intercepts));
    const Chunks chunks{X.rows(), std::min(columns_per_pass(X, setup), even)};
    parallel_for(machine_.context, chunks, [&](Range run, int) {
      std::vector<std::int32_t> queries(run.count);
      std::iota(queries.begin(), queries.end(), run.first);
      const auto products = is_direct ? make_direct_products(alone, tables, model.kernel)
                                      : make_products(alone, tables, setup, queries);
      expansion.write(*products, X.slice_rows(run.first, run.count),
                      out.mutable_view().slice_rows(run.first, run.count));
    });
    return out;
  }

 private:
  Machine machine_;
};

class CpuPairSolver final : public PairSolver {
 public:
  explicit CpuPairSolver(const Machine& machine) : routines_(machine.routines.svm) {}

  Index solve(const PairSteps& job) override { return routines_.take_steps(job); }

 private:
  const SvmRoutines& routines_;
};

}  // namespace

std::shared_ptr<SvmKernels> svm_kernels(const Machine& machine) {
  return std::make_unique<CpuSvm>(machine);
}

std::shared_ptr<PairSolver> pair_solver(const Machine& machine) {
  return std::make_unique<CpuPairSolver>(machine);
}

}  // namespace hasten::cpu
