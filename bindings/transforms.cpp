#include "arrays.hpp"
#include "hasten/transform.hpp"

namespace hasten::bindings {
namespace {

/// A sparse result is the vector of stored values, which the library takes as a row.
MutableDenseView values_of(const BorrowedTable& X, const Output& out) {
  return X.table.is_sparse() ? mutable_view_of(out).transposed() : mutable_view_of(out);
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::enum_<Norm>(module, "Norm")
      .value("l1", Norm::l1)
      .value("l2", Norm::l2)
      .value("max", Norm::max);

  module.def(
      "scale",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& subtract,
         const OptionalDoubles& factor, bool divide, const OptionalDoubles& add, double low,
         double high, bool by_rows, const Output& out) {
        const Scaling scaling{
            doubles_of(subtract), doubles_of(factor), divide, doubles_of(add), low, high};
        released([&] {
          if (by_rows)
            scale_rows(context, X.checked().sparse(), scaling, values_of(X, out));
          else
            scale_columns(context, X.checked(), scaling, values_of(X, out));
        });
      },
      "context"_a, "X"_a, "subtract"_a.none(), "factor"_a.none(), "divide"_a, "add"_a.none(),
      "low"_a, "high"_a, "by_rows"_a, "out"_a.noconvert());

  module.def(
      "normalize",
      [](const Context& context, const BorrowedTable& X, Norm norm, const Output& out) {
        released([&] { normalize_rows(context, X.checked(), norm, values_of(X, out)); });
      },
      "context"_a, "X"_a, "norm"_a, "out"_a.noconvert());

  module.def(
      "project",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& shift,
         const Input& weights, const OptionalDoubles& scale, const OptionalDoubles& offset,
         const Output& out) {
        const LinearMap map{doubles_of(shift), view_of(weights), doubles_of(scale),
                            doubles_of(offset)};
        released([&] { project(context, X.checked(), map, mutable_view_of(out)); });
      },
      "context"_a, "X"_a, "shift"_a.none(), "weights"_a.noconvert(), "scale"_a.none(),
      "offset"_a.none(), "out"_a.noconvert());
}

}  // namespace hasten::bindings
