#pragma once

#include <string>

#include "core/buffer.hpp"
#include "hasten/blocks.hpp"
#include "kernels/backend.hpp"

namespace hasten {

/// The backend of `context.device`.
Backend open_backend(const Context& context);

/// Throws `InvalidInput` unless kernels can read all that X describes.
Table readable(const Context& context, const Table& X);

/// One call of the public API: its backend, and the copies that bring its data there and back.
class Session {
 public:
  explicit Session(const Context& context);

  Backend& backend() { return backend_; }
  /// The same data in the backend's memory.
  Table input(const Table& table);
  /// The same, but a sparse table stays in the host's memory whatever the backend.
  Table dense_or_sparse_input(const Table& table);
  /// The same data in the backend's memory or the host's, for kernels that take either.
  Table streamed_input(const Table& table);

  /// The same for each table that `fetch` gives, which must have the shape and type of `form`.
  std::function<Table()> streamed_input(const Table& form, std::function<Table()> fetch);
  /// The same for the X, by one of those methods, and the targets of each block. One that is
  /// fetched is moved each time. `check` sees each loaded block first.
  std::vector<Block> input(Blocks blocks, const std::function<void(const Block&)>& check,
                           Table (Session::*move)(const Table&) = &Session::input);

  /// A view in the backend's memory, and its owner if that is not the caller.
  struct Copy {
    DenseView view;
    std::shared_ptr<void> memory{};
  };
  Copy copy_in(const DenseView& view);

  /// A place in the backend's memory that the next `finish` copies to `target`, or `target` itself.
  MutableDenseView output(const MutableDenseView& target);
  std::int32_t* output(const LabelsView& target);
  void finish();

 private:
  /// Calls move(fetch()). The copies that this makes last until the next time.
  template <class Fetch, class Move>
  auto refetch(const Fetch& fetch, const Move& move);

  Backend backend_;
  std::vector<Copy> inputs_;
  std::vector<Copy> fetched_;
  std::vector<std::pair<Copy, MutableDenseView>> outputs_;
};

/// Labels as a column of 4-byte values, which is all that a copy needs to know.
MutableDenseView as_words(const LabelsView& labels);

}  // namespace hasten
