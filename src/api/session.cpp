#include "api/session.hpp"

#include <cstdint>

#include "algorithms/blocks.hpp"
#include "api/checks.hpp"
#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "core/phase.hpp"

namespace hasten {
namespace {

bool have_one_layout(const DenseView& a, const DenseView& b) {
  return (a.is_row_major() && b.is_row_major()) ||
         (a.transposed().is_row_major() && b.transposed().is_row_major());
}

void require_memory(const void* data, Index count, DType dtype, const char* name) {
  if (count == 0) return;
  if (data == nullptr) throw InvalidInput(std::string(name) + " has a shape, but no data");
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) != 0)
    throw InvalidInput(std::string(name) + " is not aligned to the size of its values");
}

/// Moves data between devices, through `backend` where that is the right one.
class Mover {
 public:
  Mover(const Context& context, Backend* backend) : context_(context), backend_(backend) {}

  void move(const DenseView& source, const MutableDenseView& target) {
    if (source.bytes() == 0) return;
    const Phase phase(context_, "transfer");
    if (target.device.is_host()) return to_host(source, target);
    require(target.is_contiguous(), "an output on another device must be contiguous");
    Buffer<char> staged;
    DenseView ready = source;
    if (!source.device.is_host() || !have_one_layout(source, target)) {
      MutableDenseView packed = target;
      packed.data = staged.reserve(target.bytes());
      packed.device = {};
      to_host(source, packed);
      ready = packed;
    }
    memory_of(target.device).upload(ready.data, target.data, target.bytes());
  }

 private:
  void to_host(DenseView source, const MutableDenseView& target) {
    Buffer<char> staged;
    if (!source.device.is_host()) {
      Memory& memory = memory_of(source.device);
      if (have_one_layout(source, target))
        return memory.download(source.data, target.data, target.bytes());
      // Everything from the lowest address to the highest comes along.
      const auto corner = [&](int sign) {
        return static_cast<const char*>(
            source.address(sign * source.row_stride > 0 ? source.rows - 1 : 0,
                           sign * source.column_stride > 0 ? source.columns - 1 : 0));
      };
      const Index bytes = corner(1) - corner(-1) + size_of(source.dtype);
      memory.download(corner(-1), staged.reserve(bytes), bytes);
      source.data = staged.data() + (static_cast<const char*>(source.data) - corner(-1));
    }
    parallel_for(context_, chunks_by_cost(source.rows, source.columns, 64), [&](Range rows, int) {
      copy_on_host(source.slice_rows(rows.first, rows.count),
                   target.slice_rows(rows.first, rows.count));
    });
  }

  Memory& memory_of(Device device) {
    if (backend_ != nullptr && backend_->context.device == device) return *backend_->memory;
    Context elsewhere = context_;
    elsewhere.device = device;
    if (device.kind != context_.device.kind) elsewhere.stream = nullptr;
    return *others_.emplace_back(open_backend(elsewhere)).memory;
  }

  const Context& context_;
  Backend* backend_;
  std::vector<Backend> others_;
};

}  // namespace

Table readable(const Context& context, const Table& X) {
  require(X.rows() >= 0 && X.columns() > 0, "X must have at least one column");
  if (!X.is_sparse()) {
    require_memory(X.dense().data, X.rows(), X.dtype(), "X");
    return X;
  }
  CsrView view = X.sparse();
  if (view.is_checked) return X;
  require(view.offsets != nullptr && (view.indices != nullptr || view.stored() == 0),
          "the sparse matrix lacks its offsets or its indices");
  require_memory(view.values, view.stored(), view.dtype, "X");
  view.is_checked = check_structure(context, view, view.offsets[view.rows]);
  require(view.is_checked, "the sparse matrix has duplicate entries");
  return view;
}

Session::Session(const Context& context) : backend_(open_backend(context)) {}

Session::Copy Session::copy_in(const DenseView& view) {
  if (view.device == backend_.context.device) return {view};
  auto memory = backend_.memory->allocate(view.bytes());
  const MutableDenseView copy = packed_like(view, memory.get(), backend_.context.device);
  Mover(backend_.context, &backend_).move(view, copy);
  return {copy, std::move(memory)};
}

