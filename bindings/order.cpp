#include "hasten/order.hpp"

#include "api/front.hpp"
#include "arrays.hpp"
#include "hasten/errors.hpp"

namespace hasten::bindings {

void bind_order(nb::module_& module) {
  module.def("quantiles", [](const Context& context, const BorrowedTable& X,
                             const HostVector<double>& shares, bool of_rows) {
    return to_numpy(released([&] {
      return of_rows ? quantiles_of_rows(context, X.checked().sparse(), span_of(shares))
                     : quantiles(context, X.checked(), span_of(shares));
    }));
  });
  module.def(
      "pairwise_sum",
      [](const Context& context, const HostVector<double>& values, const OptionalDoubles& weights) {
        return released(
            [&] { return pairwise_sum(context, span_of(values), doubles_of(weights)); });
      },
      "context"_a, "values"_a, "weights"_a.none());
  module.def(
      "roc_area",
      [](const Context& context, const HostVector<bool>& is_positive, const Input& scores,
         const OptionalDoubles& weights, double limit) {
        const DenseView values = view_of(scores);
        return released([&] {
          return roc_area(context, span_of(is_positive), values, doubles_of(weights), limit);
        });
      },
      "context"_a, "is_positive"_a, "scores"_a, "weights"_a.none(), "limit"_a);
  module.def("shuffle",
             [](const Context& context, RandomState& random,
                const nb::ndarray<Index, nb::ndim<1>, nb::c_contig, nb::device::cpu>& items) {
               released([&] { permute(context, random, {items.data(), items.size()}); });
             });
  module.def(
      "take_rows", [](const Context& context,
                      const nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::device::cpu>& source,
                      const HostVector<Index>& rows,
                      const nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>& out) {
        if ((source.shape(1) > 1 && source.stride(1) != 1) ||
            out.size() != rows.size() * source.shape(1))
          throw InvalidInput("each row must be contiguous, and the output have room for the rows");
        const RawRows raw{reinterpret_cast<const std::byte*>(source.data()),
                          static_cast<Index>(source.shape(0)), static_cast<Index>(source.shape(1)),
                          source.stride(0)};
        released([&] {
          take_rows(context, raw, span_of(rows), reinterpret_cast<std::byte*>(out.data()));
        });
      });
}

}  // namespace hasten::bindings
