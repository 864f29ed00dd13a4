#include "hasten/boosting.hpp"

#include <nanobind/stl/vector.h>

#include "api/front.hpp"
#include "arrays.hpp"
#include "hasten/errors.hpp"

// Each name is spelled once, for C++ and for Python.
#define HASTEN_VALUE(name) value(#name, Bound::name)
#define HASTEN_FIELD(name) def_rw(#name, &Bound::name)

namespace hasten::bindings {
namespace {

/// Rows, and the arrays that keep them alive.
struct BorrowedRows {
  BorrowedTable X;
  HostVector<double> labels;
  OptionalDoubles weights;
  OptionalDoubles margins;
  HostVector<Index> query_sizes;
  Index first_row;
  /// With this, X has no rows. The caller keeps what it returns alive, until it is next called.
  std::optional<std::function<const BorrowedTable*()>> fetch;

  [[nodiscard]] LabelledRows view(Index labels_per_row) const {
    LabelledRows rows{X.checked(),         doubles_of(labels),   doubles_of(weights),
                      doubles_of(margins), span_of(query_sizes), first_row};
    if (fetch) {
      rows.X = hollow_like(rows.X, std::ssize(rows.labels) / std::max<Index>(labels_per_row, 1),
                           rows.X.columns());
      rows.fetch = [&read = *fetch] { return read()->checked(); };
    }
    return rows;
  }
};

struct PythonTrainer {
  std::vector<std::vector<BorrowedRows>> sets;
  std::unique_ptr<Trainer> trainer{};

  PythonTrainer(const Context& context, std::vector<std::vector<BorrowedRows>> given,
                const BoostingParameters& parameters)
      : sets(std::move(given)) {
    std::vector<std::vector<LabelledRows>> views(sets.size());
    for (std::size_t s = 0; s < sets.size(); ++s) {
      for (const BorrowedRows& rows : sets[s])
        views[s].push_back(rows.view(parameters.objective.labels_per_row()));
    }
    const std::vector<LabelledBlocks> blocks(views.begin(), views.end());
    trainer = released([&] { return std::make_unique<Trainer>(context, blocks, parameters); });
  }

