// Splits a level of a tree at a time. Other trees, on other streams, fill the device meanwhile.
#include "backends/gpu/forest/splitter.hpp"

#include "kernels/forest/bins.hpp"
#include "kernels/forest/summary.hpp"

namespace hasten::gpu {
namespace {

template <class Real>
struct WriteAmounts {
  const std::int32_t* rows;
  const Real* weights;
  const Real* targets;
  const Real* units;
  Criterion criterion;
  int outputs;
  int classes;
  RowAmounts out;

  HASTEN_DEVICE void operator()(Index at) const {
    const auto fixed = [&](Real value, int channel) {
      return static_cast<std::int64_t>(value / units[channel]);
    };
    const Real weight = weights[at];
    const Real* own = targets + Index{rows[at]} * outputs;
    std::int64_t* amounts = out.values + Index{rows[at]} * out.width;
    amounts[0] = at_least(fixed(weight, weight_channel), 1);
    Real extra = 0;
    for (int k = 0; k < outputs; ++k) {
      amounts[1 + k] = has_classes(criterion)
                           ? first_sum_channel + k * classes + static_cast<std::int64_t>(own[k])
                           : fixed(weight * own[k], first_sum_channel);
      if (criterion == Criterion::squared_error) extra += weight * own[k] * own[k];
      if (criterion == Criterion::poisson && own[k] > 1e-300)
        extra += weight * own[k] * logarithm(own[k]);
    }
    if (!has_classes(criterion)) amounts[1 + outputs] = fixed(extra, first_sum_channel + outputs);
  }
};

void write_amounts(Queue& queue, Index rows, const WriteAmounts<double>& kernel) {
  with_real(queue, [&]<class Real>() { for_each(queue, rows, as_real<Real>(kernel)); });
}

/// A group takes a stretch of one node. Left rows fill the node's run from its start, and right
/// rows from its end.
struct DivideRows {
  static constexpr int rows_each = 8;
  struct Local {
    Exchange<int> exchange;
    int starts[2];
  };
  struct Stretch {
    int node;
    int first;
  };

  BinnedRows X;
  // It reads no double, and must not name the type on a device that lacks it.
  const NodeTask<EmulatedDouble>* nodes;
  const BinSplit<EmulatedDouble>* splits;
  const Stretch* stretches;
  int* taken;  ///< For each side of each node.

  HASTEN_DEVICE void operator()(Item item, Local& local) const {
    const Stretch stretch = stretches[item.group()];
    const NodeTask<EmulatedDouble> node = nodes[stretch.node];
    const BinSplit<EmulatedDouble> split = splits[stretch.node];
    if (split.feature < 0) return;
    const int count = at_most(node.count - stretch.first, rows_each * group_size);
    const int share = (count + group_size - 1) / group_size;
    const int first = at_most(item.local() * share, count);
    const int own = at_most(share, count - first);
    std::int32_t rows[rows_each];
    bool goes_left[rows_each];
    int lefts = 0;
    HASTEN_UNROLL for (int k = 0; k < rows_each; ++k) {
      rows[k] = node.rows[stretch.first + (k < own ? first + k : 0)];
      const int code = X(rows[k], split.feature);
      goes_left[k] = k < own && (code == X.bins ? split.missing_left : code <= split.last_left);
      lefts += goes_left[k] ? 1 : 0;
    }
    const Scanned<int> scanned = local.exchange.scan(item, lefts);
    if (item.local() == 0) {
      const int rights = count - scanned.total;
      local.starts[0] = atomic_add(taken + 2 * stretch.node, scanned.total);
      local.starts[1] = node.count - atomic_add(taken + 2 * stretch.node + 1, rights) - rights;
    }
    item.barrier();
    int left = local.starts[0] + scanned.before;
    int right = local.starts[1] + first - scanned.before;
    HASTEN_UNROLL for (int k = 0; k < rows_each; ++k) {
      if (k < own) node.next_rows[goes_left[k] ? left++ : right++] = rows[k];
    }
  }
};

class GpuSplitter final : public Splitter {
 public:
  GpuSplitter(Queue& queue, const ForestSetup& setup, const ForestTable& table)
      : queue_(queue),
        setup_(setup),
        table_(table),
        summarizer_(setup),
        has_classes_(has_classes(setup.growth.criterion)),
        channels_(static_cast<int>(first_sum_channel + setup.width() + (has_classes_ ? 0 : 1))),
        ends_(queue, summarizer_.ends()),
        lists_(queue, 2 * setup.X.rows()),
        weights_(queue, setup.X.rows()),
        amounts_(queue, setup.X.rows() * (setup.targets.outputs + (has_classes_ ? 1 : 2))),
        units_(channels_, 1),
        device_units_(queue, channels_) {
    histogram_bytes(queue, table.rows.bins, channels_);
  }

  void start(const RowSample& sample, std::uint32_t /*seed*/) override {
    const auto unit_for = [&](double largest) {
      return std::ldexp(1.0, std::ilogb(std::max(largest, 1e-100) * sample.weight) - 60);
    };
    const double target = has_classes_ ? 1 : table_.largest_target;
    std::ranges::fill(units_, unit_for(target));
    units_[weight_channel] = unit_for(1);
    const auto outputs = static_cast<double>(setup_.targets.outputs);
    if (!has_classes_)
      units_.back() = unit_for(outputs * target *
                               (is_poisson() ? 2 + std::abs(std::log(target + 1e-100)) : target));
    const Index count = std::ssize(sample.rows);
    queue_.upload(units_.data(), device_units_.data(), channels_ * Index{8});
    queue_.upload(sample.rows.data(), lists_.data(), count * 4);
    queue_.upload(sample.weights.data(), weights_.data(), count * 8);
    write_amounts(queue_, count,
                  {lists_.data(), weights_.data(), table_.targets.data(), device_units_.data(),
                   setup_.growth.criterion, static_cast<int>(setup_.targets.outputs),
                   static_cast<int>(setup_.classes), amounts()});
    least_weight_ = setup_.growth.min_leaf_share * sample.weight;
  }

