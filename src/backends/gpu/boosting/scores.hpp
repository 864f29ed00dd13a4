#pragma once

#include "backends/gpu/sort.hpp"
#include "backends/gpu/trees/pieces.hpp"
#include "backends/gpu/trees/score_table.hpp"

namespace hasten::gpu {

template <class T>
struct ScoredView {
  T* scores;         ///< One output after another.
  const T* labels;   ///< One column after another.
  const T* weights;  ///< Null if there are none.
  Index rows;
  Index outputs;
  Index label_stride;  ///< From the labels of one output to those of the next.

  HASTEN_DEVICE T label(Index row, Index output) const {
    return labels[output * label_stride + row];
  }
  HASTEN_DEVICE T weight(Index row) const { return weights == nullptr ? T(1.0) : weights[row]; }

  template <class P>
  HASTEN_DEVICE Predictions<T, P> predictions(Index row, Link link) const {
    return {scores + row, rows, outputs, link};
  }
};

/// The labels, weights and scores of all local rows, in the type that the rules ask for.
class DeviceScores final : public Scores {
 public:
  /// With `keeps_rows`, trees are added often, so X stays on the device if there is room.
  DeviceScores(Queue& queue, LabelledBlocks blocks, const BoostingParameters& parameters,
               bool keeps_rows);
  static Index bytes_needed(LabelledBlocks blocks, const BoostingParameters& parameters);

  void reset(Doubles intercepts) override;
  void add_trees(std::span<const Tree> trees) override;
  void start_sums(std::span<const float> scales) override;
  void reweigh(std::span<const Tree> trees, std::span<const Reweighing> weights) override;
  void read(Link link, const MutableDenseView& out) override {
    Scoring scoring;
    scoring.response = response_of(link);
    table_.write(scoring, out);
  }
  OrderFreeSum sum_metric(const Metric& metric) override;
  std::optional<Curve> curve(const Metric& metric, Index output, double weight_scale) override;

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] LabelledBlocks blocks() const { return blocks_; }
  [[nodiscard]] const Segments& queries() const { return queries_; }

  template <class T>
  [[nodiscard]] ScoredView<T> view() const {
    return {static_cast<T*>(table_.data()),
            reinterpret_cast<const T*>(labels_.data()),
            reinterpret_cast<const T*>(weights_.data()),
            rows_,
            parameters_.objective.outputs,
            parameters_.objective.label_of(1) * rows_};
  }

 private:
  void for_each_own_piece(const PieceVisitor& visit);

  Queue& queue_;
  LabelledBlocks blocks_;
  const BoostingParameters& parameters_;
  Index rows_;
  ScoreTable table_;
  Array<char> labels_;
  Array<char> weights_;
  Segments queries_;
  bool keeps_rows_;
  std::vector<Piece> kept_;
  Array<std::int64_t> sums_;
  std::vector<float> scales_;
};

}  // namespace hasten::gpu
