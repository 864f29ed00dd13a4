#include "backends/gpu/trees/pieces.hpp"

#include <cmath>

#include "core/dense.hpp"

namespace hasten::gpu {
namespace {

DType sent_type(const Table& X, Rules rules) {
  return rules == Rules::xgboost ? DType::float32 : X.dtype();
}

DeviceRows rows_in(const DenseView& X) {
  return {X.data, X.dtype == DType::float64, X.rows, X.columns, X.row_stride, X.column_stride};
}

Piece send_dense(Queue& queue, const DenseView& X, DType dtype) {
  MutableDenseView packed = packed_like(X, nullptr);
  packed.dtype = dtype;
  auto memory = queue.allocate(packed.bytes());
  queue.upload_packed(memory.get(), packed.bytes(), [&](char* staged) {
    packed.data = staged;
    parallel_for(queue.context(), chunks_by_cost(X.rows, 2 * X.columns, 64), [&](Range rows, int) {
      copy_on_host(X.slice_rows(rows.first, rows.count), packed.slice_rows(rows.first, rows.count));
    });
  });
  packed.data = memory.get();
  return {rows_in(packed), 0, std::move(memory)};
}

template <class From, class To>
void pack_sparse_rows(const CsrView& X, Range rows, To* values, std::int32_t* indices) {
  std::vector<std::pair<std::int32_t, To>> entries;
  for (Index i = rows.first; i < rows.end(); ++i) {
    entries.clear();
    for (Index e = X.offsets[i]; e < X.offsets[i + 1]; ++e)
      entries.emplace_back(X.indices[e], static_cast<To>(static_cast<const From*>(X.values)[e]));
    const auto by_column = [](const auto& a, const auto& b) { return a.first < b.first; };
    if (!std::is_sorted(entries.begin(), entries.end(), by_column))
      std::sort(entries.begin(), entries.end(), by_column);
    Index place = X.offsets[i] - X.offsets[0];
    for (const auto& [column, value] : entries) indices[place] = column, values[place++] = value;
  }
}

/// The offsets, the values and the indices follow each other in one block.
Piece send_sparse(Queue& queue, const CsrView& X, DType dtype) {
  const Index first_value = (X.rows + 1) * Index{sizeof(Index)};
  const Index first_index = first_value + X.stored() * size_of(dtype);
  const Index bytes = first_index + X.stored() * Index{sizeof(std::int32_t)};
  auto memory = queue.allocate(bytes);
  queue.upload_packed(memory.get(), bytes, [&](char* staged) {
    for (Index i = 0; i <= X.rows; ++i)
      reinterpret_cast<Index*>(staged)[i] = X.offsets[i] - X.offsets[0];
    const Chunks tasks = chunks_by_cost(X.rows, 8 + 8 * X.stored() / X.rows);
    parallel_for(queue.context(), tasks, [&](Range rows, int) {
      with_type(X.dtype, [&]<class From>(From) {
        with_type(dtype, [&]<class To>(To) {
          pack_sparse_rows<From>(X, rows, reinterpret_cast<To*>(staged + first_value),
                                 reinterpret_cast<std::int32_t*>(staged + first_index));
        });
      });
    });
  });
  const auto* block = static_cast<const char*>(memory.get());
  return {{block + first_value, dtype == DType::float64, X.rows, X.columns, 0, 0,
           reinterpret_cast<const Index*>(block),
           reinterpret_cast<const std::int32_t*>(block + first_index), X.stored()},
          0,
          std::move(memory)};
}

/// At least one, and as many as fit a piece.
Index rows_in_piece(const Table& X, Index first, DType dtype) {
  if (!X.is_sparse())
    return std::clamp<Index>(Queue::piece_bytes / (X.columns() * size_of(dtype)), 1,
                             X.rows() - first);
  const Index* offsets = X.sparse().offsets + first;
  const auto bytes = [&](Index rows) {
    return (rows + 1) * 8 + (offsets[rows] - offsets[0]) * (size_of(dtype) + 4);
  };
  Index rows = 1;
  while (first + rows < X.rows() && bytes(rows + 1) <= Queue::piece_bytes) ++rows;
  return rows;
}

template <class Key>
HASTEN_DEVICE bool is_refused(Key key, const InputRules& input) {
  if (key == missing_key<Key>) return input.refuses_nan;
  return input.refuses_infinity && (bits_of_key(key) & ~zero_key<Key>) == FormatOf<Key>::infinity;
}

}  // namespace

void for_each_piece(Queue& queue, const Table& X, Rules rules, const PieceVisitor& visit) {
  if (X.rows() == 0) return;
  if (!X.is_sparse() && !X.dense().device.is_host()) return visit({rows_in(X.dense())});
  const DType dtype = sent_type(X, rules);
  for (Index first = 0; first < X.rows();) {
    const Table part = X.slice_rows(first, rows_in_piece(X, first, dtype));
    Piece piece = X.is_sparse() ? send_sparse(queue, part.sparse(), dtype)
                                : send_dense(queue, part.dense(), dtype);
    piece.first_row = std::exchange(first, first + part.rows());
    visit(piece);
  }
}

void for_each_piece(Queue& queue, LabelledBlocks blocks, Rules rules, const PieceVisitor& visit) {
  Index first = 0;
  for (const LabelledRows& block : blocks) {
    for_each_piece(queue, block.values(), rules, [&](const Piece& piece) {
      visit({piece.rows, first + piece.first_row, piece.memory});
    });
    first += block.X.rows();
  }
}

Index bytes_as_pieces(const Table& X, Rules rules) {
  const Index size = size_of(sent_type(X, rules));
  if (X.is_sparse()) return 8 * X.rows() + X.sparse().stored() * (size + 4);
  return X.dense().device.is_host() ? X.rows() * X.columns() * size : 0;
}

void require_accepted(Queue& queue, const InputRules& input, const Table& X) {
  if (!input.refuses_infinity && !input.refuses_nan) return;
  if (X.is_sparse() || X.dense().device.is_host())
    return hasten::require_accepted(queue.context(), input, X);
  const bool by_columns = std::abs(X.dense().row_stride) < std::abs(X.dense().column_stride);
  const DeviceRows lines = rows_in(by_columns ? X.dense().transposed() : X.dense());
  const bool is_flat = X.dense().is_contiguous() && X.dense().row_stride > 0;
  const bool is_narrow = input.rounds_to_float32 || !lines.is_float64;
  const InputRules rules = input;
  // The highest of these names the first column.
  const Array<std::int64_t> columns_left(queue, 1);
  std::int64_t* found = columns_left.fill_bytes(0).data();
  const Index columns = X.columns();
  for_each(queue, X.rows() * columns, [=] HASTEN_KERNEL(Index i) {
    const Index place = is_flat ? i : lines.place_of(i / lines.columns, i % lines.columns);
    if (is_narrow ? is_refused(lines.key_at<std::uint32_t>(place), rules)
                  : is_refused(lines.key_at<std::uint64_t>(place), rules))
      atomic_max(found, columns - (by_columns ? i / lines.columns : i % lines.columns));
  });
  if (const Index left = columns_left.read()[0]; left > 0)
    throw_refused_value(input, columns - left);
}

}  // namespace hasten::gpu
