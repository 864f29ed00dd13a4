#include "backends/gpu/boosting/sorted_groups.hpp"

#include "kernels/keys.hpp"

namespace hasten::gpu {
namespace {

struct Group {
  Index first;
  Index end;  ///< Of the keys that have weight.
  Index missing;
  std::int64_t weight;
};

/// On the way in, `through` is the weight wanted, or else `key` is the value to weigh.
template <class Key>
struct Question {
  Index group;
  std::int64_t below;
  std::int64_t through;
  Key key;
};

template <class Key>
struct SortedView {
  const Key* keys;
  const std::int64_t* weights_before;  ///< Null if each key weighs one.

  HASTEN_DEVICE std::int64_t weight(Index first, Index end) const {
    if (weights_before == nullptr) return end - first;
    return static_cast<std::int64_t>(std::uint64_t(weights_before[end]) - weights_before[first]);
  }
  HASTEN_DEVICE Index first_from(Index first, Index end, Key key) const {
    return first_not(first, end, [&](Index i) { return keys[i] < key; });
  }
};

template <class Key>
class SortedKeys final : public SortedGroups {
 public:
  SortedKeys(Queue& queue, Array<Key> keys) : queue_(queue), keys_(std::move(keys)) {}

  void sum_weights(const std::uint32_t* rows, const std::int64_t* weights) {
    const Index count = keys_.size();
    weights_before_ = {queue_, count + 1};
    std::int64_t* sums = weights_before_.data();
    // The sum runs on through all groups, and may wrap around; differences are still right.
    for_each(queue_, count + 1,
             [=] HASTEN_KERNEL(Index i) { sums[i] = i < count ? weights[rows[i]] : 0; });
    sum_before_each(queue_, weights_before_);
  }

  void find_groups(const Segments& segments, Index rows_per_group) {
    device_groups_ = {queue_, segments.count()};
    const SortedView<Key> sorted = view();
    const Index* starts = segments.device_starts();
    Group* groups = device_groups_.data();
    for_each(queue_, segments.count(), [=] HASTEN_KERNEL(Index g) {
      const Index first = starts[g];
      const Index end = sorted.first_from(first, starts[g + 1], weightless_key<Key>);
      const Index present = sorted.first_from(end, starts[g + 1], missing_key<Key>) - first;
      groups[g] = {first, end, at_least(rows_per_group, starts[g + 1] - first) - present,
                   sorted.weight(first, end)};
    });
    groups_ = device_groups_.read();
  }

  std::vector<std::int64_t> total_weights() override { return each(&Group::weight); }
  std::vector<std::int64_t> missing_rows() override { return each(&Group::missing); }

  std::vector<std::vector<double>> distinct(std::span<const Index> most) override {
    std::vector<Index> starts{0};
    for (std::size_t g = 0; g < groups_.size(); ++g)
      starts.push_back(starts.back() + std::min(most[g], groups_[g].end - groups_[g].first));
    const Array<Index> device_starts(queue_, starts);
    const Array<Key> listed(queue_, starts.back());
    const SortedView<Key> sorted = view();
    const Group* groups = device_groups_.data();
    const Index* places = device_starts.data();
    Key* out = listed.fill_bytes(0xff).data();
    for_each(queue_, std::ssize(groups_), [=] HASTEN_KERNEL(Index g) {
      const Index end = groups[g].end;
      for (Index at = groups[g].first, i = places[g], last = places[g + 1]; at < end && i < last;
           ++i) {
        const Key key = out[i] = sorted.keys[at++];
        if (at < end && sorted.keys[at] == key) at = sorted.first_from(at, end, key + 1);
      }
    });
    const std::vector<Key> keys = listed.read();
    std::vector<std::vector<double>> values(groups_.size());
    for (std::size_t g = 0; g < values.size(); ++g) {
      for (Index i = starts[g]; i < starts[g + 1] && keys[i] != missing_key<Key>; ++i)
        values[g].push_back(value_of_key(keys[i]));
    }
    return values;
  }

