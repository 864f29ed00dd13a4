#include "hasten/pca.hpp"

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

auto to_python(PcaModel model) {
  return std::tuple(
      model.rows, to_numpy(std::move(model.mean)), to_numpy(std::move(model.components)),
      to_numpy(std::move(model.singular_values)), to_numpy(std::move(model.explained_variance)),
      to_numpy(std::move(model.explained_variance_ratio)), model.noise_variance,
      to_numpy(std::move(model.training_axes)), to_numpy(std::move(model.column_variance)));
}

}  // namespace

void bind_pca(nb::module_& module) {
  nb::enum_<PcaSolver>(module, "PcaSolver")
      .value("full", PcaSolver::full)
      .value("covariance_eigh", PcaSolver::covariance)
      .value("arpack", PcaSolver::lanczos)
      .value("randomized", PcaSolver::randomized);
  nb::enum_<PcaSize>(module, "PcaSize")
      .value("count", PcaSize::count)
      .value("variance_fraction", PcaSize::variance_fraction)
      .value("minka", PcaSize::minka);

  module.def("fit_pca", [](const Context& context, const BorrowedBlocks& rows, PcaSolver solver,
                           PcaSize size, Index components, double variance_fraction,
                           Index oversamples, Index power_iterations, RandomState& random) {
    const PcaParameters parameters{
        solver, size, components, variance_fraction, oversamples, power_iterations};
    return to_python(released([&] { return fit_pca(context, rows.blocks, parameters, random); }));
  });

  module.def(
      "fit_truncated_svd", [](const Context& context, const BorrowedTable& X, PcaSolver solver,
                              Index components, Index oversamples, Index power_iterations,
                              RandomState& random, const std::optional<Output>& out) {
        const PcaParameters parameters{solver, PcaSize::count, components,
                                       0,      oversamples,    power_iterations};
        const MutableDenseView coordinates = out ? mutable_view_of(*out) : MutableDenseView{};
        TruncatedSvd found = released([&] {
          return fit_truncated_svd(context, X.checked(), parameters, random, coordinates);
        });
        return std::tuple(to_numpy(std::move(found.components)),
                          to_numpy(std::move(found.singular_values)),
                          to_numpy(std::move(found.variances)), found.total_variance);
      });

  using Values = const HostVector<double>&;
  module.def("update_pca", [](const Context& context, const BorrowedTable& X, Index count,
                              Index batch_rows, Index smallest_batch, double rows, Values mean,
                              const HostMatrix& components, Values singular_values,
                              Values variance) {
    PcaModel model;
    model.rows = rows;
    model.mean.assign(mean.data(), mean.data() + mean.size());
    model.components = matrix_of(components);
    model.singular_values.assign(singular_values.data(),
                                 singular_values.data() + singular_values.size());
    model.column_variance.assign(variance.data(), variance.data() + variance.size());
    return to_python(released([&] {
      return update_pca(context, X.checked(), std::move(model), count, batch_rows, smallest_batch);
    }));
  });
}

}  // namespace hasten::bindings
