#include "algorithms/forest/subsample.hpp"

#include <numeric>
#include <unordered_set>

#include "algorithms/blocks.hpp"
#include "core/dense.hpp"
#include "core/radix_sort.hpp"
#include "core/sampling.hpp"
#include "core/sparse.hpp"

namespace hasten::algorithms {
namespace {

/// scikit-learn's `sample_without_replacement`, which chooses a method by the share.
std::vector<Index> draw_distinct(const Context& context, RandomState& random, Index total,
                                 Index count) {
  const double share = static_cast<double>(count) / static_cast<double>(total);
  std::vector<Index> drawn;
  if (share <= 0.01) {
    for (std::unordered_set<Index> seen(2 * count); std::ssize(drawn) < count;) {
      const auto item = static_cast<Index>(random.below(total));
      if (seen.insert(item).second) drawn.push_back(item);
    }
    return drawn;
  }
  drawn.resize(total);
  std::iota(drawn.begin(), drawn.end(), 0);
  if (share < 0.99) permute(context, random, drawn);
  for (Index item = count; item < total && share >= 0.99; ++item) {
    if (const auto place = static_cast<Index>(random.below(item + 1)); place < count)
      drawn[place] = item;
  }
  drawn.resize(count);
  return drawn;
}

/// NumPy's `choice`. Without replacement, it draws again for the repeats, among the rows left.
std::vector<Index> draw_by_chance(RandomState& random, const IsolationSampling& sampling) {
  std::vector<Index> drawn;
  std::vector<double> cumulative;
  while (std::ssize(drawn) < sampling.rows) {
    cumulative.assign(sampling.chances.begin(), sampling.chances.end());
    for (const Index row : drawn) cumulative[row] = 0;
    std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
    const auto share_of = [total = cumulative.back()](double sum) { return sum / total; };
    for (Index left = sampling.rows - std::ssize(drawn); left > 0; --left)
      drawn.push_back(std::ranges::upper_bound(cumulative, random.uniform(), {}, share_of) -
                      cumulative.begin());
    if (sampling.bootstrap) break;
    std::ranges::sort(drawn);
    drawn.erase(std::unique(drawn.begin(), drawn.end()), drawn.end());
  }
  return drawn;
}

std::vector<Index> draw_rows(const Context& context, RandomState& random, Index total,
                             const IsolationSampling& sampling) {
  if (!sampling.chances.empty()) return draw_by_chance(random, sampling);
  if (!sampling.bootstrap) return draw_distinct(context, random, total, sampling.rows);
  std::vector<Index> drawn(sampling.rows);
  for (Index& row : drawn) row = static_cast<Index>(random.below(total));
  return drawn;
}

}  // namespace

Subsample::Subsample(Backend& backend, const Table& X, Doubles targets,
                     const IsolationSampling& sampling, std::uint32_t seed) {
  RandomState random(seed);
  features_ = draw_distinct(backend.context, random, X.columns(), sampling.features);
  std::vector<Index> drawn = draw_rows(backend.context, random, X.rows(), sampling);
  radix_sort(std::span(drawn), Buffer<Index>(sampling.rows).data(),
             [](Index row) { return static_cast<std::uint64_t>(row); });
  std::vector<Index> rows;
  for (const Index row : drawn) {
    if (rows.empty() || rows.back() != row) {
      rows.push_back(row);
      targets_.push_back(targets[row]);
      weights_.push_back(0);
    }
    ++weights_.back();
  }
  for (std::size_t i = 0; i < rows.size() && !sampling.weights.empty(); ++i)
    weights_[i] *= sampling.weights[rows[i]];
  if (X.is_sparse())
    copy(X.sparse(), rows);
  else
    copy(backend, X.dense(), rows);
}

Table Subsample::table() const {
  const Index rows = std::ssize(targets_);
  if (offsets_.empty()) return row_major(values_.data(), rows, std::ssize(features_));
  return CsrView{values_.data(),        DType::float32,  rows,
                 std::ssize(features_), indices_.data(), offsets_.data()};
}

void Subsample::copy(Backend& backend, const DenseView& X, std::span<const Index> rows) {
  const Index count = std::ssize(rows);
  const Index width = std::ssize(features_);
  DenseView source = X;
  Buffer<char> fetched;
  if (!X.device.is_host()) {
    const Workspace gathered(backend, count, X.columns, X.dtype);
    backend.memory->gather_rows(X, rows, gathered.view());
    const Index bytes = gathered.view().bytes();
    backend.memory->download(gathered.view().data, fetched.reserve(bytes), bytes);
    source = {fetched.data(), X.dtype, count, X.columns, X.columns};
  }
  values_.resize(count * width);
  for (Index i = 0; i < count; ++i) {
    const DenseView row = source.slice_rows(X.device.is_host() ? rows[i] : i, 1);
    if (width == X.columns) copy_on_host(row, row_major(&values_[i * width], 1, width));
    for (Index j = 0; j < width && width < X.columns; ++j)
      values_[i * width + j] = static_cast<float>(value_at(row, 0, features_[j]));
  }
}

void Subsample::copy(const CsrView& X, std::span<const Index> rows) {
  std::vector<std::int32_t> places(X.columns, -1);
  for (std::int32_t place = 0; const Index feature : features_) places[feature] = place++;
  offsets_.push_back(0);
  for (const Index row : rows) {
    for_each_entry(X, row, [&](Index feature, double value) {
      if (places[feature] < 0) return;
      indices_.push_back(places[feature]);
      values_.push_back(static_cast<float>(value));
    });
    offsets_.push_back(std::ssize(values_));
  }
}

}  // namespace hasten::algorithms
