#include "algorithms/pca/model.hpp"

#include <cmath>

#include "core/linalg.hpp"

namespace hasten::algorithms {

bool largest_is_negative(Doubles axis) {
  double largest = 0;
  for (const double value : axis) largest = std::max(largest, std::abs(value));
  const auto found = std::ranges::find_if(
      axis, [&](double value) { return std::abs(value) >= largest * (1 - 1e-13); });
  return found != axis.end() && *found < 0;
}

void set_components(PcaModel& model, Spectrum spectrum, double total, Index dropped) {
  const Index count = spectrum.axes.rows();
  model.components = std::move(spectrum.axes);
  model.singular_values.resize(count);
  model.explained_variance.resize(count);
  model.explained_variance_ratio.resize(count);
  for (Index i = 0; i < count; ++i) {
    if (largest_is_negative(model.components.row(i))) {
      scale(model.components.row(i), -1);
      if (model.training_axes.rows() > 0) scale(model.training_axes.row(i), -1);
    }
    model.singular_values[i] = std::sqrt(spectrum.values[i]);
    model.explained_variance[i] = spectrum.values[i] / (model.rows - 1);
    model.explained_variance_ratio[i] = spectrum.values[i] / total;
  }
  model.noise_variance = dropped > 0 ? std::max(spectrum.residual, 0.0) / (model.rows - 1) /
                                           static_cast<double>(dropped)
                                     : 0;
}

}  // namespace hasten::algorithms
