// Each fit is given each kind of broken table, and must throw `InvalidInput`.
#include <array>
#include <functional>
#include <map>

#include "checks.hpp"

namespace installed {
namespace {

constexpr Index rows = Clouds::rows;
using Fit = std::function<void(const Table&)>;

template <class Error>
bool throws(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

std::map<std::string, Fit> fits(const Context& on, const Clouds& data) {
  static RandomState random;
  static std::array<std::int32_t, rows> labels;
  static Matrix square(rows, rows);
  static constexpr std::array<std::uint32_t, 1> seeds{1};
  static constexpr std::array one{1.0};
  static constexpr std::array even{1.0, 1.0};
  const LabelsView out{labels.data(), rows};
  const auto block = [&data](const Table& X) { return Block{X, {}, data.classified().targets}; };
  return {
      {"summary", [=](const Table& X) { summarize(on, Block{X}); }},
      {"covariance", [=](const Table& X) { covariance(on, Block{X}); }},
      {"quantiles", [=](const Table& X) { quantiles(on, X, one); }},
      {"pca",
       [=](const Table& X) {
         fit_pca(on, Block{X}, {.solver = PcaSolver::covariance, .components = 1}, random);
       }},
      {"svd",
       [=](const Table& X) {
         fit_truncated_svd(on, X, {.solver = PcaSolver::lanczos, .components = 1}, random, {});
       }},
      {"kmeans", [=](const Table& X) { fit_kmeans(on, Block{X}, {}, random, out); }},
      {"mixture", [=](const Table& X) { fit_mixture(on, X, {}, random); }},
      {"dbscan", [=](const Table& X) { dbscan(on, {X}, 1, 5); }},
      {"hdbscan", [=](const Table& X) { hdbscan(on, {X}, {}, {}); }},
      {"tsne", [=](const Table& X) { fit_tsne(on, {X}, Matrix(rows, 2).view(), {}); }},
      {"neighbours", [=](const Table& X) { nearest_neighbors(on, {X}, X, 1); }},
      {"distances",
       [=](const Table& X) { pairwise_distances(on, X, X, {}, square.mutable_view()); }},
      {"least squares", [=](const Table& X) { fit_least_squares(on, block(X), {}); }},
      {"elastic net", [=](const Table& X) { fit_elastic_net(on, block(X), {}); }},
      {"path",
       [=](const Table& X) {
         fit_elastic_net_path(on, block(X), {.strengths = one, .l1_shares = one});
       }},
      {"ridge choice", [=](const Table& X) { choose_ridge(on, block(X), {.penalties = one}); }},
      {"logistic", [=](const Table& X) { fit_logistic(on, block(X), {}); }},
      {"linear svm", [=](const Table& X) { fit_linear_svm(on, block(X), {}); }},
      {"counts",
       [=, &data](const Table& X) { class_counts(on, Block{.X = X, .labels = data.labels}, 2); }},
      {"svc", [=, &data](const Table& X) { fit_svc(on, X, data.labels, even, {}, {}); }},
      {"svr", [=, &data](const Table& X) { fit_svr(on, X, data.targets, {}, {}); }},
      {"tree",
       [=, &data](const Table& X) {
         grow_tree(on, X, {data.targets}, {.criterion = Criterion::squared_error}, 0);
       }},
      {"isolation",
       [=](const Table& X) {
         grow_isolation_forest(on, X, {}, {.rows = rows, .features = 3}, 8, seeds);
       }},
      {"booster",
       [=, &data](const Table& X) {
         const LabelledRows all{X, data.targets};
         fit_boosted_trees(on, {&all, 1}, {}, 1, 0.3);
       }},
  };
}

}  // namespace

void check_errors(const Context& context, const Clouds& data) {
  const Context on_host{};
  const double* values = data.X.data();
  Matrix infinite = data.X;
  infinite(5, 1) = HUGE_VAL;
  std::array<Index, rows + 1> offsets{};
  for (Index i = 0; i <= rows; ++i) offsets[i] = 2 * i;
  auto falling = offsets;
  falling[9] = 0;
  const std::vector<std::int32_t> repeated(2 * rows, 1);
  std::vector<std::int32_t> apart(2 * rows);
  for (Index i = 0; i < rows; ++i) apart[2 * i + 1] = 2;
  auto outside = apart;
  outside.back() = 1 << 30;
  const auto sparse = [&](const std::int32_t* indices, const Index* starts) {
    return CsrView{values, DType::float64, rows, 3, indices, starts};
  };
  const std::map<std::string, Table> broken{
      {"no data", DenseView{nullptr, DType::float64, rows, 3, 3}},
      {"unaligned data",
       DenseView{reinterpret_cast<const char*>(values) + 1, DType::float64, rows, 2, 2}},
      {"negative rows", row_major(values, -1, 3)},
      {"no columns", row_major(values, rows, 0)},
      {"infinity", infinite.view()},
      {"no offsets", sparse(apart.data(), nullptr)},
      {"no indices", sparse(nullptr, offsets.data())},
      {"falling offsets", sparse(apart.data(), falling.data())},
      {"a repeated index", sparse(repeated.data(), offsets.data())},
      {"an index outside", sparse(outside.data(), offsets.data())},
  };
  std::string accepted;
  for (const auto& fit : fits(on_host, data)) {
    fit.second(data.X.view());
    for (const auto& table : broken) {
      if (!throws<InvalidInput>([&] { fit.second(table.second); }))
        accepted += fit.first + " takes " + table.first + '\n';
    }
  }
  if (!accepted.empty()) throw std::logic_error(accepted);

  RandomState random;
  CHECK(throws<SingularCovariance>(
      [&] { fit_mixture(context, Matrix(9, 2).view(), {.regularization = 0}, random); }));
  CHECK(throws<InvalidInput>([] { read_model("{\"learner\":"); }));
  CHECK(throws<DeviceError>([] { find_device("abacus"); }));
  struct Impatient : Monitor {
    bool cancelled() override { return true; }
  } monitor;
  CHECK(throws<Cancelled>([&] { fits({.monitor = &monitor}, data).at("kmeans")(data.X.view()); }));
}

}  // namespace installed
