// What the tests of boosting share.
#pragma once

#include "algorithms/boosting/booster.hpp"
#include "backends/cpu/backend.hpp"
#include "samples.hpp"

namespace hasten::testing {

/// Calls test(backend, machine) for each instruction set.
template <class Test>
void on_each_instruction_set(const Test& test) {
  for (const cpu::Routines* routines : cpu::supported_routines()) {
    const cpu::Machine machine{{.threads = 3}, *routines};
    Backend backend = cpu::open(machine.context, *routines);
    describe(routines->name);
    test(backend, machine);
  }
}

/// Calls test() as the backend would choose, and on a GPU again with each strategy for histograms.
template <class Test>
void for_each_strategy(const Backend& backend, const Test& test) {
  for (const char* strategy : {"local", "global", ""}) {
    if (*strategy != 0 && backend.context.device.is_host()) continue;
    setenv("HASTEN_GPU_HISTOGRAMS", strategy, 1);
    describe(strategy);
    test();
  }
}

/// Column j holds whole numbers below levels[j], or NaN with the chance `missing`.
inline Matrix random_codes(Index rows, std::span<const Index> levels, double missing) {
  RandomState random(rows);
  Matrix values(rows, std::ssize(levels));
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < values.columns(); ++j)
      values(i, j) =
          random.uniform() < missing ? std::nan("") : static_cast<double>(random.below(levels[j]));
  }
  return values;
}

/// The values that are not NaN, as CSR.
class Compressed {
 public:
  explicit Compressed(const Matrix& dense) : columns_(dense.columns()) {
    for (Index i = 0; i < dense.rows(); ++i) {
      for (std::int32_t j = 0; j < columns_; ++j) {
        if (std::isnan(dense(i, j))) continue;
        values_.push_back(dense(i, j));
        indices_.push_back(j);
      }
      offsets_.push_back(std::ssize(values_));
    }
  }

  [[nodiscard]] Table table() const {
    return CsrView{values_.data(), DType::float64,  std::ssize(offsets_) - 1,
                   columns_,       indices_.data(), offsets_.data()};
  }

 private:
  Index columns_;
  std::vector<double> values_;
  std::vector<std::int32_t> indices_;
  std::vector<Index> offsets_{0};
};

}  // namespace hasten::testing
