// Some rows of a table, shifted and transposed for `PairTile`, with zeros all around.
#pragma once

#include "backends/gpu/real.hpp"
#include "backends/gpu/row_lists.hpp"
#include "backends/gpu/tensor.hpp"

namespace hasten::gpu {

inline constexpr int panel_rows = 128;
inline constexpr int panel_columns = 16;

template <class Real>
HASTEN_DEVICE Real real_at(const Tensor& X, Index row, Index column) {
  const Index at = X.offset(row, column);
  return X.is_float64 ? bits_as<Real>(static_cast<const std::uint64_t*>(X.data)[at])
                      : Real(static_cast<const float*>(X.data)[at]);
}

template <class Real>
Array<Real> upload_reals(Queue& queue, Doubles values) {
  Array<Real> array(queue, std::ssize(values));
  queue.upload(values.data(), array.data(), values.size_bytes());
  return array;
}

template <class T>
struct PanelView {
  T* values;  ///< A run of `stride` for each column.
  T* sizes;   ///< For each place: the sum of the squares, or else of the magnitudes.
  const std::int32_t* rows;
  Index count;
  Index stride;
  Index depth;
};

template <class Real>
struct Shifting {
  const Real* origin;  ///< May be null.
  Real scale;
  bool normalizes;  ///< Before the shift.
  bool sums_squares;
};

/// A group fills 16 places, with `panel_columns` threads for each.
template <class T, class Real>
struct FillPanel {
  static constexpr int places = group_size / panel_columns;
  struct Local {
    std::uint64_t parts[panel_columns][places];
  };

  Tensor X;
  Shifting<Real> shifting;
  PanelView<T> panel;

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const int first = item.local() / places;
    const Index place = item.group() * places + item.local() % places;
    const Index row = place < panel.count ? panel.rows[place] : 0;
    const Index columns = place < panel.count ? X.columns : 0;
    Real factor = 1;
    if (shifting.normalizes) {
      Real square = 0;
      for (Index j = first; j < columns; j += panel_columns)
        square += real_at<Real>(X, row, j) * real_at<Real>(X, row, j);
      square = total(item, local, square);
      factor = square > 0 ? 1 / root_of(square) : Real(0);
    }
    Real size = 0;
#pragma unroll 4
    for (Index j = first; j < panel.depth; j += panel_columns) {
      T value(0);
      if (j < columns) {
        const Real origin = shifting.origin != nullptr ? shifting.origin[j] : Real(0);
        value = static_cast<T>((real_at<Real>(X, row, j) * factor - origin) * shifting.scale);
      }
      panel.values[j * panel.stride + place] = value;
      size += shifting.sums_squares ? Real(value) * Real(value) : absolute(Real(value));
    }
    size = total(item, local, size);
    if (first == 0) panel.sizes[place] = static_cast<T>(size);
  }

  static HASTEN_DEVICE Real total(const Item& item, Local& local, Real part) {
    item.barrier();
    local.parts[item.local() / places][item.local() % places] = bits_as<std::uint64_t>(part);
    item.barrier();
    Real sum = 0;
    for (const auto& parts : local.parts) sum += bits_as<Real>(parts[item.local() % places]);
    return sum;
  }
};

template <class T>
class Panel {
 public:
  /// A table of no columns gives a bare list.
  template <class Real>
  Panel(Queue& queue, const DenseView& X, RowList rows, const Shifting<Real>& shifting)
      : rows_(std::move(rows)),
        stride_(round_up(rows_.size(), panel_rows)),
        depth_(round_up(X.columns, panel_columns)),
        values_(queue, (depth_ + 1) * stride_) {
    using Fill = FillPanel<T, Real>;
    launch(queue.stream(), stride_ / Fill::places, Fill{X, shifting, view()});
  }

  [[nodiscard]] Index size() const { return rows_.size(); }
  /// From a multiple of `panel_rows`.
  [[nodiscard]] PanelView<T> view(Range places) const {
    T* values = values_.data() + places.first;
    return {values, values + depth_ * stride_, rows_.data() + places.first, places.count, stride_,
            depth_};
  }
  [[nodiscard]] PanelView<T> view() const { return view({0, size()}); }

 private:
  RowList rows_;
  Index stride_;
  Index depth_;
  Array<T> values_;
};

}  // namespace hasten::gpu
