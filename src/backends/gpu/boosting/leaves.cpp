#include "backends/gpu/boosting/leaves.hpp"

#include <bit>

#include "backends/gpu/boosting/sorted_groups.hpp"

namespace hasten::gpu {
namespace {

/// Sorts the rows by leaf, with those that were not drawn last.
Segments list_by_leaf(Queue& queue, const std::uint32_t* places, const std::int32_t* leaf_of_node,
                      Index leaves, const Array<std::uint32_t>& list) {
  const Index count = list.size();
  const Array<std::uint32_t> key_array(queue, count);
  std::uint32_t* keys = key_array.data();
  std::uint32_t* rows = list.data();
  for_each(queue, count, [=] HASTEN_KERNEL(Index row) {
    keys[row] = places[row] >= undrawn ? leaves : leaf_of_node[places[row]];
    rows[row] = static_cast<std::uint32_t>(row);
  });
  Segments(queue, {0, count}).sort(keys, rows, std::bit_width(static_cast<std::uint64_t>(leaves)));
  const Array<Index> start_array(queue, leaves + 1);
  Index* starts = start_array.data();
  for_each(queue, leaves + 1, [=] HASTEN_KERNEL(Index leaf) {
    starts[leaf] = first_not<Index>(0, count, [&](Index i) { return keys[i] < leaf; });
  });
  return {queue, start_array.read()};
}

template <class T>
Array<KeyOf<T>> residual_keys(Queue& queue, const ScoredView<T> view, Index output,
                              const std::uint32_t* rows, Index count, const std::int64_t* weights) {
  Array<KeyOf<T>> key_array(queue, count);
  KeyOf<T>* keys = key_array.data();
  for_each(queue, count, [=] HASTEN_KERNEL(Index i) {
    const Index row = rows[i];
    keys[i] = weights != nullptr && weights[row] == 0
                  ? weightless_key<KeyOf<T>>
                  : key_of(view.label(row, output) - view.scores[output * view.rows + row]);
  });
  return key_array;
}

template <class T>
void add_by_node(Queue& queue, const std::vector<double>& by_node, const std::uint32_t* places,
                 T* scores, Index rows) {
  std::vector<T> rounded;
  for (const double value : by_node) {
    if constexpr (sizeof(T) == 4)
      rounded.push_back(static_cast<float>(value));
    else
      rounded.push_back(as_real<T>(value));
  }
  const Array<T> uploaded(queue, rounded);
  const T* values = uploaded.data();
  for_each(queue, rows,
           [=] HASTEN_KERNEL(Index row) { scores[row] += values[places[row] & ~undrawn]; });
}

}  // namespace

void Leaves::assign(std::span<const GrowingNode> nodes, std::span<const std::int32_t> leaves) {
  count_ = std::ssize(leaves);
  leaf_of_node_.assign(nodes.size(), none);
  for (std::int32_t k = 0; k < count_; ++k) leaf_of_node_[leaves[k]] = k;
  for (std::size_t node = 1; node < nodes.size(); ++node)
    leaf_of_node_[node] = std::max(leaf_of_node_[node], leaf_of_node_[nodes[node].parent]);
}

std::unique_ptr<SortedGroups> Leaves::sort_residuals(Index output, double weight_scale) {
  if (std::exchange(weight_scale_, weight_scale) != weight_scale)
    weights_ = fixed_weights(queue_, scores_.blocks(), weight_scale, score_type(rules_));
  const Array<std::int32_t> leaf_of_node(queue_, leaf_of_node_);
  const Array<std::uint32_t> rows(queue_, scores_.rows());
  Segments segments = list_by_leaf(queue_, places_, leaf_of_node.data(), count_, rows);
  return with_scores(queue_, rules_, [&]<class T, class Real>() {
    auto keys = residual_keys(queue_, scores_.view<T>(), output, rows.data(), segments.items(),
                              weights_.data());
    return sort_groups(queue_, std::move(segments), std::move(keys), rows, weights_, 0);
  });
}

void Leaves::add(Index output, Doubles values) const {
  std::vector<double> by_node;
  for (const std::int32_t leaf : leaf_of_node_) by_node.push_back(leaf == none ? 0 : values[leaf]);
  with_scores(queue_, rules_, [&]<class T, class Real>() {
    add_by_node(queue_, by_node, places_, scores_.view<T>().scores + output * scores_.rows(),
                scores_.rows());
  });
}

}  // namespace hasten::gpu
