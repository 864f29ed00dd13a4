#include "backends/cpu/thin_products.hpp"

#include "backends/cpu/strips.hpp"

namespace hasten::cpu {

ThinProducts::Plan::Plan(const Machine& machine, const Table& X, Doubles shift, Index vectors,
                         DType arithmetic)
    : machine_(machine),
      X_(X),
      vectors_(vectors),
      arithmetic_((!X.is_sparse() || vectors == 1) && X.dtype() == DType::float32 ? arithmetic
                                                                                  : DType::float64),
      step_(X.is_sparse() ? sparse_width(vectors) : round_up(X.columns(), 16)),
      float_packer_(machine, shift, X.is_sparse() ? 0 : X.columns()),
      double_packer_(machine, shift, X.is_sparse() ? 0 : X.columns()) {
  const Index row_bytes = values_per_row(X) * (size_of(X.dtype()) + (X.is_sparse() ? 4 : 0));
  if (!X.is_sparse()) {
    by_columns_ = shift.empty() && X.dense().row_stride == 1 && X.rows() > 1;
    packs_ = !by_columns_ && (!shift.empty() || X.dense().column_stride != 1);
  }
  constexpr Index cached_bytes = Index{3} << 16;
  block_rows_ = by_columns_
                    ? std::clamp<Index>(2 * cached_bytes / row_bytes / 64 * 64, 128, most_rows)
                    : std::clamp<Index>(cached_bytes / row_bytes / 8 * 8, 8, most_rows);
}

Index ThinProducts::Plan::row_cost() const {
  return values_per_row(X_) * (vectors_ + 3) / (X_.is_sparse() ? 2 : 16) + 4 * vectors_;
}

Index ThinProducts::Plan::sums_size() const {
  return step_ * (X_.is_sparse() ? X_.columns() : vectors_);
}

MutableDenseView ThinProducts::Plan::view_of(void* values, DType dtype) const {
  return {values,
          dtype,
          X_.columns(),
          vectors_,
          X_.is_sparse() ? step_ : 1,
          X_.is_sparse() ? 1 : step_};
}

Buffer<char> ThinProducts::Plan::laid_out(const DenseView& values) const {
  Buffer<char> result(sums_size() * size_of(arithmetic_), 0);
  const MutableDenseView target = view_of(result.data(), arithmetic_);
  parallel_for(machine_.context, chunks_by_cost(values.rows, 2 * vectors_), [&](Range part, int) {
    copy_on_host(values.slice_rows(part.first, part.count),
                 target.slice_rows(part.first, part.count));
  });
  return result;
}

void ThinProducts::Plan::set_vectors(const DenseView& vectors) { values_ = laid_out(vectors); }

void ThinProducts::Plan::set_factors(const DenseView& factors) {
  factors_ = laid_out(factors);
  packs_ |= std::exchange(by_columns_, false);
}

double* ThinProducts::load(const Plan& plan, Range rows, int passes) {
  plan_ = &plan;
  block_ = plan.X_.slice_rows(rows.first, rows.count);
  if (!block_.is_sparse()) {
    ahead_ = lookahead(plan.X_.dense(), rows.end(), rows.count);
    ahead_.bytes /= passes;
  }
  if (plan.packs_) {
    const DenseView source = block_.dense();
    char* packed = packed_.reserve(rows.count * plan.step_ * size_of(plan.arithmetic_));
    if (plan.arithmetic_ == DType::float32)
      plan.float_packer_.to_rows(source, 0, reinterpret_cast<float*>(packed), plan.step_);
    else
      plan.double_packer_.to_rows(source, 0, reinterpret_cast<double*>(packed), plan.step_);
    block_ = DenseView{packed, plan.arithmetic_, rows.count, source.columns, plan.step_};
  }
  converted_.reserve(round_up(plan.vectors_, sparse_lanes) * score_step);
  return scores_.reserve(plan.vectors_ * score_step);
}

Lookahead ThinProducts::next_lookahead() {
  const Lookahead next = ahead_;
  ahead_.begin += ahead_.bytes;
  return next;
}

void ThinProducts::times() {
  const Plan& plan = *plan_;
  const Routines& routines = plan.machine_.routines;
  const Index rows = block_.rows();
  if (block_.is_sparse() && plan.arithmetic_ == DType::float32) {
    return routines.sparse.multiply_narrow(
        block_.sparse(), reinterpret_cast<const float*>(plan.values_.data()), scores_.data());
  }
  if (block_.is_sparse()) {
    routines.sparse.multiply(block_.sparse(), reinterpret_cast<const double*>(plan.values_.data()),
                             plan.step_, converted_.data());
    return copy_on_host({converted_.data(), DType::float64, rows, plan.vectors_, plan.step_},
                        {scores_.data(), DType::float64, rows, plan.vectors_, 1, score_step});
  }
  for (Index k = 0; k < plan.vectors_; ++k)
    std::fill_n(&scores_[k * score_step], round_up(rows, 16), 0);
  (plan.by_columns_ ? routines.thin.add_combinations : routines.thin.add_dots)(
      {plan.by_columns_ ? block_.dense().transposed() : block_.dense(), plan.arithmetic_,
       plan.values_.data(), plan.factors_.data(), plan.vectors_, plan.step_, scores_.data(),
       score_step, next_lookahead()});
}

void ThinProducts::add_transposed(double* sums) {
  const Plan& plan = *plan_;
  const Routines& routines = plan.machine_.routines;
  const Index rows = block_.rows();
  if (block_.is_sparse()) {
    std::fill_n(converted_.data(), rows * plan.step_, 0);
    copy_on_host({scores_.data(), DType::float64, rows, plan.vectors_, 1, score_step},
                 {converted_.data(), DType::float64, rows, plan.vectors_, plan.step_});
    return routines.sparse.add_transposed(block_.sparse(), converted_.data(), plan.step_, sums);
  }
  with_type(plan.arithmetic_, [&]<class T>(T) {
    for (Index k = 0; k < plan.vectors_; ++k) {
      T* own = reinterpret_cast<T*>(converted_.data()) + k * score_step;
      std::fill_n(std::copy_n(&scores_[k * score_step], rows, own), 16, 0);
    }
  });
  (plan.by_columns_ ? routines.thin.add_dots : routines.thin.add_combinations)(
      {plan.by_columns_ ? block_.dense().transposed() : block_.dense(), plan.arithmetic_,
       converted_.data(), nullptr, plan.vectors_, score_step, sums, plan.step_, next_lookahead()});
}

void for_each_thin_product(const ThinProducts::Plan& plan, const ScoresVisitor& visit) {
  const Context& context = plan.machine_.context;
  const Index step = plan.block_rows();
  PerWorker<ThinProducts> workers(context);
  const Index blocks = std::clamp<Index>(plan.X_.rows() / (4 * step * thread_count(context)), 1, 4);
  const Chunks tasks = chunks_by_cost(plan.X_.rows(), plan.row_cost(), blocks * step);
  parallel_for(context, tasks, [&](Range task, int worker) {
    for (Index first = task.first; first < task.end(); first += step) {
      const Range rows{first, std::min(step, task.end() - first)};
      const double* scores = workers[worker].load(plan, rows);
      workers[worker].times();
      visit(rows, {scores, DType::float64, rows.count, plan.vectors_, 1, ThinProducts::score_step},
            worker);
    }
  });
}

std::pair<Matrix, std::vector<double>> thin_cross(const Machine& machine, const DenseView& Y,
                                                  const Table& X, Doubles shift) {
  const ThinProducts::Plan plan(machine, X, shift, Y.columns, Y.dtype);
  PerWorker<ThinProducts> workers(machine.context);
  const Index size = plan.sums_size();
  constexpr Index step = ThinProducts::score_step;
  const auto total =
      sum_over_strips(machine.context, X.rows(), plan.row_cost(), size + Y.columns,
                      plan.block_rows(), [&](Range rows, double* sums, int worker) {
                        double* factors = workers[worker].load(plan, rows);
                        copy_on_host(Y.slice_rows(rows.first, rows.count),
                                     {factors, DType::float64, rows.count, Y.columns, 1, step});
                        for (Index k = 0; k < Y.columns; ++k)
                          sums[size + k] += sum(std::span(factors + k * step, rows.count));
                        workers[worker].add_transposed(sums);
                      });
  return {Matrix(plan.view_of(total.data()).transposed()),
          {&total[size], total.data() + total.size()}};
}

}  // namespace hasten::cpu
