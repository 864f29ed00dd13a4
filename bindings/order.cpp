#include "hasten/order.hpp"

#include "api/front.hpp"
#include "arrays.hpp"
#include "hasten/errors.hpp"

namespace hasten::bindings {

namespace {

using ByteOutput = nb::ndarray<std::uint8_t, nb::c_contig, nb::device::cpu>;

/// The axes of `source` are the rows, their items, and each item's bytes.
void take(const Context& context,
          const nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>& source,
          const std::vector<std::tuple<HostVector<Index>, ByteOutput>>& given) {
  const auto size = [&](int axis) { return static_cast<Index>(source.shape(axis)); };
  if (size(2) > 1 && source.stride(2) != 1) throw InvalidInput("each item must be contiguous");
  std::vector<TakenRows> parts;
  for (const auto& [rows, out] : given) {
    if (out.size() != rows.size() * size(1) * size(2))
      throw InvalidInput("an output must have room for its rows");
    parts.push_back({span_of(rows), reinterpret_cast<std::byte*>(out.data())});
  }
  const auto* data = reinterpret_cast<const std::byte*>(source.data());
  const RawRows raw{data, size(0), size(1), size(2), source.stride(0), source.stride(1)};
  released([&] { take_rows(context, raw, parts); });
}

}  // namespace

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
  module.def("take_rows", &take);
}

}  // namespace hasten::bindings
