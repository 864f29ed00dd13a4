#include "backends/gpu/trees/score_table.hpp"

namespace hasten::gpu {
namespace {

/// The source has one row, or one for each of the target's.
template <class Bits>
void spread(Queue& queue, const Bits* source, Index source_stride, Index rows, Index outputs,
            Bits* target, Index stride) {
  for_each(queue, rows, [=] HASTEN_KERNEL(Index row) {
    for (Index k = 0; k < outputs; ++k) target[k * stride + row] = source[row * source_stride + k];
  });
}

template <class T, class Real>
void write_linked(Queue& queue, const T* scores, Link link, const MutableDenseView out) {
  for_each(queue, out.rows, [=] HASTEN_KERNEL(Index row) {
    const Predictions<T, Real> predictions(scores + row, out.rows, out.columns, link);
    for (Index k = 0; k < out.columns; ++k) store_real(out, row, k, predictions(k));
  });
}

}  // namespace

ScoreTable::ScoreTable(Queue& queue, Rules rules, Index rows, Index outputs)
    : queue_(queue),
      rules_(rules),
      rows_(rows),
      outputs_(outputs),
      bytes_(queue, rows * outputs * size_of(score_type(rules))) {}

void ScoreTable::reset(Range rows, Doubles intercepts, Doubles margins) const {
  const Doubles source = margins.empty() ? intercepts : margins;
  with_type(score_type(rules_), [&]<class T>(T) {
    const Array<KeyOf<T>> staged(queue_, std::ssize(source));
    queue_.upload_packed(staged.data(), staged.size() * sizeof(T), [&](char* packed) {
      std::copy(source.begin(), source.end(), reinterpret_cast<T*>(packed));
    });
    spread(queue_, staged.data(), margins.empty() ? 0 : outputs_, rows.count, outputs_,
           static_cast<KeyOf<T>*>(data()) + rows.first, rows_);
  });
}

void ScoreTable::write(Link link, const MutableDenseView& out) const {
  with_scores(queue_, rules_, [&]<class T, class Real>() {
    write_linked<T, Real>(queue_, static_cast<const T*>(data()), link, out);
  });
}

}  // namespace hasten::gpu