Table Session::streamed_input(const Table& given) {
  const Table table = readable(backend_.context, given);
  if (table.is_sparse() || table.dense().device.is_host()) return table;
  return inputs_.emplace_back(copy_in(table.dense())).view;
}

Table Session::input(const Table& table) {
  if (table.is_sparse() && !backend_.context.device.is_host())
    throw Unsupported("sparse input runs on the CPU");
  return dense_or_sparse_input(table);
}

Table Session::dense_or_sparse_input(const Table& given) {
  const Table table = readable(backend_.context, given);
  if (table.dtype() == DType::float64 && !backend_.memory->takes_float64()) {
    throw Unsupported(to_string(backend_.context.device) + " has no float64 arithmetic");
  }
  return table.is_sparse() ? table : inputs_.emplace_back(copy_in(table.dense())).view;
}

template <class Fetch, class Move>
auto Session::refetch(const Fetch& fetch, const Move& move) {
  backend_.memory->finish();
  fetched_.clear();
  const auto given = fetch();
  backend_.memory->follow_caller();
  const auto lasting = std::ssize(inputs_);
  auto moved = move(given);
  fetched_.assign(inputs_.begin() + lasting, inputs_.end());
  inputs_.resize(lasting);
  return moved;
}

std::function<Table()> Session::streamed_input(const Table& form, std::function<Table()> fetch) {
  return [this, form, fetch = std::move(fetch)] {
    return refetch(fetch, [&](const Table& table) {
      require_form(table, form);
      require(table.rows() == form.rows(), "a fetched block has another number of rows");
      return streamed_input(table);
    });
  };
}

std::vector<Block> Session::input(Blocks blocks, const std::function<void(const Block&)>& check,
                                  Table (Session::*move)(const Table&)) {
  const Block& first = first_of(blocks);
  const auto moved = [this, check, move, &first](Block block) {
    require_form(block.X, first.X);
    require_shape(block.targets, first.targets.columns > 0 ? block.X.rows() : 0,
                  first.targets.columns, "the matrix of targets");
    require_weights(block.weights, block.X.rows());
    if (check) check(block);
    block.X = (this->*move)(block.X);
    if (block.targets.columns > 0) block.targets = input(block.targets).dense();
    return block;
  };
  std::vector<Block> result;
  for (const Block& block : blocks) {
    if (!block.fetch) {
      result.push_back(moved(block));
      continue;
    }
    require_form(block.X, first.X);
    result.emplace_back(block).fetch = [this, moved, &block] {
      return refetch(block.fetch, [&](const Block& given) {
        require(given.X.rows() == block.X.rows(), "a fetched block has another number of rows");
        return moved(given);
      });
    };
  }
  for (Block& block : result) {
    if (block.fetch) block.total_weight = algorithms::weight_of(block);
  }
  return result;
}

MutableDenseView Session::output(const MutableDenseView& target) {
  require_memory(target.data, target.bytes(), target.dtype, "the output");
  if (target.device == backend_.context.device) return target;
  auto memory = backend_.memory->allocate(target.bytes());
  const MutableDenseView local = packed_like(target, memory.get(), backend_.context.device);
  outputs_.emplace_back(Copy{local, std::move(memory)}, target);
  return local;
}

std::int32_t* Session::output(const LabelsView& target) {
  return static_cast<std::int32_t*>(output(as_words(target)).data);
}

void Session::finish() {
  for (const auto& [local, target] : std::exchange(outputs_, {}))
    Mover(backend_.context, &backend_).move(local.view, target);
  backend_.memory->finish();
}

MutableDenseView as_words(const LabelsView& labels) {
  return {labels.data, DType::float32, labels.size, 1, 1, 1, labels.device};
}

void detail::allreduce(const Context& context, void* values, Index count, Number type,
                       Reduction reduction) {
  if (context.communicator->size() == 1) return;
  Session session(context);
  hasten::allreduce(session.backend(), values, count, type, reduction);
  session.finish();
}

void copy(const Context& context, const DenseView& source, const MutableDenseView& target) {
  require_shape(target, source.rows, source.columns, "the target");
  require(source.dtype == target.dtype, "the source and the target differ in type");
  Mover(context, nullptr).move(source, target);
}

}  // namespace hasten