  [[nodiscard]] Trainer& open() const {
    if (!trainer) throw InvalidInput("the trainer is closed");
    return *trainer;
  }
};

void bind_objective(nb::module_& module) {
  {
    using Bound = Loss;
    nb::enum_<Bound>(module, "Loss")
        .HASTEN_VALUE(squared)
        .HASTEN_VALUE(squared_log)
        .HASTEN_VALUE(absolute)
        .HASTEN_VALUE(pseudo_huber)
        .HASTEN_VALUE(quantile)
        .HASTEN_VALUE(logistic)
        .HASTEN_VALUE(hinge)
        .HASTEN_VALUE(softmax)
        .HASTEN_VALUE(poisson)
        .HASTEN_VALUE(gamma)
        .HASTEN_VALUE(tweedie)
        .HASTEN_VALUE(pairwise)
        .HASTEN_VALUE(ndcg)
        .HASTEN_VALUE(map)
        .HASTEN_VALUE(custom)
        .HASTEN_VALUE(cox)
        .HASTEN_VALUE(aft);
  }
  {
    using Bound = Noise;
    nb::enum_<Bound>(module, "Noise")
        .HASTEN_VALUE(normal)
        .HASTEN_VALUE(logistic)
        .HASTEN_VALUE(extreme);
  }
  {
    using Bound = MetricKind;
    nb::enum_<Bound>(module, "MetricKind")
        .HASTEN_VALUE(rmse)
        .HASTEN_VALUE(rmsle)
        .HASTEN_VALUE(mae)
        .HASTEN_VALUE(mape)
        .HASTEN_VALUE(mphe)
        .HASTEN_VALUE(quantile)
        .HASTEN_VALUE(logloss)
        .HASTEN_VALUE(error)
        .HASTEN_VALUE(poisson_nloglik)
        .HASTEN_VALUE(gamma_nloglik)
        .HASTEN_VALUE(gamma_deviance)
        .HASTEN_VALUE(tweedie_nloglik)
        .HASTEN_VALUE(mlogloss)
        .HASTEN_VALUE(merror)
        .HASTEN_VALUE(auc)
        .HASTEN_VALUE(aucpr)
        .HASTEN_VALUE(ndcg)
        .HASTEN_VALUE(map)
        .HASTEN_VALUE(pre)
        .HASTEN_VALUE(cox_nloglik)
        .HASTEN_VALUE(aft_nloglik)
        .HASTEN_VALUE(interval_regression_accuracy)
        .HASTEN_VALUE(half_squared)
        .HASTEN_VALUE(half_binomial)
        .HASTEN_VALUE(half_poisson)
        .HASTEN_VALUE(half_gamma)
        .HASTEN_VALUE(half_multinomial);
  }
  {
    using Bound = RankingOptions;
    nb::class_<Bound>(module, "RankingOptions")
        .HASTEN_FIELD(draws_pairs)
        .HASTEN_FIELD(pairs)
        .HASTEN_FIELD(normalizes)
        .HASTEN_FIELD(divides_by_distance)
        .HASTEN_FIELD(exponential_gain);
  }
  using Bound = Objective;
  nb::class_<Bound>(module, "Objective")
      .HASTEN_FIELD(loss)
      .HASTEN_FIELD(outputs)
      .HASTEN_FIELD(quantiles)
      .HASTEN_FIELD(huber_slope)
      .HASTEN_FIELD(tweedie_power)
      .HASTEN_FIELD(positive_weight)
      .HASTEN_FIELD(poisson_damping)
      .HASTEN_FIELD(ranking)
      .HASTEN_FIELD(targets)
      .HASTEN_FIELD(noise)
      .HASTEN_FIELD(noise_scale);
  nb::class_<Metric>(module, "Metric")
      .def(nb::init<MetricKind, Link, double, double>(), "kind"_a, "link"_a, "parameter"_a = 0.0,
           "without_relevant_rows"_a = 1.0);
}

void bind_parameters(nb::module_& module) {
  nb::enum_<Growth>(module, "Growth")
      .value("depthwise", Growth::depthwise)
      .value("lossguide", Growth::lossguide);
  nb::enum_<RowSampling>(module, "RowSampling")
      .value("uniform", RowSampling::uniform)
      .value("gradient_based", RowSampling::gradient_based);
  {
    using Bound = BinningOptions;
    nb::class_<Bound>(module, "BinningOptions")
        .HASTEN_FIELD(max_bins)
        .HASTEN_FIELD(categories)
        .HASTEN_FIELD(cuts);
  }
  {
    using Bound = TreeOptions;
    nb::class_<Bound>(module, "TreeOptions")
        .HASTEN_FIELD(growth)
        .HASTEN_FIELD(max_depth)
        .HASTEN_FIELD(max_leaves)
        .HASTEN_FIELD(l1)
        .HASTEN_FIELD(l2)
        .HASTEN_FIELD(min_gain)
        .HASTEN_FIELD(min_child_weight)
        .HASTEN_FIELD(min_child_rows)
        .HASTEN_FIELD(max_step)
        .HASTEN_FIELD(one_hot_below)
        .HASTEN_FIELD(max_split_categories)
        .HASTEN_FIELD(monotone)
        .HASTEN_FIELD(interactions)
        .HASTEN_FIELD(choose_features)
        .HASTEN_FIELD(histogram_bytes);
  }
  {
    using Bound = SamplingOptions;
    nb::class_<Bound>(module, "SamplingOptions")
        .HASTEN_FIELD(seed)
        .HASTEN_FIELD(rows)
        .HASTEN_FIELD(method)
        .HASTEN_FIELD(features_by_tree)
        .HASTEN_FIELD(features_by_level)
        .HASTEN_FIELD(features_by_node)
        .HASTEN_FIELD(feature_weights);
  }
  {
    using Bound = SpillOptions;
    nb::class_<Bound>(module, "SpillOptions").HASTEN_FIELD(memory_limit).HASTEN_FIELD(folder);
  }
  {
    using Bound = DropoutOptions;
    nb::class_<Bound>(module, "DropoutOptions")
        .HASTEN_FIELD(rate)
        .HASTEN_FIELD(skip)
        .HASTEN_FIELD(at_least_one)
        .HASTEN_FIELD(by_weight)
        .HASTEN_FIELD(as_forest);
  }
  using Bound = BoostingParameters;
  nb::class_<Bound>(module, "BoostingParameters")
      .def(nb::init<>())
      .HASTEN_FIELD(rules)
      .HASTEN_FIELD(objective)
      .HASTEN_FIELD(binning)
      .HASTEN_FIELD(tree)
      .HASTEN_FIELD(sampling)
      .HASTEN_FIELD(spill)
      .HASTEN_FIELD(parallel_trees)
      .HASTEN_FIELD(dropout);
}

}  // namespace

void bind_boosting(nb::module_& module) {
  bind_objective(module);
  bind_parameters(module);
  nb::class_<BorrowedRows>(module, "LabelledRows")
      .def(nb::init<BorrowedTable, HostVector<double>, OptionalDoubles, OptionalDoubles,
                    HostVector<Index>, Index, decltype(BorrowedRows::fetch)>(),
           "X"_a, "labels"_a, "weights"_a.none(), "margins"_a.none(), "query_sizes"_a,
           "first_row"_a = -1, "fetch"_a = nb::none());

  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<PythonTrainer>(module, "Trainer")
      .def(nb::init<const Context&, std::vector<std::vector<BorrowedRows>>,
                    const BoostingParameters&>(),
           "context"_a, "sets"_a, "parameters"_a, nb::keep_alive<1, 2>())
      .def(
          "fingerprint", [](PythonTrainer& self) { return self.open().fingerprint(); }, without_gil)
      .def(
          "estimate_intercepts",
          [](PythonTrainer& self) { return self.open().estimate_intercepts(); }, without_gil)
      .def(
          "start", [](PythonTrainer& self, const Ensemble& model) { self.open().start(model); },
          without_gil)
      .def(
          "drop_trees",
          [](PythonTrainer& self, double learning_rate) { self.open().drop_trees(learning_rate); },
          without_gil)
      .def(
          "copy_weights_to",
          [](PythonTrainer& self, Ensemble& model) {
            if (const auto weights = self.open().tree_weights(); !weights.empty())
              model.set_weights(weights);
          },
          "Dropout changes the weights of earlier trees.")
      .def(
          "boost",
          [](PythonTrainer& self, double learning_rate, const std::optional<Input>& gradients,
             const std::optional<Input>& hessians) {
            const auto view = [](const auto& array) {
              return array ? view_of(*array) : DenseView{};
            };
            return released(
                [&] { return self.open().boost(learning_rate, view(gradients), view(hessians)); });
          },
          "learning_rate"_a, "gradients"_a = nb::none(), "hessians"_a = nb::none())
      .def(
          "measure",
          [](PythonTrainer& self, Index set, const Metric& metric) {
            return self.open().measure(set, metric);
          },
          without_gil)
      .def(
          "predict",
          [](PythonTrainer& self, Index set, Link link, const Output& out) {
            released([&] { self.open().predict(set, link, mutable_view_of(out)); });
          },
          "set"_a, "link"_a, "out"_a.noconvert())
      .def(
          "close", [](PythonTrainer& self) { self.trainer.reset(); },
          "Gives the memory back, which a traceback would otherwise hold on to.");

  module.def(
      "percentile_cuts",
      [](const Context& context, const BorrowedTable& X, const HostVector<Index>& rows,
         const OptionalDoubles& weights, Index max_bins) {
        return released([&] {
          return percentile_cuts(context, X.checked().dense(), {rows.data(), rows.size()},
                                 doubles_of(weights), max_bins);
        });
      },
      "context"_a, "X"_a, "rows"_a, "weights"_a.none(), "max_bins"_a);
  module.def("midpoint_cuts", [](const Context& context, const BorrowedTable& X,
                                 const HostVector<Index>& rows, Index max_bins) {
    return released(
        [&] { return midpoint_cuts(context, X.checked().dense(), span_of(rows), max_bins); });
  });
}

}  // namespace hasten::bindings
