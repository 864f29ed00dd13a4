#include "backends/gpu/kmeans/nearest.hpp"

#include <cmath>

namespace hasten::gpu {
namespace {

/// Keeps the shortlists within the pool's memory.
constexpr Index most_rows_at_once = Index{3} << 18;

template <class W>
struct Settle {
  struct Local {
    Worklist open;
    std::int32_t labels[group_size];
    int changes;
  };
  struct Choice {
    W square;
    std::int32_t label;

    HASTEN_DEVICE void consider(W other_square, std::int32_t other) {
      if (other_square < square ||
          (!(square < other_square) && !is_nan(other_square) && other < label))
        *this = {other_square, other};
    }
  };

  Tensor X;
  const W* centers;
  std::int32_t clusters;
  const std::int32_t* filtered;
  const Shortlist* shortlists;
  std::int32_t* labels;
  std::int64_t* changes;

  /// The subgroup splits into teams; each takes a centre, and its lanes share the columns.
  HASTEN_DEVICE std::int32_t nearest(const Item& item, Index row) const {
    constexpr int run = 8;
    const int width = item.subgroup_size();
    const int team = std::min(X.columns > run ? 8 : 1, width);
    const Shortlist& list = shortlists[row];
    const int listed = list.count;
    const int count = listed > 0 ? listed : clusters;
    Choice best{widen<W>(INFINITY), clusters - 1};
    for (int first = 0; first < count; first += width / team) {
      const int k = std::min(first + item.lane() / team, count - 1);
      const std::int32_t center = listed > 0 ? list.centers[k] : k;
      W square{};
      for (Index j = item.lane() % team; j < X.columns; j += run * team) {
        W gaps[run];
        X.shifted_run(row, j, 0, team, centers + center * X.columns, gaps);
        HASTEN_UNROLL for (const W gap : gaps) square = multiply_add(gap, gap, square);
      }
      for (int mask = team / 2; mask > 0; mask /= 2)
        square = square + shuffle_xor(item, square, mask);
      best.consider(square, center);
    }
    for (int mask = width / 2; mask >= team; mask /= 2) {
      best.consider(shuffle_xor(item, best.square, mask), item.shuffle_xor(best.label, mask));
    }
    return best.label;
  }

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Index first = item.group() * group_size;
    const Index row = first + item.local();
    local.labels[item.local()] = row < X.rows ? filtered[row] : 0;
    if (item.local() == 0) local.changes = 0;
    local.open.gather(item, local.labels[item.local()] == undecided);
    for (int k = item.subgroup(); k < local.open.count; k += group_size / item.subgroup_size()) {
      const std::int32_t label = nearest(item, first + local.open.members[k]);
      if (item.lane() == 0) local.labels[local.open.members[k]] = label;
    }
    item.barrier();
    if (row < X.rows && labels[row] != local.labels[item.local()]) {
      labels[row] = local.labels[item.local()];
      atomic_add(&local.changes, 1);
    }
    item.barrier();
    if (item.local() == 0 && local.changes > 0) atomic_add(changes, local.changes);
  }
};

}  // namespace

template <class W>
Index assign_rows(Queue& queue, const DenseView& X, Filter& filter, const Matrix& centers,
                  std::int32_t* labels) {
  filter.set_centers(centers);
  const auto exact = upload_as<W>(queue, centers.values());
  const Array<std::int32_t> filtered(queue, std::min(X.rows, most_rows_at_once));
  const Array<Shortlist> shortlists(queue, filtered.size());
  const Array<std::int64_t> changes(queue, 1);
  changes.fill_bytes(0);
  queue.in_batches(X.rows, filter.row_cost(), group_size, [&](Range batch) {
    const Chunks parts{batch.count, most_rows_at_once};
    for (Index i = 0; i < parts.count(); ++i) {
      const Range rows{batch.first + parts[i].first, parts[i].count};
      filter.run(rows, labels + rows.first, filtered.data(), shortlists.data());
      launch(queue.stream(), ceil_div(rows.count, group_size),
             Settle<W>{X.slice_rows(rows.first, rows.count), exact.data(),
                       static_cast<std::int32_t>(centers.rows()), filtered.data(),
                       shortlists.data(), labels + rows.first, changes.data()});
    }
  });
  return changes.read()[0];
}

template Index assign_rows<double>(Queue&, const DenseView&, Filter&, const Matrix&, std::int32_t*);
template Index assign_rows<Pair>(Queue&, const DenseView&, Filter&, const Matrix&, std::int32_t*);

}  // namespace hasten::gpu
