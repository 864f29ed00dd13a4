#include <cmath>

#include "backends/cpu/backend.hpp"
#include "core/linalg.hpp"
#include "core/parallel.hpp"

namespace hasten::cpu {
namespace {

constexpr Index vector_run = Index{1} << 15;

Chunks even_runs(Index size) {
  return {size, ceil_div(size, round_up(ceil_div(size, vector_run), 2))};
}

class Factors final : public FactorKernels {
 public:
  explicit Factors(const Machine& machine) : machine_(machine) {}

  double dot(Doubles a, Doubles b) override {
    const auto part = [&](Range run, int) {
      return machine_.rows().dot(a.data() + run.first, b.data() + run.first, run.count);
    };
    const Index size = std::ssize(a);
    return size <= vector_run ? part({0, size}, 0)
                              : ordered_sum(machine_.context, even_runs(size), part);
  }

  void add_scaled(std::span<double> target, Doubles source, double factor) override {
    const auto part = [&](Range run, int) {
      machine_.rows().add_combination(as_row(source.subspan(run.first, run.count)), &factor,
                                      target.data() + run.first);
    };
    const Index size = std::ssize(source);
    size <= vector_run ? part({0, size}, 0) : parallel_for(machine_.context, even_runs(size), part);
  }

  // One pass over the triangle per column: it applies the last reflection and multiplies by the
  // next.
  Reduced tridiagonalize(Matrix symmetric) override {
    const Index n = symmetric.rows();
    const Index size = round_up(n, reflection_block);
    const Buffer<double> matrix(size * size, 0);
    copy_on_host(symmetric.view(), {matrix.data(), DType::float64, n, n, size});
    const Buffer<double> vectors((3 + most_tasks) * size, 0);
    double* last = vectors.data();
    double* last_image = last + size;
    double* next = last_image + size;
    double* images = next + size;
    const std::vector<double> zeros(n);
    Reduced result{{zeros, zeros}, std::move(symmetric), zeros};

    for (Index k = 0; k < n; ++k) {
      const auto row = result.reflections.row(k);
      for (Index j = k; j < n; ++j)
        row[j] = matrix[k * size + j] - last[k] * last_image[j] - last_image[k] * last[j];
      result.T.diagonal[k] = row[k];
      if (k + 1 == n) break;
      const auto v = row.subspan(k + 1);
      const double factor = result.factors[k] = make_reflection(v, result.T.below[k]);
      std::fill_n(next, k + 1, 0);
      std::ranges::copy(v, next + k + 1);

      const std::span image(images + k + 1, v.size());
      multiply({matrix.data(), size, last, last_image, next, images}, k + 1);
      const double correction =
          factor * machine_.rows().dot(image.data(), v.data(), std::ssize(v)) / 2;
      last_image[k] = 0;
      for (std::size_t j = 0; j < v.size(); ++j)
        last_image[k + 1 + j] = factor * (image[j] - correction * v[j]);
      std::swap(last, next);
    }
    return result;
  }

  std::vector<double> leading_values(const Tridiagonal& T, Index count) override {
    const Index size = std::ssize(T.diagonal);
    std::vector<double> squares_above(size);
    double bound = 0;
    for (Index i = 0; i < size; ++i) {
      const double above = i > 0 ? std::abs(T.below[i - 1]) : 0;
      squares_above[i] = std::max(above * above, 1e-200);  // Never zero over zero.
      bound = std::max(bound, std::abs(T.diagonal[i]) + above + std::abs(T.below[i]));
    }
    std::vector<double> values(round_up(count, 8));
    const Bisection job{T.diagonal.data(), squares_above.data(), size, bound * (1 + 1e-9)};
    parallel_for(machine_.context, chunks_by_cost(count, 64 * size, 24), [&](Range part, int) {
      machine_.routines.factors.leading_values(job, part.first, part.end(), values.data());
    });
    values.resize(count);
    return values;
  }

 private:
  static constexpr Index most_tasks = 32;

  /// Turns x into v, such that I - factor v vᵀ takes x to `first` times the first unit vector.
  [[nodiscard]] double make_reflection(std::span<double> x, double& first) const {
    const double head = x[0];
    const double rest = machine_.rows().dot(x.data() + 1, x.data() + 1, std::ssize(x) - 1);
    const bool negligible = rest < 1e-200;
    first = negligible ? head : -std::copysign(std::sqrt(head * head + rest), head);
    scale(x, negligible ? 0 : 1 / (head - first));
    x[0] = 1;
    return negligible ? 0 : (first - head) / first;
  }

  /// Blocks of rows are dealt out in turn, and each task sums into an image of its own.
  void multiply(const ReflectionStep& step, Index first_row) const {
    const Index first = first_row / reflection_block * reflection_block;
    const Index length = step.size - first;
    const Index tasks =
        length < 320 ? 1 : std::min(2 * ceil_div(length * length, 400'000), most_tasks);
    parallel_for(machine_.context, tasks, [&](Index task, int) {
      ReflectionStep own = step;
      own.image += task * step.size;
      std::fill_n(own.image + first, length, 0);
      for (Index i = first; i < step.size; i += reflection_block) {
        if (i / reflection_block % tasks == task) machine_.routines.factors.reflect_rows(own, i);
      }
    });
    for (Index task = 1; task < tasks; ++task) {
      hasten::add_scaled({step.image + first, static_cast<std::size_t>(length)},
                         {step.image + task * step.size + first, static_cast<std::size_t>(length)});
    }
  }

  Machine machine_;
};

}  // namespace

std::unique_ptr<FactorKernels> factor_kernels(const Machine& machine) {
  return std::make_unique<Factors>(machine);
}

}  // namespace hasten::cpu
