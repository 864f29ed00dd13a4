#include "backends/gpu/reduce.hpp"
#include "hasten/errors.hpp"

namespace hasten::gpu {
namespace {

constexpr int values_per_thread = 8;

/// `Scaling`, where a null array is neutral. The factors go by row if `by_rows`.
template <class W>
struct Scale {
  Tensor X;
  Tensor out;
  const W* subtract;
  const W* factor;
  const W* add;
  bool by_rows;
  bool divide;
  W low;
  W high;
  int* invalid;

  HASTEN_DEVICE void operator()(Item item) const {
    const bool down = out.runs_down_columns();
    const Index length = down ? X.rows : X.columns;
    const Index first = item.group() * group_size * values_per_thread + item.local();
    Index outer = first / length;
    Index inner = first % length;
    const Index outer_step = group_size / length;
    const Index inner_step = group_size % length;
    for (int turn = 0; turn < values_per_thread && outer < (down ? X.columns : X.rows); ++turn) {
      const Index row = down ? inner : outer;
      const Index column = down ? outer : inner;
      W value = X.get<W>(row, column);
      if (is_infinite(value)) *invalid = 1;
      if (subtract != nullptr) value = value - subtract[column];
      if (factor != nullptr)
        value = divide ? value / factor[by_rows ? row : column]
                       : value * factor[by_rows ? row : column];
      if (add != nullptr) value = value + add[column];
      out.set(row, column, value < low ? low : high < value ? high : value);
      inner += inner_step;
      outer += outer_step + (inner >= length ? 1 : 0);
      inner -= inner >= length ? length : 0;
    }
  }
};

template <class W>
struct RowNorm {
  Tensor X;
  Norm norm;
  W negligible;
  W* divisors;
  int* invalid;

  HASTEN_DEVICE W term(Index row, Index column) const {
    const W x = X.get<W>(row, column);
    return norm == Norm::l2 ? x * x : magnitude(x);
  }
  HASTEN_DEVICE W combine(W a, W b) const {
    return norm != Norm::max ? a + b : a < b || is_nan(b) ? b : a;
  }
  HASTEN_DEVICE W finish(Index row, W total) const {
    if (is_nan(total)) *invalid = 1;
    if (norm == Norm::l2) total = square_root(total);
    divisors[row] = total < negligible ? widen<W>(1.0F) : total;
    return W{};
  }
};

template <class W>
bool run(Queue& queue, const Scale<W>& kernel, const Flag& invalid) {
  launch(queue.stream(), ceil_div(kernel.X.rows * kernel.X.columns, group_size * values_per_thread),
         kernel);
  return !invalid.is_set();
}

class ScalingOnGpu final : public ScalingKernels {
 public:
  explicit ScalingOnGpu(Queue& queue) : queue_(queue) {}

  bool scale_columns(const Table& X, const Scaling& scaling, const MutableDenseView& out) override {
    return with_wide(queue_, [&]<class W>(W) {
      const auto subtract = upload_as<W>(queue_, scaling.subtract);
      const auto factor = upload_as<W>(queue_, scaling.factor);
      const auto add = upload_as<W>(queue_, scaling.add);
      const Flag invalid(queue_);
      return run<W>(
          queue_,
          {X.dense(), out, subtract.data(), factor.data(), add.data(), false, scaling.divide,
           from_double<W>(scaling.low), from_double<W>(scaling.high), invalid.data()},
          invalid);
    });
  }

  bool scale_rows(const CsrView& /*X*/, const Scaling& /*scaling*/,
                  const MutableDenseView& /*out*/) override {
    throw Unsupported("sparse input runs on the CPU");
  }

  bool normalize_rows(const Table& X, Norm norm, const MutableDenseView& out) override {
    return with_wide(queue_, [&]<class W>(W) {
      const Array<W> divisors(queue_, X.rows());
      const Flag invalid(queue_);
      const Scaling unclipped;
      reduce_rows<W>(queue_, X.dense(),
                     RowNorm<W>{X.dense(), norm, from_double<W>(negligible_norm(X.dtype())),
                                divisors.data(), invalid.data()});
      return run<W>(queue_,
                    {X.dense(), out, nullptr, divisors.data(), nullptr, true, true,
                     from_double<W>(unclipped.low), from_double<W>(unclipped.high), invalid.data()},
                    invalid);
    });
  }

 private:
  Queue& queue_;
};

}  // namespace

std::unique_ptr<ScalingKernels> scaling_kernels(Queue& queue) {
  return std::make_unique<ScalingOnGpu>(queue);
}

}  // namespace hasten::gpu
