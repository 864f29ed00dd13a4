#include "api/front.hpp"
#include "arrays.hpp"
#include "hasten/errors.hpp"

namespace hasten::bindings {
namespace {

/// The caller keeps what it returns alive, until it is next called.
using Fetch = std::function<const BorrowedBlocks*()>;

void add(BorrowedBlocks& self, const BorrowedTable& X, const OptionalDoubles& weights,
         const std::optional<Input>& targets, const std::optional<HostVector<std::int32_t>>& labels,
         Index first_row) {
  Block block{.X = X.checked(), .weights = doubles_of(weights), .first_row = first_row};
  self.owners.insert(self.owners.end(), X.owners.begin(), X.owners.end());
  if (weights) self.owners.emplace_back(*weights);
  if (targets) block.targets = view_of(self.owners.emplace_back(*targets));
  if (labels) {
    self.owners.emplace_back(*labels);
    block.labels = span_of(*labels);
  }
  self.blocks.push_back(block);
}

void add_fetched(BorrowedBlocks& self, const BorrowedBlocks& form, Index rows, bool has_weights,
                 const Fetch& fetch) {
  const Block& model = form.blocks.at(0);
  Block block{.X = hollow_like(model.X, rows, model.X.columns()), .targets = model.targets};
  if (block.targets.columns > 0) block.targets.rows = rows;
  if (!has_weights) block.total_weight = static_cast<double>(rows);
  block.fetch = [fetch] { return fetch()->blocks.at(0); };
  self.blocks.push_back(block);
}

}  // namespace

void bind_blocks(nb::module_& module) {
  nb::class_<BorrowedBlocks>(module, "Blocks")
      .def(nb::init<>())
      .def("add", &add, "X"_a, "weights"_a = nb::none(), "targets"_a.noconvert() = nb::none(),
           "labels"_a = nb::none(), "first_row"_a = -1)
      .def("add_fetched", &add_fetched, "form"_a, "rows"_a, "has_weights"_a, "fetch"_a);
}

}  // namespace hasten::bindings
