#include "backends/gpu/kmeans/filter.hpp"

#include <bit>
#include <cmath>
#include <optional>

#include "backends/gpu/row_tile.hpp"
#include "backends/gpu/tuned.hpp"
#include "core/linalg.hpp"

namespace hasten::gpu {
namespace {

/// Direct subtraction in the type of the data. The last point is the origin, and gives a row's
/// norm.
template <class T>
struct NearestTwo {
  using Local = RowTile<T>;

  Tensor X;
  Points<T> points;
  T epsilon;
  T underflow;
  std::int32_t* labels;
  Shortlist* shortlists;

  HASTEN_DEVICE void operator()(Item item, Local& tile) const {
    T best = INFINITY;
    T second = INFINITY;
    T norm = 0;
    std::int32_t label = 0;
    for (Index first = 0; first < points.count; first += Local::width) {
      T squares[Local::width];
      tile.template sum<SquaredGap>(item, X, points, first, squares);
      const Index centers_left = points.count - 1 - first;
      HASTEN_UNROLL for (int p = 0; p < Local::width; ++p) {
        if (p == centers_left) norm = squares[p];
        if (p >= centers_left) continue;
        if (squares[p] < best) label = static_cast<std::int32_t>(first + p);
        second = std::min(second, std::max(best, squares[p]));
        best = std::min(best, squares[p]);
      }
    }
    const Index row = item.group() * group_size + item.local();
    if (row >= X.rows) return;
    // Shifting rounds the row and the centre, each by its own norm; the sum rounds once per column.
    const T relative = static_cast<T>(X.columns + 8) * epsilon;
    const T absolute = 4 * epsilon * math::sqrt(norm) + underflow;
    const bool clear = is_finite(second) && math::sqrt(best) * (1 + relative) + 2 * absolute <
                                                math::sqrt(second) * (1 - relative);
    labels[row] = clear ? label : undecided;
    if (!clear) shortlists[row].count = 0;
  }
};

template <class T>
class PortableFilter final : public Filter {
 public:
  PortableFilter(Queue& queue, const DenseView& X, const ClusteringSetup& setup)
      : queue_(queue),
        X_(X),
        origin_(setup.origin.begin(), setup.origin.end()),
        clusters_(setup.clusters) {
    for (double& value : origin_) value = static_cast<T>(value);
  }

  void set_centers(const Matrix& centers) override {
    Matrix shifted = centers;
    for (Index j = 0; j < clusters_; ++j) add_scaled(shifted.row(j), origin_, -1);
    shifted.resize_rows(clusters_ + 1);
    points_.emplace(queue_, shifted.view().transposed(), origin_);
  }

  void run(Range rows, const std::int32_t* /*earlier*/, std::int32_t* labels,
           Shortlist* shortlists) override {
    const T underflow = std::sqrt(static_cast<T>(X_.columns) * std::numeric_limits<T>::min());
    launch(queue_.stream(), ceil_div(rows.count, group_size),
           NearestTwo<T>{X_.slice_rows(rows.first, rows.count), points_->get(),
                         std::numeric_limits<T>::epsilon(), underflow, labels, shortlists});
  }

  [[nodiscard]] Index row_cost() const override {
    return 4 * X_.columns * round_up(clusters_ + 1, 16);
  }

 private:
  Queue& queue_;
  DenseView X_;
  std::vector<double> origin_;
  Index clusters_;
  std::optional<PointsOnDevice<T>> points_;
};

/// A coarse filter, for as long as samples show it to work. A row whose shortlist overflows costs
/// as much as some fifty do in the fine one.
class CoarseOrFine final : public Filter {
 public:
  CoarseOrFine(Queue& queue, Index rows, std::unique_ptr<Filter> coarse,
               std::unique_ptr<Filter> fine)
      : queue_(queue), rows_(rows), coarse_(std::move(coarse)), fine_(std::move(fine)) {}

  void set_centers(const Matrix& centers) override {
    const bool samples = std::has_single_bit(++turns_) || turns_ % 16 == 0;
    if (samples || coarse_works_) coarse_->set_centers(centers);
    if (samples) coarse_works_ = overflow_share() < 0.02;
    if (!coarse_works_) fine_->set_centers(centers);
  }

  void run(Range rows, const std::int32_t* earlier, std::int32_t* labels,
           Shortlist* shortlists) override {
    (coarse_works_ ? coarse_ : fine_)->run(rows, earlier, labels, shortlists);
  }

  [[nodiscard]] Index row_cost() const override {
    return (coarse_works_ ? coarse_ : fine_)->row_cost();
  }

 private:
  double overflow_share() {
    const Index groups = rows_ / group_size;
    const Index samples = std::min<Index>(groups, 4);
    const Array<std::int32_t> labels(queue_, samples * group_size);
    const Array<Shortlist> shortlists(queue_, labels.size());
    shortlists.fill_bytes(1);
    for (Index i = 0; i < samples; ++i) {
      coarse_->run({(2 * i + 1) * groups / (2 * samples) * group_size, group_size}, nullptr,
                   labels.data() + i * group_size, shortlists.data() + i * group_size);
    }
    return static_cast<double>(std::ranges::count(shortlists.read(), 0, &Shortlist::count)) /
           static_cast<double>(labels.size());
  }

  Queue& queue_;
  Index rows_;
  std::unique_ptr<Filter> coarse_;
  std::unique_ptr<Filter> fine_;
  std::uint64_t turns_ = 0;
  bool coarse_works_ = false;
};

}  // namespace

std::unique_ptr<Filter> make_filter(Queue& queue, const DenseView& X,
                                    const ClusteringSetup& setup) {
  auto portable = with_type(X.dtype, [&]<class T>(T) -> std::unique_ptr<Filter> {
    return std::make_unique<PortableFilter<T>>(queue, X, setup);
  });
  auto tuned = tuned_filter(queue, X, setup);
  if (tuned == nullptr) return portable;
  return std::make_unique<CoarseOrFine>(queue, X.rows, std::move(tuned), std::move(portable));
}

}  // namespace hasten::gpu
