#include "hasten/distances.hpp"

#include "api/front.hpp"
#include "arrays.hpp"

namespace hasten::bindings {

void bind_distances(nb::module_& module) {
  nb::enum_<Dissimilarity>(module, "Dissimilarity")
      .value("euclidean", Dissimilarity::euclidean)
      .value("squared_euclidean", Dissimilarity::squared_euclidean)
      .value("sqeuclidean", Dissimilarity::summed_squares)
      .value("manhattan", Dissimilarity::manhattan)
      .value("chebyshev", Dissimilarity::chebyshev)
      .value("minkowski", Dissimilarity::minkowski)
      .value("nan_euclidean", Dissimilarity::nan_euclidean)
      .value("cosine", Dissimilarity::cosine)
      .value("correlation", Dissimilarity::correlation)
      .value("canberra", Dissimilarity::canberra)
      .value("braycurtis", Dissimilarity::bray_curtis)
      .value("hamming", Dissimilarity::hamming)
      .value("dice", Dissimilarity::dice)
      .value("jaccard", Dissimilarity::jaccard)
      .value("rogerstanimoto", Dissimilarity::rogers_tanimoto)
      .value("russellrao", Dissimilarity::russell_rao)
      .value("sokalsneath", Dissimilarity::sokal_sneath)
      .value("yule", Dissimilarity::yule);
  module.def(
      "pairwise_distances",
      [](const Context& context, const BorrowedTable& X, const BorrowedTable* Y, Dissimilarity kind,
         double p, const Output& out) {
        const auto other = Y != nullptr ? std::optional(Y->checked()) : std::nullopt;
        const MutableDenseView target = mutable_view_of(out);
        released([&] { pairwise_distances(context, X.checked(), other, {kind, p}, target); });
      },
      "context"_a, "X"_a, "Y"_a.none(), "kind"_a, "p"_a, "out"_a);
  module.def("squares_to_rows", [](const Context& context, const BorrowedTable& X,
                                   const HostMatrix& Y, const HostVector<std::int32_t>& rows) {
    std::vector<double> squares(rows.size());
    const DenseView others = view_of(Input(Y));
    released([&] { squares_to_rows(context, X.checked(), others, span_of(rows), squares); });
    return to_numpy(std::move(squares));
  });
}

}  // namespace hasten::bindings