  [[nodiscard]] Index most_nodes() const override {
    return std::max<Index>((Index{1} << 21) / (channels_ * (setup_.growth.max_features + 1)), 1);
  }

  void split(std::span<const OpenNode> nodes, NodeSplit* splits, double* sums) override {
    const Index count = std::ssize(nodes);
    std::vector<NodeTask<double>> tasks;
    std::vector<DivideRows::Stretch> stretches;
    for (const OpenNode& node : nodes) {
      for (Index first = 0; first < node.summary.rows; first += DivideRows::rows_each * group_size)
        stretches.push_back({static_cast<int>(tasks.size()), static_cast<int>(first)});
      const auto run = [&](Index depth) {
        return lists_.data() + depth % 2 * setup_.X.rows() + node.first;
      };
      tasks.push_back({run(node.depth), run(node.depth + 1), static_cast<int>(node.summary.rows),
                       node.key, node.allowed});
    }
    const Array<NodeTask<double>> device_tasks(queue_, tasks);
    const Array<DivideRows::Stretch> device_stretches(queue_, stretches);
    const Array<BinSplit<double>> found(queue_, count);
    const Array<std::int64_t> sides(queue_, 2 * count * channels_);
    const Array<int> taken(queue_, 2 * count);
    const TreeGrowth& growth = setup_.growth;
    find_splits(queue_, {table_.rows,
                         amounts(),
                         growth.criterion,
                         static_cast<int>(setup_.targets.outputs),
                         channels_,
                         ends_.data(),
                         device_units_.data(),
                         table_.monotone.data(),
                         table_.middles.data(),
                         {growth.min_leaf_rows, least_weight_},
                         static_cast<int>(growth.max_features),
                         device_tasks.data(),
                         count,
                         found.data(),
                         sides.data()});
    launch(queue_.stream(), device_stretches.size(),
           DivideRows{table_.rows,
                      reinterpret_cast<const NodeTask<EmulatedDouble>*>(device_tasks.data()),
                      reinterpret_cast<const BinSplit<EmulatedDouble>*>(found.data()),
                      device_stretches.data(), taken.fill_bytes(0).data()});
    const std::vector<std::int64_t> fixed = sides.read();
    for (Index i = 0; const BinSplit<double>& best : found.read()) {
      splits[i] = best.feature < 0
                      ? NodeSplit{}
                      : describe(best, &fixed[2 * i * channels_], sums + 2 * i * setup_.width());
      ++i;
    }
  }

 private:
  [[nodiscard]] bool is_poisson() const { return setup_.growth.criterion == Criterion::poisson; }
  [[nodiscard]] RowAmounts amounts() const {
    return {amounts_.data(), static_cast<int>(amounts_.size() / setup_.X.rows())};
  }

  NodeSplit describe(const BinSplit<double>& best, const std::int64_t* fixed, double* sums) const {
    const NodeSummary left = summarize(fixed, sums);
    const NodeSummary right = summarize(fixed + channels_, sums + setup_.width());
    return {best.feature,
            bin_threshold(setup_.cuts[best.feature], best.last_left, best.first_right),
            best.has_missing ? best.missing_left : left.rows > right.rows,
            0,
            {left, right}};
  }

  NodeSummary summarize(const std::int64_t* fixed, double* sums) const {
    const auto sum = [&](Index channel) {
      return static_cast<double>(fixed[channel]) * units_[channel];
    };
    const double weight = sum(weight_channel);
    for (Index k = 0; k < setup_.width(); ++k) sums[k] = sum(first_sum_channel + k);
    const double extra = sum(channels_ - 1);
    double impurity = summarizer_.impurity(weight, sums, extra);
    if (is_poisson()) {
      impurity = extra;
      for (const double own : std::span(sums, setup_.width()))
        impurity -= own * std::log(own / weight);
      impurity /= weight * static_cast<double>(setup_.width());
    }
    // Rows of one target must count as pure, whatever their rounding to fixed point.
    const double noise =
        8 * static_cast<double>(fixed[count_channel]) * units_.back() + 0x1p-50 * std::abs(extra);
    return {fixed[count_channel], weight, has_classes_ || impurity * weight > noise ? impurity : 0};
  }

  Queue& queue_;
  const ForestSetup& setup_;
  const ForestTable& table_;
  Summarizer summarizer_;
  bool has_classes_;
  int channels_;
  Array<std::int32_t> ends_;
  Array<std::int32_t> lists_;  ///< A node's rows are in the half of its depth's parity.
  Array<double> weights_;
  Array<std::int64_t> amounts_;
  std::vector<double> units_;
  Array<double> device_units_;
  double least_weight_ = 0;
};

}  // namespace

std::unique_ptr<Splitter> make_splitter(Queue& queue, const ForestSetup& setup,
                                        ForestTable& table) {
  return std::make_unique<GpuSplitter>(queue, setup, table);
}

}  // namespace hasten::gpu
