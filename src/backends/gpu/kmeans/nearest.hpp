#pragma once

#include "backends/gpu/kmeans/filter.hpp"
#include "backends/gpu/reduce.hpp"

namespace hasten::gpu {

/// For `reduce_rows`: the squared distance from each row to the centre that its label names, or to
/// the only one if there are no labels. Yields it times the row's weight.
template <class W>
struct DistanceToCenter {
  Tensor X;
  const W* centers;
  const std::int32_t* labels;
  const W* weights;
  W* squares;         ///< If not null, gets the distance.
  bool keeps_lesser;  ///< Unless it holds a smaller one, which then counts.

  HASTEN_DEVICE W term(Index row, Index column) const {
    const W gap =
        X.get<W>(row, column) - centers[(labels != nullptr ? labels[row] : 0) * X.columns + column];
    return gap * gap;
  }
  HASTEN_DEVICE W combine(W a, W b) const { return a + b; }
  HASTEN_DEVICE W finish(Index row, W square) const {
    if (keeps_lesser && squares[row] < square) square = squares[row];
    if (squares != nullptr) squares[row] = square;
    return weights != nullptr ? weights[row] * square : square;
  }
};

/// Gives each row the label of its nearest centre, and returns how many labels that changed.
template <class W>
Index assign_rows(Queue& queue, const DenseView& X, Filter& filter, const Matrix& centers,
                  std::int32_t* labels);

}  // namespace hasten::gpu
