#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "hasten/errors.hpp"
#include "hasten/shap.hpp"
#include "hasten/xgboost_format.hpp"

namespace hasten::bindings {
namespace {

using Members = std::vector<std::vector<std::int32_t>>;
using Bitsets = nb::ndarray<const std::uint32_t, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// A row for each node, tree after tree: value, feature, left, right, category set, missing goes
/// left. The trees take turns among the outputs. `sizes` has each one's counts of nodes and of
/// sets.
void add_rounds(Ensemble& model, const HostMatrix& nodes,
                const std::vector<std::pair<Index, Index>>& sizes, const Bitsets& sets) {
  const Matrix table = matrix_of(nodes);
  Index row = 0;
  Index set = 0;
  for (Index t = 0; t < std::ssize(sizes); ++t) {
    const auto [node_count, set_count] = sizes[t];
    if (table.columns() != 6 || std::min(node_count, set_count) < 0 ||
        node_count > table.rows() - row || set_count > static_cast<Index>(sets.shape(0)) - set)
      throw InvalidInput("the nodes do not fit the trees");
    Tree tree{.output = t % model.outputs()};
    tree.nodes.reserve(node_count);
    for (const Index end = row + node_count; row < end; ++row) {
      const auto number = [&](Index j) {
        return static_cast<std::int32_t>(std::clamp<double>(table(row, j), -1, 0x7fffffff));
      };
      tree.nodes.push_back(
          {table(row, 0), number(1), {number(2), number(3)}, number(4), number(5) != 0});
    }
    tree.category_sets.reserve(set_count);
    for (const Index end = set + set_count; set < end; ++set)
      tree.category_sets.push_back(
          CategorySet::of_bits({sets.data() + set * sets.shape(1), sets.shape(1)}));
    model.add(std::move(tree));
  }
}

/// For a tree that was just grown: the same six, and then gain, rows, bin and depth.
Result node_table(const Tree& tree) {
  constexpr Index depth = 9;
  Matrix table(std::ssize(tree.records), depth + 1);
  for (Index i = 0; i < table.rows(); ++i) {
    const TreeNode& node = tree.nodes[i];
    const NodeRecord& record = tree.records[i];
    Index j = 0;
    [&](auto... fields) {
      ((table(i, j++) = static_cast<double>(fields)), ...);
    }(node.is_leaf() ? node.value : record.weight, node.feature, node.children[0], node.children[1],
      node.category_set, node.missing_left, record.gain, record.rows, record.bin);
    if (!node.is_leaf())
      table(node.children[0], depth) = table(node.children[1], depth) = table(i, depth) + 1;
  }
  return to_numpy(std::move(table));
}

void bind_ensemble(nb::module_& module) {
  nb::enum_<Rules>(module, "Rules")
      .value("xgboost", Rules::xgboost)
      .value("scikit_learn", Rules::scikit_learn);
  nb::enum_<Link>(module, "Link")
      .value("identity", Link::identity)
      .value("sigmoid", Link::sigmoid)
      .value("exponential", Link::exponential)
      .value("softmax", Link::softmax)
      .value("step", Link::step);
  nb::class_<Tree>(module, "Tree")
      .def("node_table", &node_table,
           "A row for each node. A split has its Newton step in place of its threshold.")
      .def("category_sets", [](const Tree& self) {
        Members sets;
        for (const CategorySet& set : self.category_sets) sets.push_back(set.members());
        return sets;
      });
  nb::class_<Ensemble>(module, "Ensemble")
      .def(nb::init<Rules, Index, std::vector<double>>(), "rules"_a, "features"_a, "intercepts"_a)
      .def("add", &Ensemble::add)
      .def("add_rounds", &add_rounds, "nodes"_a, "sizes"_a, "category_sets"_a)
      .def("keep", [](Ensemble& self, const std::vector<Index>& numbers) { self.keep(numbers); })
      .def("__len__", [](const Ensemble& self) { return self.trees().size(); })
      .def_prop_ro("features", &Ensemble::features)
      .def_prop_ro("outputs", &Ensemble::outputs)
      .def("split_totals", [](const Ensemble& self) {
        auto [count, gain, cover] = split_totals(self);
        return std::tuple(to_numpy(std::move(count)), to_numpy(std::move(gain)),
                          to_numpy(std::move(cover)));
      });
}

void bind_xgboost_format(nb::module_& module) {
  nb::class_<CategoryLabels>(module, "CategoryLabels")
      .def(
          "__init__",
          [](CategoryLabels* self, const std::vector<nb::bytes>& texts,
             std::vector<std::int64_t> integers, int integer_bytes, bool is_signed) {
            new (self) CategoryLabels{{}, std::move(integers), integer_bytes, is_signed};
            for (const nb::bytes& text : texts) self->texts.emplace_back(text.c_str(), text.size());
          },
          "texts"_a, "integers"_a, "integer_bytes"_a, "is_signed"_a)
      .def_prop_ro("texts",
                   [](const CategoryLabels& self) {
                     std::vector<nb::bytes> texts;
                     texts.reserve(self.texts.size());
                     for (const std::string& text : self.texts)
                       texts.emplace_back(text.data(), text.size());
                     return texts;
                   })
      .def("__len__",
           [](const CategoryLabels& self) { return self.texts.size() + self.integers.size(); })
      .def_ro("integers", &CategoryLabels::integers)
      .def_ro("integer_bytes", &CategoryLabels::integer_bytes)
      .def_ro("is_signed", &CategoryLabels::is_signed);
  nb::class_<XgboostModel>(module, "XgboostModel")
      .def(nb::init<std::string, Index, std::vector<float>>(), "objective"_a, "features"_a,
           "base_scores"_a)
      .def("copy", [](const XgboostModel& self) { return self; })
      .def_prop_ro("objective", &XgboostModel::objective)
      .def_prop_ro("base_scores", &XgboostModel::base_scores)
      .def_prop_ro("link", &XgboostModel::link)
      .def_rw("trees", &XgboostModel::trees)
      .def_rw("parallel_trees", &XgboostModel::parallel_trees)
      .def_rw("is_dart", &XgboostModel::is_dart)
      .def_rw("objective_parameters", &XgboostModel::objective_parameters)
      .def_rw("attributes", &XgboostModel::attributes)
      .def_rw("feature_names", &XgboostModel::feature_names)
      .def_rw("feature_types", &XgboostModel::feature_types)
      .def_rw("categories", &XgboostModel::categories)
      .def_static("read",
                  [](const nb::bytes& bytes) {
                    const std::string_view view(bytes.c_str(), bytes.size());
                    return released([&] { return read_xgboost(view); });
                  })
      .def(
          "write",
          [](const XgboostModel& self, bool binary) {
            const std::string bytes =
                write_xgboost(self, binary ? Encoding::ubjson : Encoding::json);
            return nb::bytes(bytes.data(), bytes.size());
          },
          "binary"_a);
}

}  // namespace

void bind_trees(nb::module_& module) {
  bind_ensemble(module);
  bind_xgboost_format(module);

  module.def(
      "predict_trees",
      [](const Context& context, const Ensemble& model, const BorrowedTable& X, Index first,
         Index end, Link link, const OptionalDoubles& margins, const Output& out) {
        released([&] {
          predict(context, model, X.checked(), {first, end, link, doubles_of(margins)},
                  mutable_view_of(out));
        });
      },
      "context"_a, "model"_a, "X"_a, "first"_a, "end"_a, "link"_a, "margins"_a.none(),
      "out"_a.noconvert());

  module.def(
      "predict_leaves",
      [](const Context& context, const Ensemble& model, const BorrowedTable& X, Index first,
         Index end, const nb::ndarray<std::int32_t, nb::c_contig, nb::device::cpu>& out) {
        released([&] {
          predict_leaves(context, model, X.checked(), {first, end},
                         {out.data(), static_cast<Index>(out.size())});
        });
      },
      "context"_a, "model"_a, "X"_a, "first"_a, "end"_a, "out"_a.noconvert());

  module.def(
      "shap_values",
      [](const Context& context, const Ensemble& model, const BorrowedTable& X, Index first,
         Index end, bool interactions, const Output& out) {
        released([&] {
          shap_values(context, model, X.checked(), {first, end, interactions},
                      mutable_view_of(out));
        });
      },
      "context"_a, "model"_a, "X"_a, "first"_a, "end"_a, "interactions"_a, "out"_a.noconvert());
}

}  // namespace hasten::bindings
