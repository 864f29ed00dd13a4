#include "hasten/naive_bayes.hpp"

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

using MomentArrays = std::tuple<HostVector<double>, HostMatrix, HostMatrix>;

ClassMoments from_python(const MomentArrays& arrays) {
  const auto& [weights, means, variances] = arrays;
  return {
      {weights.data(), weights.data() + weights.size()}, matrix_of(means), matrix_of(variances)};
}

auto to_python(ClassMoments moments) {
  return std::tuple(to_numpy(std::move(moments.weights)), to_numpy(std::move(moments.means)),
                    to_numpy(std::move(moments.variances)));
}

auto to_python(ClassCounts counts) {
  return std::tuple(to_numpy(std::move(counts.weights)), to_numpy(std::move(counts.counts)),
                    counts.has_negative);
}

}  // namespace

void bind_naive_bayes(nb::module_& module) {
  module.def(
      "class_moments",
      [](const Context& context, const BorrowedBlocks& rows, Index classes) {
        return to_python(released([&] { return class_moments(context, rows.blocks, classes); }));
      },
      "context"_a, "rows"_a, "classes"_a);
  module.def("merge_class_moments", [](const MomentArrays& earlier, const MomentArrays& later) {
    return to_python(merged(from_python(earlier), from_python(later)));
  });
  module.def("pooled_variances", [](const MomentArrays& moments) {
    return to_numpy(pooled_variances(from_python(moments)));
  });

  module.def(
      "class_counts",
      [](const Context& context, const BorrowedBlocks& rows, Index classes,
         std::optional<double> threshold) {
        return to_python(
            released([&] { return class_counts(context, rows.blocks, classes, threshold); }));
      },
      "context"_a, "rows"_a, "classes"_a, "threshold"_a.none());
  module.def(
      "category_counts",
      [](const Context& context, const BorrowedBlocks& rows, Index classes,
         const HostVector<Index>& sizes) {
        return to_python(released(
            [&] { return category_counts(context, rows.blocks, classes, span_of(sizes)); }));
      },
      "context"_a, "rows"_a, "classes"_a, "sizes"_a);
}

}  // namespace hasten::bindings
