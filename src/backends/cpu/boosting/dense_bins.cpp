#include <atomic>
#include <cstring>

#include "backends/cpu/boosting/bundles.hpp"

namespace hasten::cpu {
namespace {

constexpr int searches_together = 8;

/// Returns whether any value had no bin.
template <Rules Rule, class In, class Code>
bool encode(const Bins& bins, Index feature, const In* values, Index stride, Index count,
            Code* out) {
  const FeatureBins binning = bins.features[feature];
  const double* cuts = bins.cuts_of(feature).data();
  bool any_missing = false;
  for (Index first = 0; first < count; first += searches_together) {
    double read[searches_together];
    std::int32_t codes[searches_together];
    for (int i = 0; i < searches_together; ++i) {
      const In value = values[std::min(first + i, count - 1) * stride];
      read[i] = Rule == Rules::xgboost ? static_cast<float>(value) : value;
    }
    find_codes<Rule, searches_together>(binning, cuts, read, codes);
    for (int i = 0; i < searches_together; ++i) {
      out[std::min(first + i, count - 1)] = static_cast<Code>(codes[i]);
      any_missing |= codes[i] == binning.count;
    }
  }
  return any_missing;
}

class DenseBins final : public BinnedMatrix {
 public:
  DenseBins(const Machine& machine, LabelledBlocks blocks, const TrainingSetup& setup,
            std::span<std::int64_t> has_missing)
      : machine_(machine),
        bins_(setup.bins),
        counts_rows_(setup.counts_rows),
        rows_(local_rows(blocks)),
        rows_of_all_ranks_(setup.rows),
        column_starts_(bins_.features.size()) {
    Index bytes = 0;
    for (Index feature = 0; feature < std::ssize(bins_.features); ++feature) {
      if (!can_split(bins_.features[feature])) continue;
      usable_.push_back(feature);
      column_starts_[feature] = bytes;
      bytes += round_up(rows_ * code_bytes(feature), 64);
    }
    spill_ = Spill(setup.parameters.spill, 2 * bytes);
    by_columns_ = {bytes + 64, spill_};
    Index first_row = 0;
    for (const LabelledRows& block : blocks) {
      encode_block(block.values().dense(), first_row, setup.parameters.rules, has_missing);
      by_columns_.evict();
      first_row += block.X.rows();
    }
    pack(usable_);
  }

  void narrow_to(std::span<const std::uint8_t> features) override {
    std::vector<Index> kept;
    std::ranges::copy_if(usable_, std::back_inserter(kept),
                         [&](Index feature) { return features[feature] != 0; });
    // Packing costs about as much as a quarter of a tree's histograms.
    if (5 * kept.size() > 4 * usable_.size()) kept = usable_;
    // It would write the file anew for each tree; but ranks must all have one layout.
    if (spill_.parts() > 1 && machine_.context.communicator->size() == 1) return;
    if (kept.size() < usable_.size() || layout_.columns.size() < usable_.size()) pack(kept);
  }

  void add_rows(Index panel, const RowBatch& batch, Staging& staging) const override {
    const Packed& packed = panels_[panel];
    const PanelView view{by_rows_.data() + packed.first_word * rows_, packed.words,
                         packed.tiles.data(), static_cast<int>(packed.tiles.size())};
    machine_.routines.histograms.add_dense(view, batch, staging);
  }

  void finish(Index panel, std::int64_t* histogram) const override {
    for (const Bundle* bundle : panels_[panel].joint)
      bundle->sum_digits(histogram, entry_words(counts_rows_));
  }

  Codes codes(Index feature, Range shard, std::span<const std::uint16_t> /*rows*/,
              std::uint16_t* /*scratch*/) const override {
    if (code_bytes(feature) == 2) return {nullptr, column<std::uint16_t>(feature) + shard.first};
    return {column<std::uint8_t>(feature) + shard.first, nullptr};
  }

 private:
  struct Packed {
    Index first_word = 0;
    int words = 0;
    std::vector<Tile> tiles{};
    std::vector<const Bundle*> joint{};  ///< Those of several features.
  };

  void evict() const override {
    by_columns_.evict();
    by_rows_.evict();
  }

  [[nodiscard]] Index code_bytes(Index feature) const {
    return code_count(bins_.features[feature]) > 256 ? 2 : 1;
  }

  template <class Code>
  [[nodiscard]] Code* column(Index feature) const {
    return reinterpret_cast<Code*>(by_columns_.data() + column_starts_[feature]);
  }

  void encode_block(const DenseView& X, Index first_row, Rules rules,
                    std::span<std::int64_t> has_missing) {
    // A task's piece of a row-major X stays in the cache from one column to the next.
    const Chunks row_runs{X.rows, 2048};
    const Chunks column_runs{std::ssize(usable_), 32};
    parallel_for(machine_.context, row_runs.count() * column_runs.count(), [&](Index task, int) {
      const Range rows = row_runs[task / column_runs.count()];
      const Range columns = column_runs[task % column_runs.count()];
      for (const Index feature : std::span(usable_).subspan(columns.first, columns.count)) {
        const auto into = [&]<class Code>(Code* codes) {
          return with_type(X.dtype, [&]<class In>(In) {
            const auto routine = rules == Rules::xgboost ? encode<Rules::xgboost, In, Code>
                                                         : encode<Rules::scikit_learn, In, Code>;
            return routine(bins_, feature, static_cast<const In*>(X.address(rows.first, feature)),
                           X.row_stride, rows.count, codes + first_row + rows.first);
          });
        };
        if (code_bytes(feature) == 2 ? into(column<std::uint16_t>(feature))
                                     : into(column<std::uint8_t>(feature)))
          std::atomic_ref(has_missing[feature]).store(1, std::memory_order_relaxed);
      }
    });
  }