  void weigh(std::span<RankedValue> queries) override {
    std::vector<Question<Key>> questions;
    for (const RankedValue& query : queries)
      questions.push_back({query.group, 0, 0, key_of(nearest(query.value))});
    const auto answers = answer(questions);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      // A value between two keys has no weight of its own.
      const double asked = queries[i].value;
      queries[i].below = nearest(asked) < asked ? answers[i].through : answers[i].below;
      queries[i].through = nearest(asked) > asked ? answers[i].below : answers[i].through;
    }
  }

  void select(std::span<RankedValue> queries) override {
    std::vector<Question<Key>> questions;
    for (const RankedValue& query : queries)
      questions.push_back({query.group, 0, query.through, 0});
    RankedValue* query = queries.data();
    for (const Question<Key>& found : answer(questions))
      *query++ = {found.group, value_of_key(found.key), found.below, found.through};
  }

  std::vector<Question<Key>> answer(const std::vector<Question<Key>>& asked) {
    const Array<Question<Key>> device(queue_, asked);
    Question<Key>* questions = device.data();
    const SortedView<Key> sorted = view();
    const Group* groups = device_groups_.data();
    for_each(queue_, device.size(), [=] HASTEN_KERNEL(Index q) {
      Question<Key> question = questions[q];
      const Index first = groups[question.group].first;
      const Index end = groups[question.group].end;
      if (question.through > 0)
        question.key = sorted.keys[first_not(
            first, end, [&](Index i) { return sorted.weight(first, i + 1) < question.through; })];
      question.below = sorted.weight(first, sorted.first_from(first, end, question.key));
      question.through = sorted.weight(first, sorted.first_from(first, end, question.key + 1));
      questions[q] = question;
    });
    return device.read();
  }

 private:
  static auto nearest(double value) { return static_cast<decltype(value_of_key(Key{}))>(value); }

  [[nodiscard]] SortedView<Key> view() const { return {keys_.data(), weights_before_.data()}; }

  [[nodiscard]] std::vector<std::int64_t> each(std::int64_t Group::* part) const {
    std::vector<std::int64_t> values;
    for (const Group& group : groups_) values.push_back(group.*part);
    return values;
  }

  Queue& queue_;
  Array<Key> keys_;
  Array<std::int64_t> weights_before_;
  Array<Group> device_groups_;
  std::vector<Group> groups_;
};

}  // namespace

Array<std::int64_t> fixed_weights(Queue& queue, LabelledBlocks blocks, double scale, DType dtype) {
  const Buffer<char> rounded = joined(queue.context(), blocks, &LabelledRows::weights, dtype);
  Array<std::int64_t> fixed(queue, rounded.size() / size_of(dtype));
  queue.upload_packed(fixed.data(), fixed.size() * sizeof(std::int64_t), [&](char* packed) {
    with_type(dtype, [&]<class T>(T) {
      const std::span weights(reinterpret_cast<const T*>(rounded.data()), fixed.size());
      parallel_for(queue.context(), chunks_by_cost(fixed.size(), 4), [&](Range rows, int) {
        for (Index i = rows.first; i < rows.end(); ++i)
          reinterpret_cast<std::int64_t*>(packed)[i] = fixed_weight(weights, i, scale);
      });
    });
  });
  return fixed;
}

template <class Key>
std::unique_ptr<SortedGroups> sort_groups(Queue& queue, Segments segments, Array<Key> keys,
                                          const Array<std::uint32_t>& rows,
                                          const Array<std::int64_t>& weights,
                                          Index rows_per_group) {
  segments.sort(keys.data(), weights.size() > 0 ? rows.data() : nullptr);
  auto sorted = std::make_unique<SortedKeys<Key>>(queue, std::move(keys));
  if (weights.size() > 0) sorted->sum_weights(rows.data(), weights.data());
  sorted->find_groups(segments, rows_per_group);
  return sorted;
}

template std::unique_ptr<SortedGroups> sort_groups(Queue&, Segments, Array<std::uint32_t>,
                                                   const Array<std::uint32_t>&,
                                                   const Array<std::int64_t>&, Index);
template std::unique_ptr<SortedGroups> sort_groups(Queue&, Segments, Array<std::uint64_t>,
                                                   const Array<std::uint32_t>&,
                                                   const Array<std::int64_t>&, Index);

}  // namespace hasten::gpu
