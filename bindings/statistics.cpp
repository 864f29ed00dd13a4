#include "hasten/statistics.hpp"

#include "arrays.hpp"

namespace hasten::bindings {
namespace {

auto to_python(Summary found) {
  return std::tuple(to_numpy(std::move(found.count)), to_numpy(std::move(found.minimum)),
                    to_numpy(std::move(found.maximum)), to_numpy(std::move(found.sum)),
                    to_numpy(std::move(found.mean)), to_numpy(std::move(found.variance)));
}

}  // namespace

void bind_statistics(nb::module_& module) {
  module.def("summarize", [](const Context& context, const BorrowedBlocks& rows) {
    return to_python(released([&] { return summarize(context, rows.blocks); }));
  });
  module.def(
      "summarize_rows",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& weights) {
        return to_python(released(
            [&] { return summarize_rows(context, X.checked().sparse(), doubles_of(weights)); }));
      },
      "context"_a, "X"_a, "weights"_a.none());

  using Values = const HostVector<double>&;
  module.def("merge_moments", [](Values count, Values mean, Values variance, Values earlier_count,
                                 Values earlier_mean, Values earlier_variance) {
    Summary summary;
    summary.count.assign(count.data(), count.data() + count.size());
    summary.mean.assign(mean.data(), mean.data() + mean.size());
    summary.variance.assign(variance.data(), variance.data() + variance.size());
    merge_moments(summary, doubles_of(earlier_count), doubles_of(earlier_mean),
                  doubles_of(earlier_variance));
    return std::tuple(to_numpy(std::move(summary.count)), to_numpy(std::move(summary.mean)),
                      to_numpy(std::move(summary.variance)));
  });

  module.def("check_finite", [](const Context& context, const BorrowedTable& X, bool allow_nan) {
    released([&] { check_finite(context, X.checked(), allow_nan); });
  });

  module.def(
      "covariance",
      [](const Context& context, const BorrowedBlocks& rows, const OptionalDoubles& center,
         double ddof) {
        Covariance found =
            released([&] { return covariance(context, rows.blocks, doubles_of(center), ddof); });
        return std::tuple(to_numpy(std::move(found.mean)), to_numpy(std::move(found.covariance)));
      },
      "context"_a, "rows"_a, "center"_a.none(), "ddof"_a);

  module.def("correlation",
             [](const HostMatrix& matrix) { return to_numpy(correlation(matrix_of(matrix))); });

  module.def("pseudo_inverse", [](const Context& context, const HostMatrix& matrix, double cutoff) {
    return to_numpy(released([&] { return pseudo_inverse(context, matrix_of(matrix), cutoff); }));
  });

  module.def(
      "squared_mahalanobis",
      [](const Context& context, const BorrowedTable& X, const OptionalDoubles& center,
         const Input& precision, const Output& out) {
        released([&] {
          squared_mahalanobis(context, X.checked().dense(), doubles_of(center), view_of(precision),
                              mutable_view_of(out));
        });
      },
      "context"_a, "X"_a, "center"_a.none(), "precision"_a.noconvert(), "out"_a.noconvert());
}

}  // namespace hasten::bindings
