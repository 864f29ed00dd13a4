#include "algorithms/boosting/risk_sets.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/blocks.hpp"
#include "collective/collective.hpp"
#include "core/radix_sort.hpp"

namespace hasten::algorithms {
namespace {

std::uint64_t item_of(float label, Index row) {
  return std::uint64_t{std::bit_cast<std::uint32_t>(std::abs(label))} << 33 |
         std::uint64_t{label > 0} << 32 | static_cast<std::uint64_t>(row);
}
std::uint32_t time_of(std::uint64_t item) { return static_cast<std::uint32_t>(item >> 33); }
bool is_event(std::uint64_t item) { return (item >> 32 & 1) != 0; }
Index row_of(std::uint64_t item) { return static_cast<std::uint32_t>(item); }

/// The rows of all ranks, by their numbers.
Buffer<std::uint64_t> items_of(const Context& context, LabelledBlocks blocks) {
  struct Run {
    Index number;
    Range rows;
  };
  std::vector<Range> given;
  std::vector<float> labels;
  labels.reserve(local_rows(blocks));
  for (const LabelledRows& block : blocks) {
    given.push_back({block.first_row, block.X.rows()});
    labels.insert(labels.end(), block.labels.begin(), block.labels.end());
  }
  std::vector<Run> runs;
  for (const Index number : place_runs(context, given))
    runs.push_back({number, {0, given[runs.size()].count}});
  runs = gather_from_ranks(context, std::move(runs));
  for (std::size_t r = 1; r < runs.size(); ++r) runs[r].rows.first = runs[r - 1].rows.end();
  if (runs.back().rows.end() > Index{1} << 32)
    throw InvalidInput("Cox's partial likelihood takes at most 2^32 rows");
  labels = gather_from_ranks(context, std::move(labels));
  std::ranges::sort(runs, {}, &Run::number);
  Buffer<std::uint64_t> items(std::ssize(labels));
  std::uint64_t* next = items.data();
  for (const Run& run : runs) {
    for (Index row = run.rows.first; row < run.rows.end(); ++row)
      *next++ = item_of(labels[row], row);
  }
  return items;
}

}  // namespace

RiskSets::RiskSets(Backend& backend, LabelledBlocks blocks)
    : backend_(backend),
      blocks_(blocks),
      own_{0, local_rows(blocks)},
      order_(items_of(backend.context, blocks)),
      carries_(blocks_in_time().count()) {
  const auto counts = gather_from_ranks(backend.context, std::vector{own_.count});
  own_.first = std::reduce(counts.begin(), counts.begin() + backend.context.communicator->rank());
  const std::span<std::uint64_t> items(order_.data(), order_.size());
  radix_sort(items, Buffer<std::uint64_t>(order_.size()).data(),
             [](std::uint64_t item) { return time_of(item); });
  events_ = std::ranges::count_if(items, is_event);
  hazards_.reserve(order_.size());
  pairs_.reserve(own_.count);
}

bool RiskSets::begins_time(Index position) const {
  return position == 0 || time_of(order_[position]) != time_of(order_[position - 1]);
}

void RiskSets::load(Scores& scores, Link link) {
  const Context& context = backend_.context;
  // The pairs are not needed until the hazards have been put in order.
  float* local = reinterpret_cast<float*>(pairs_.data());
  if (context.device.is_host()) {
    scores.read(link, row_major(local, own_.count, 1));
  } else if (own_.count > 0) {
    const Workspace space(backend_, own_.count, 1, DType::float32);
    scores.read(link, space.view());
    backend_.memory->download(space.view().data, local, own_.count * size_of(DType::float32));
  }
  std::vector<float> gathered;
  if (!is_alone(context))
    gathered = gather_from_ranks(context, std::vector(local, local + own_.count));
  const float* all = is_alone(context) ? local : gathered.data();
  parallel_for(context, chunks_by_cost(order_.size(), 8), [&](Range run, int) {
    for (Index i = run.first; i < run.end(); ++i) hazards_[i] = all[row_of(order_[i])];
  });
  add_up_hazards();
}

void RiskSets::add_up_hazards() {
  // A block's hazards, and those from the last time that begins in it.
  std::vector<double> totals(carries_.size());
  std::vector<std::optional<double>> tails(carries_.size());
  parallel_for(backend_.context, std::ssize(carries_), [&](Index block, int) {
    const Range rows = blocks_in_time()[block];
    double sum = 0;
    Index i = rows.end();
    while (i > rows.first && !tails[block]) {
      sum += hazards_[--i];
      if (begins_time(i)) tails[block] = sum;
    }
    while (i > rows.first) sum += hazards_[--i];
    totals[block] = sum;
  });
  for (Index block = std::ssize(carries_) - 1; block > 0; --block)
    carries_[block - 1].later = carries_[block].later + totals[block];
  for (std::size_t block = 0; block + 1 < carries_.size(); ++block) {
    const std::optional<double> tail = tails[block];
    carries_[block + 1].tied = tail ? carries_[block].later + *tail : carries_[block].tied;
  }
}

void RiskSets::find_risks(Index block, double* risks) const {
  const Range rows = blocks_in_time()[block];
  double sum = carries_[block].later;
  for (Index i = rows.count - 1; i >= 0; --i) risks[i] = sum += hazards_[rows.first + i];
  // Which rows are tied cannot be predicted, so this picks a place and does not branch.
  Index i = 0;
  for (; i < rows.count && !begins_time(rows.first + i); ++i) risks[i] = carries_[block].tied;
  for (Index first = i; i < rows.count; ++i) {
    first += (i - first) & -Index{begins_time(rows.first + i)};
    risks[i] = risks[first];
  }
}

void RiskSets::fill_pairs() {
  const Context& context = backend_.context;
  // Calls visit(position, first, second), and returns the sums over the block's own events.
  const auto scan = [&](Index block, const auto& visit) {
    const Range rows = blocks_in_time()[block];
    double risks[block_rows];
    find_risks(block, risks);
    double first = 0;
    double second = 0;
    for (Index i = 0; i < rows.count; ++i) {
      const double share = static_cast<double>(order_[rows.first + i] >> 32 & 1) / risks[i];
      visit(rows.first + i, first += share, second += share * share);
    }
    return std::pair(first, second);
  };
  std::vector<std::pair<double, double>> totals(carries_.size());
  parallel_for(context, std::ssize(carries_), [&](Index block, int) {
    totals[block] = scan(block, [](Index, double, double) {});
  });
  for (std::size_t block = 0; block + 1 < carries_.size(); ++block) {
    carries_[block + 1].first = carries_[block].first + totals[block].first;
    carries_[block + 1].second = carries_[block].second + totals[block].second;
  }
  parallel_for(context, std::ssize(carries_), [&](Index block, int) {
    const Carry carry = carries_[block];
    scan(block, [&](Index position, double first, double second) {
      const std::uint64_t item = order_[position];
      const Index row = row_of(item) - own_.first;
      if (row < 0 || row >= own_.count) return;
      const double hazard = hazards_[position];
      const double expected = hazard * (carry.first + first);
      pairs_[row] = {
          static_cast<float>(expected - static_cast<double>(item >> 32 & 1)),
          static_cast<float>(std::abs(expected - hazard * hazard * (carry.second + second)))};
    });
  });
  GradientPair* pairs = pairs_.data();
  for (const LabelledRows& block : blocks_) {
    parallel_for(context, chunks_by_cost(std::ssize(block.weights), 2), [&](Range rows, int) {
      for (Index i = rows.first; i < rows.end(); ++i) {
        const auto weight = static_cast<float>(block.weights[i]);
        pairs[i] = {pairs[i].gradient * weight, pairs[i].hessian * weight};
      }
    });
    pairs += block.X.rows();
  }
}

double RiskSets::newton_step() {
  std::fill_n(hazards_.data(), order_.size(), 1.0F);
  add_up_hazards();
  fill_pairs();
  const auto sum_of = [&](float GradientPair::* part) {
    OrderFreeSum sum;
    double terms[block_rows];
    for (Index first = 0; first < own_.count; first += block_rows) {
      const Index count = std::min(block_rows, own_.count - first);
      for (Index i = 0; i < count; ++i) terms[i] = pairs_[first + i].*part;
      sum.add(Doubles(terms, count));
    }
    return sum_over_ranks(backend_.context, sum);
  };
  const double gradient = sum_of(&GradientPair::gradient);
  return -gradient / std::max(sum_of(&GradientPair::hessian), 1e-6);
}

void RiskSets::derive(Scores& scores, Gradients& gradients) {
  load(scores, Link::exponential);
  fill_pairs();
  DenseView pairs = row_major(reinterpret_cast<const float*>(pairs_.data()), own_.count, 2);
  std::optional<Workspace> sent;
  if (!backend_.context.device.is_host()) {
    pairs = sent.emplace(backend_, own_.count, 2, DType::float32).view();
    if (own_.count > 0)
      backend_.memory->upload(pairs_.data(), sent->view().data,
                              own_.count * Index{sizeof(GradientPair)});
  }
  gradients.assign(pairs.slice_columns(0, 1), pairs.slice_columns(1, 1));
}

double RiskSets::mean_loss(Scores& scores, Link link) {
  load(scores, link);
  const double sum = ordered_sum(backend_.context, blocks_in_time(), [&](Range rows, int) {
    double risks[block_rows];
    find_risks(rows.first / block_rows, risks);
    double loss = 0;
    for (Index i = 0; i < rows.count; ++i) {
      if (!is_event(order_[rows.first + i])) continue;
      const double odds = risks[i] / hazards_[rows.first + i];
      loss += std::isfinite(odds) ? logarithm(odds) : odds;
    }
    return loss;
  });
  return sum / static_cast<double>(events_);
}

}  // namespace hasten::algorithms
