#include "backends/gpu/boosting/grower.hpp"
#include "backends/gpu/boosting/sorted_groups.hpp"

namespace hasten::gpu {
namespace {

void require_few_rows(LabelledBlocks blocks) {
  if (local_rows(blocks) > 2'000'000'000)
    throw Unsupported("boosting on a GPU takes at most 2,000,000,000 rows");
}

class DeviceBoosting final : public BoostingKernels {
 public:
  explicit DeviceBoosting(Queue& queue) : queue_(queue) {}

  void require_no_infinity(const Table& X) override { require_accepted(queue_, finite_float32, X); }

  Index columns_per_sort(LabelledBlocks blocks, Index first, Rules rules) override {
    // Training takes a byte for each dense value or four for a sparse one, and 24 for each row.
    Index training = 24 * local_rows(blocks);
    for (const LabelledRows& block : blocks) {
      const Table& X = block.X;
      training += X.is_sparse() ? 4 * block.values().sparse().stored() : X.rows() * X.columns();
    }
    // So a fit that cannot succeed ends here, and names about what it needs.
    if (first == 0) queue_.require_room(training);
    // A key and its spare place; with weights, also its row's number and their running sum.
    const Index value_bytes = 2 * size_of(score_type(rules)) + (is_weighted(blocks) ? 16 : 0);
    Index room = std::clamp(training, Index{1} << 20, Index{1} << 32) / value_bytes;
    Index width = 0;
    for (const Index size :
         column_sizes(queue_.context(), blocks, {first, blocks[0].X.columns() - first})) {
      if ((room -= size) < 0) break;
      ++width;
    }
    return std::max<Index>(width, 1);
  }

  std::unique_ptr<SortedGroups> sort_columns(LabelledBlocks blocks, Range columns, Rules rules,
                                             double weight_scale,
                                             const SpillOptions& /*spill*/) override {
    require_few_rows(blocks);
    return gpu::sort_columns(queue_, blocks, columns, rules, weight_scale);
  }

  std::unique_ptr<Scores> score(LabelledBlocks blocks,
                                const BoostingParameters& parameters) override {
    require_few_rows(blocks);
    return std::make_unique<DeviceScores>(queue_, blocks, parameters, true);
  }

  Training train(LabelledBlocks blocks, const TrainingSetup& setup) override {
    require_few_rows(blocks);
    const BoostingParameters& parameters = setup.parameters;
    const Index rows = local_rows(blocks);
    Layout layout(queue_, blocks, setup);
    queue_.require_room(layout.bytes + DeviceScores::bytes_needed(blocks, parameters) +
                        DeviceGradients::bytes_needed(rows, parameters) +
                        grower_bytes(setup, layout, rows));
    std::vector<std::int64_t> has_missing;
    BinnedMatrix matrix(queue_, blocks, setup, std::move(layout), has_missing);
    auto scores =
        std::make_unique<DeviceScores>(queue_, blocks, parameters, walks_training_rows(parameters));
    auto gradients = std::make_unique<DeviceGradients>(queue_, *scores, parameters);
    auto grower = make_grower(queue_, setup, std::move(matrix), *scores, *gradients);
    return {std::move(scores), std::move(gradients), std::move(grower), std::move(has_missing)};
  }

 private:
  Queue& queue_;
};

}  // namespace

std::shared_ptr<BoostingKernels> boosting_kernels(Queue& queue) {
  return std::make_unique<DeviceBoosting>(queue);
}

}  // namespace hasten::gpu
