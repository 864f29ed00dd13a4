#include "hasten/transform.hpp"

#include "api/checks.hpp"
#include "api/session.hpp"

namespace hasten {
namespace {

/// Runs a kernel that maps each value of X to one of `out`.
template <class Kernel>
void map_values(const Context& context, const Table& X, const MutableDenseView& out, bool allow_nan,
                const Kernel& kernel) {
  require(out.dtype == X.dtype(), "the output must have the type of X");
  if (X.is_sparse()) {
    require_shape(out, 1, X.sparse().stored(), "the output");
    require(out.is_row_major(), "the output must be contiguous");
  } else {
    require_shape(out, X.rows(), X.columns(), "the output");
  }
  Session session(context);
  const Table input = session.input(X);
  const MutableDenseView output = session.output(out);
  const bool in_place =
      output.data == (input.is_sparse() ? input.sparse().values : input.dense().data);
  if (in_place) require_finite(session.backend().statistics->all_finite(input, allow_nan));
  require_finite(kernel(*session.backend().scaling, input, output));
  session.finish();
}

void require_scaling(const Scaling& scaling, Index size, bool sparse) {
  require_size_or_empty(scaling.subtract, size, "the values to subtract");
  require_size_or_empty(scaling.factor, size, "the factors");
  require_size_or_empty(scaling.add, size, "the values to add");
  require(!sparse || (scaling.subtract.empty() && scaling.add.empty()),
          "sparse data cannot be shifted");
}

}  // namespace

void scale_columns(const Context& context, const Table& X, const Scaling& scaling,
                   const MutableDenseView& out) {
  require_scaling(scaling, X.columns(), X.is_sparse());
  map_values(context, X, out, true,
             [&](ScalingKernels& kernels, const Table& input, const auto& output) {
               return kernels.scale_columns(input, scaling, output);
             });
}

void scale_rows(const Context& context, const CsrView& X, const Scaling& scaling,
                const MutableDenseView& out) {
  require_scaling(scaling, X.rows, true);
  map_values(context, X, out, true,
             [&](ScalingKernels& kernels, const Table& input, const auto& output) {
               return kernels.scale_rows(input.sparse(), scaling, output);
             });
}

void normalize_rows(const Context& context, const Table& X, Norm norm,
                    const MutableDenseView& out) {
  map_values(context, X, out, false,
             [&](ScalingKernels& kernels, const Table& input, const auto& output) {
               return kernels.normalize_rows(input, norm, output);
             });
}

void project(const Context& context, const Table& X, const LinearMap& map,
             const MutableDenseView& out) {
  const Index width = map.weights.columns;
  require_parameter(map.weights, X.columns(), width, "the weights");
  require_size_or_empty(map.shift, X.columns(), "the shift");
  require_size_or_empty(map.scale, width, "the scale");
  require_size_or_empty(map.offset, width, "the offset");
  require_shape(out, X.rows(), width, "the output");
  Session session(context);
  const Table input = session.input(X);
  Backend& backend = session.backend();
  require_finite(width == 0 ? backend.statistics->all_finite(input, false)
                            : backend.products->project(input, map, session.output(out)));
  session.finish();
}

}  // namespace hasten
