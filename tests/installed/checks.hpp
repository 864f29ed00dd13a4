#pragma once

#include <cmath>
#include <cstdint>
#include <hasten/hasten.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#define CHECK(...) \
  ((__VA_ARGS__)   \
       ? void()    \
       : throw std::logic_error(__FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__))

namespace installed {

using namespace hasten;

inline bool near(double found, double expected, double tolerance) {
  return std::abs(found - expected) <= tolerance;
}

/// Two clouds, whose rows alternate, around 0 and 10 on the first axis.
struct Clouds {
  static constexpr Index rows = 200;
  static constexpr Index columns = 3;

  Matrix X{rows, columns};
  std::vector<std::int32_t> labels;
  std::vector<double> classes;  ///< The labels again.
  std::vector<double> targets;  ///< 2 x₁ - x₂ + 3

  Clouds() {
    RandomState random(1);
    for (Index i = 0; i < rows; ++i) {
      for (double& value : X.row(i)) value = random.normal();
      X(i, 0) = X(i, 0) / 2 + (i % 2 == 0 ? 0 : 10);
      labels.push_back(static_cast<std::int32_t>(i % 2));
      classes.push_back(labels.back());
      targets.push_back(2 * X(i, 1) - X(i, 2) + 3);
    }
  }

  [[nodiscard]] Block classified() const {
    return {.X = X.view(), .targets = row_major(classes.data(), rows, 1), .labels = labels};
  }
  [[nodiscard]] Block measured() const {
    return {.X = X.view(), .targets = row_major(targets.data(), rows, 1)};
  }
};

/// Whatever the clouds are called.
bool parts_the_clouds(const auto& labels) {
  for (Index i = 0; i < Clouds::rows; ++i) {
    if (labels[i] != labels[i % 2]) return false;
  }
  return labels[0] != labels[1];
}

void check_unsupervised(const Context& context, const Clouds& data);
void check_supervised(const Context& context, const Clouds& data);
void check_errors(const Context& context, const Clouds& data);

}  // namespace installed
