// Only stored values have codes; the others are missing. Sparse input comes under XGBoost's rules.
#include <limits>

#include "backends/cpu/boosting/binned.hpp"
#include "backends/cpu/rows.hpp"

namespace hasten::cpu {
namespace {

class SparseBins final : public BinnedMatrix {
 public:
  SparseBins(const Machine& machine, LabelledBlocks blocks, const Bins& bins,
             const SpillOptions& spill)
      : machine_(machine),
        bins_(bins),
        rows_(local_rows(blocks)),
        first_entries_(bins.features.size()) {
    // Most features of counts or of indicators have one bin, and side by side they are searched at
    // once.
    for (const bool flags : {false, true}) {
      for (Index feature = 0; feature < std::ssize(bins.features); ++feature) {
        const FeatureBins& source = bins.features[feature];
        if (!can_split(source) || flags != (source.count == 1 && !source.categorical)) continue;
        if (layout_.panels.empty()) layout_.panels.emplace_back();
        first_entries_[feature] = layout_.entries;
        layout_.add(bins, feature, source.count);
      }
      if (!flags) layout_.first_flag_entry = layout_.entries;
    }
    if (layout_.entries >= std::numeric_limits<std::uint32_t>::max() ||
        rows_ > std::numeric_limits<std::uint32_t>::max())
      throw InvalidInput("sparse input may have at most 2^32 rows, and as many bins in all");
    if (layout_.panels.empty()) return;
    // Values that have no bin all go to one spare entry.
    ++layout_.panels[0].entries.count;
    encode(blocks, static_cast<std::uint32_t>(layout_.entries++), spill);
    transpose();
    layout_.panels[0].codes_per_row = 1 + 2 * row_offsets_[rows_] / std::max<Index>(rows_, 1);
  }

  void narrow_to(std::span<const std::uint8_t> /*features*/) override {}

  void add_rows(Index /*panel*/, const RowBatch& batch, Staging& /*staging*/) const override {
    machine_.routines.histograms.add_sparse(row_offsets_.data(), entries_.data(), batch);
  }

  void finish(Index /*panel*/, std::int64_t* /*histogram*/) const override {}

  Codes codes(Index feature, Range shard, std::span<const std::uint16_t> rows,
              std::uint16_t* scratch) const override {
    for (const std::uint16_t row : rows) scratch[row] = bins_.features[feature].count;
    const std::uint32_t* all = column_rows_.data();
    const std::uint32_t* end = all + column_offsets_[feature + 1];
    const std::uint32_t* at =
        std::lower_bound(all + column_offsets_[feature], end, shard.first + rows.front());
    end = std::upper_bound(at, end, shard.first + rows.back());
    if (end - at < 32 * std::ssize(rows)) {
      for (; at < end; ++at) scratch[*at - shard.first] = column_codes_[at - all];
      return {nullptr, scratch};
    }
    for (const std::uint16_t row : rows) {
      at = std::lower_bound(at, end, shard.first + row);
      if (at < end && *at == shard.first + row) scratch[row] = column_codes_[at - all];
    }
    return {nullptr, scratch};
  }

 private:
  void evict() const override {
    entries_.evict();
    column_rows_.evict();
    column_codes_.evict();
  }

  void encode(LabelledBlocks blocks, std::uint32_t spare, const SpillOptions& spill) {
    row_offsets_ = Buffer<Index>(rows_ + 1);
    Index* offset = row_offsets_.data();
    *offset = 0;
    for (const LabelledRows& block : blocks) {
      const CsrView X = block.values().sparse();
      for (Index i = 0; i < X.rows; ++i, ++offset)
        offset[1] = offset[0] + X.offsets[i + 1] - X.offsets[i];
    }
    spill_ = Spill(spill, 10 * *offset);
    entries_ = {*offset, spill_};
    const Index* offsets = row_offsets_.data();
    for (const LabelledRows& block : blocks) {
      const CsrView X = block.values().sparse();
      parallel_for(
          machine_.context, chunks_by_cost(X.rows, 8 * values_per_row(X)), [&](Range rows, int) {
            std::uint32_t* out = entries_.data() + offsets[rows.first];
            for (Index i = rows.first; i < rows.end(); ++i) {
              for_each_entry(X, i, [&](Index j, double stored) {
                const FeatureBins& feature = bins_.features[j];
                const double value = static_cast<float>(stored);
                std::int32_t code = 0;
                find_codes<Rules::xgboost, 1>(feature, bins_.cuts.data() + feature.first_cut,
                                              &value, &code);
                *out++ =
                    code < feature.count && can_split(feature) ? first_entries_[j] + code : spare;
              });
            }
          });
      offsets += X.rows;
      entries_.evict();
    }
  }

  /// Calls visit(part, row, feature, entry) for every value that has a bin, in order within a part.
  template <class Visit>
  void for_each_code(const Chunks& parts, const Visit& visit) const {
    const std::uint32_t spare = layout_.entries - 1;
    std::vector<std::int32_t> features(spare);
    for (const Column& column : layout_.columns)
      std::fill_n(features.begin() + column.first_entry, column.bins, column.feature);
    in_windows(parts.step, [&](Range window) {
      parallel_for(machine_.context, parts.count(), [&](Index part, int) {
        const Index first = parts[part].first;
        const Index end = std::min(first + window.end(), rows_);
        for (Index row = first + window.first; row < end; ++row) {
          if (row % 4096 == 0) checkpoint(machine_.context);
          for (Index e = row_offsets_[row], stop = row_offsets_[row + 1]; e < stop; ++e) {
            if (entries_[e] != spare) visit(part, row, features[entries_[e]], entries_[e]);
          }
        }
      });
    });
  }

  void transpose() {
    const Index features = std::ssize(bins_.features);
    const Index threads =
        std::clamp<Index>(row_offsets_[rows_] / (8 * features), 1, thread_count(machine_.context));
    const Chunks parts{rows_, std::max<Index>(ceil_div(rows_, threads), 1)};
    std::vector<Index> places(parts.count() * features);
    for_each_code(parts, [&](Index part, Index, Index feature, Index) {
      ++places[part * features + feature];
    });
    column_offsets_.resize(features + 1);
    for (Index feature = 0, total = 0; feature < features; column_offsets_[++feature] = total) {
      for (Index part = 0; part < parts.count(); ++part)
        total += std::exchange(places[part * features + feature], total);
    }
    column_rows_ = {column_offsets_.back(), spill_};
    column_codes_ = {column_offsets_.back(), spill_};
    for_each_code(parts, [&](Index part, Index row, Index feature, Index entry) {
      const Index place = places[part * features + feature]++;
      column_rows_[place] = row;
      column_codes_[place] = entry - first_entries_[feature];
    });
  }

  Machine machine_;
  const Bins& bins_;
  Index rows_;
  std::vector<std::uint32_t> first_entries_;
  Buffer<Index> row_offsets_;
  Pages<std::uint32_t> entries_;
  std::vector<Index> column_offsets_;
  Pages<std::uint32_t> column_rows_;
  Pages<std::uint16_t> column_codes_;
};

}  // namespace

std::unique_ptr<BinnedMatrix> bin_sparse(const Machine& machine, LabelledBlocks blocks,
                                         const TrainingSetup& setup) {
  return std::make_unique<SparseBins>(machine, blocks, setup.bins, setup.parameters.spill);
}

}  // namespace hasten::cpu