  /// Adds a word with the codes of `bundles`, which are all of one width.
  void plan_word(std::span<Bundle> bundles) {
    constexpr Index tile_bytes = Index{33} << 10;
    if (panels_.empty() || panels_.back().words == panel_words) {
      panels_.push_back({std::ssize(words_)});
      layout_.panels.push_back({{{}, {layout_.entries, 0}}});
    }
    Packed& packed = panels_.back();
    const auto next_entry = [&] { return layout_.entries - layout_.panels.back().entries.first; };
    const bool wide = bundles[0].codes > 256;
    for (int j = 0; j < std::ssize(bundles); ++j) {
      Bundle& bundle = bundles[j];
      bundle.first_entry = next_entry();
      if (bundle.digits.size() > 1) {
        layout_.reserve(bundle.codes);
        packed.joint.push_back(&bundle);
      }
      for (Bundle::Digit& digit : bundle.digits) {
        digit.first_entry = next_entry();
        layout_.add(bins_, digit.feature, bins_.features[digit.feature].count + 1);
      }
      // Histograms too large to share the first-level cache at all may as well share a pass.
      if (j == 0 || (!wide && (next_entry() - packed.tiles.back().first_entries[0]) *
                                      entry_words(counts_rows_) * 8 >
                                  tile_bytes))
        packed.tiles.push_back({packed.words, j, 0, wide});
      Tile& tile = packed.tiles.back();
      tile.first_entries[tile.columns++] = bundle.first_entry;
    }
    layout_.panels.back().codes_per_row += std::ssize(bundles);
    words_.emplace_back(bundles);
    ++packed.words;
  }

  /// Lays out the given features' codes by rows.
  void pack(const std::vector<Index>& features) {
    layout_ = {};
    panels_.clear();
    words_.clear();
    bundles_ = bundles_of(bins_, features, rows_of_all_ranks_);
    const auto wide =
        std::ranges::find_if(bundles_, [](const Bundle& bundle) { return bundle.codes > 256; });
    for (const auto& [run, per_word] :
         {std::pair(std::span(bundles_.begin(), wide), 8), {std::span(wide, bundles_.end()), 4}}) {
      const Index size = std::ssize(run);
      const Index words = ceil_div(size, per_word);
      for (Index w = 0; w < words; ++w)
        plan_word(run.subspan(size * w / words, size * (w + 1) / words - size * w / words));
    }
    if (std::ssize(words_) * rows_ > by_rows_.size())
      by_rows_ = {std::ssize(words_) * rows_, spill_};
    in_windows(rows_, [&](Range window) { pack_rows(window); });
  }

  void pack_rows(Range window) {
    const Chunks runs{window.count, 4096};
    parallel_for(machine_.context, runs.count() * std::ssize(panels_), [&](Index task, int) {
      const Packed& packed = panels_[task / runs.count()];
      Range rows = runs[task % runs.count()];
      rows.first += window.first;
      std::uint64_t* out = by_rows_.data() + packed.first_word * rows_ + rows.first * packed.words;
      for (int w = 0; w < packed.words; ++w) {
        const std::span<const Bundle> sources = words_[packed.first_word + w];
        if (sources[0].codes > 256)
          interleave<std::uint16_t>(sources, rows, out + w, packed.words);
        else
          interleave<std::uint8_t>(sources, rows, out + w, packed.words);
      }
    });
  }

  template <class Code>
  void interleave(std::span<const Bundle> bundles, Range rows, std::uint64_t* out,
                  Index step) const {
    constexpr int per_word = 8 / sizeof(Code);
    constexpr Index run = 256;
    Code codes[per_word][run] = {};
    for (Index first = rows.first; first < rows.end(); first += run) {
      const Index count = std::min(run, rows.end() - first);
      for (Index j = 0; j < std::ssize(bundles); ++j) {
        std::copy_n(column<Code>(bundles[j].digits[0].feature) + first, count, codes[j]);
        for (const Bundle::Digit& digit : std::span(bundles[j].digits).subspan(1)) {
          const Code* values = column<Code>(digit.feature) + first;
          const auto base = static_cast<Code>(digit.base);
          for (Index i = 0; i < count; ++i) codes[j][i] = codes[j][i] * base + values[i];
        }
      }
      Code words[run][per_word];
      for (Index i = 0; i < count; ++i) {
        for (int j = 0; j < per_word; ++j) words[i][j] = codes[j][i];
      }
      for (Index i = 0; i < count; ++i, out += step) std::memcpy(out, words[i], 8);
    }
  }

  Machine machine_;
  const Bins& bins_;
  bool counts_rows_;
  Index rows_;
  Index rows_of_all_ranks_;
  std::vector<Index> usable_;
  std::vector<Index> column_starts_;
  Pages<std::uint8_t> by_columns_;
  Pages<std::uint64_t> by_rows_;
  std::vector<Bundle> bundles_;
  std::vector<std::span<const Bundle>> words_;
  std::vector<Packed> panels_;
};

}  // namespace

std::unique_ptr<BinnedMatrix> bin_dense(const Machine& machine, LabelledBlocks blocks,
                                        const TrainingSetup& setup,
                                        std::span<std::int64_t> has_missing) {
  return std::make_unique<DenseBins>(machine, blocks, setup, has_missing);
}

}  // namespace hasten::cpu
