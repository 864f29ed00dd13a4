#include "backends/gpu/boosting/binned.hpp"

namespace hasten::gpu {
namespace {

constexpr int narrowest_tile = 8;

void add_column(Layout& layout, const Bins& bins, Index feature) {
  const FeatureBins& source = bins.features[feature];
  if (layout.entries + source.count >= Index{1} << 29)
    throw Unsupported("on a GPU, all features together may have at most 2^29 bins");
  layout.columns.push_back({static_cast<std::int32_t>(layout.entries),
                            static_cast<std::int32_t>(feature), source.count, source.monotone});
  layout.entries += source.count;
  layout.features[feature].bins = source.count;
  layout.features[feature].address.categorical = source.categorical ? 1 : 0;
}

void add_panel(Layout& layout, Panel panel, Index rows) {
  if (panel.columns == 0) return;
  while (panel.tile_bytes > narrowest_tile && 2 * panel.columns <= panel.tile_columns())
    panel.tile_bytes /= 2;
  panel.first_byte = layout.bytes;
  for (int j = 0; j < panel.columns; ++j) {
    CodeAddress& address = layout.features[layout.columns[panel.first_column + j].feature].address;
    address.first = panel.first_byte + j / panel.tile_columns() * rows * panel.tile_bytes +
                    j % panel.tile_columns() * panel.code_bytes;
    address.tile_bytes = panel.tile_bytes;
    address.is_wide = panel.code_bytes - 1;
  }
  layout.bytes += round_up(panel.tiles() * rows * panel.tile_bytes, 256);
  layout.panels.push_back(panel);
}

/// Tiles are as wide as local memory allows, but need no more columns than a subgroup has lanes.
/// A few columns left over get a narrower one.
void add_dense_columns(Layout& layout, const TrainingSetup& setup, int code_bytes, Index rows,
                       const Capabilities& device) {
  Panel panel;
  panel.first_column = static_cast<std::int32_t>(layout.columns.size());
  panel.code_bytes = code_bytes;
  for (Index j = 0; j < std::ssize(setup.bins.features); ++j) {
    const auto codes = static_cast<std::int32_t>(code_count(setup.bins.features[j]));
    if (!can_split(setup.bins.features[j]) || (codes > 256 ? 2 : 1) != code_bytes) continue;
    add_column(layout, setup.bins, j);
    // Each column then starts a sector of device memory.
    layout.entries = round_up(layout.entries, 2);
    panel.codes = std::max(panel.codes, codes);
    ++panel.columns;
  }
  const int most_columns = std::min(
      device.local_bytes / (panel.codes * cell_words(setup.counts_rows) * 4), device.lanes);
  while (panel.tile_columns() > most_columns && most_columns * code_bytes >= narrowest_tile)
    panel.tile_bytes /= 2;
  Panel rest = panel;
  rest.columns = panel.columns % panel.tile_columns();
  if (2 * rest.columns > panel.tile_columns()) rest.columns = 0;
  panel.columns -= rest.columns;
  rest.first_column += panel.columns;
  add_panel(layout, panel, rows);
  add_panel(layout, rest, rows);
}

template <class Key>
struct Coder {
  const FeatureBins* features;
  const Key* cuts;  ///< The least key that goes right of each, or a category's own.

  /// The host's search, step for step, since a threshold of NaN leaves the keys out of order.
  HASTEN_DEVICE int operator()(Index number, Key key) const {
    const FeatureBins feature = features[number];
    const Key* own = cuts + feature.first_cut;
    const Key* searched = feature.categorical ? own : own - 1;
    int found = 0;
    for (int length = feature.count; length > 1; length -= length / 2)
      found += key >= searched[found + length / 2] ? length / 2 : 0;
    const bool absent =
        key == missing_key<Key> || feature.count == 0 || (feature.categorical && own[found] != key);
    return absent ? feature.count : found;
  }
};

template <class Key>
void encode_dense(Queue& queue, const Coder<Key> coder, const DeviceRows X, const Panel panel,
                  const Column* columns, std::uint8_t* codes, Index all_rows,
                  std::int64_t* has_missing) {
  const int words = panel.tile_bytes / 8;
  const int per_word = 8 / panel.code_bytes;
  // A subgroup stays with one column's cuts, and the next ones write the rest of its rows' tile.
  constexpr int run = 32;
  const Index per_tile = round_up(X.count, run) * words;
  for_each(queue, per_tile * panel.tiles(), [=] HASTEN_KERNEL(Index i) {
    const Index tile = i / per_tile;
    const Index runs = (i - tile * per_tile) / run;
    const Index row = runs / words * run + i % run;
    const auto word = static_cast<int>(runs % words);
    if (row >= X.count) return;
    const int first = (static_cast<int>(tile) * words + word) * per_word;
    std::uint64_t packed = 0;
    for (int j = 0; j < per_word && first + j < panel.columns; ++j) {
      const Column column = columns[panel.first_column + first + j];
      const int code = coder(column.feature, X.dense_key<Key>(row, column.feature));
      if (code == column.bins && has_missing[column.feature] == 0) has_missing[column.feature] = 1;
      packed |= static_cast<std::uint64_t>(code) << (8 * panel.code_bytes * j);
    }
    reinterpret_cast<std::uint64_t*>(codes)[(tile * all_rows + row) * words + word] = packed;
  });
}

template <class Key>
void encode_sparse(Queue& queue, const Coder<Key> coder, const DeviceRows X,
                   const FeatureCodes* features, Index first_item, Index* offsets,
                   std::uint32_t* items) {
  for_each(queue, std::max(X.stored, X.count), [=] HASTEN_KERNEL(Index e) {
    if (e < X.count) offsets[e + 1] = first_item + X.offsets[e + 1];
    if (e >= X.stored) return;
    const FeatureCodes feature = features[X.indices[e]];
    const int code = coder(X.indices[e], X.key_at<Key>(e));
    items[first_item + e] = 2 * feature.address.first + (code < feature.bins ? 2 * code + 1 : 0);
  });
}

template <class Key>
std::vector<Key> cut_keys(const Bins& bins, Rules rules) {
  std::vector<Key> keys;
  for (Index j = 0; j < std::ssize(bins.features); ++j) {
    for (const double cut : bins.cuts_of(j))
      // The least key that goes right under XGBoost's rules is the value's own.
      keys.push_back(
          least_right_key<Key>(bins.features[j].categorical ? Rules::xgboost : rules, cut));
  }
  return keys;
}

}  // namespace

Layout::Layout(Queue& queue, LabelledBlocks blocks, const TrainingSetup& setup)
    : sparse(blocks[0].X.is_sparse()), features(setup.bins.features.size()) {
  if (!sparse) {
    for (const int code_bytes : {1, 2})
      add_dense_columns(*this, setup, code_bytes, local_rows(blocks),
                        queue.stream().capabilities());
    return;
  }
  for (Index j = 0; j < std::ssize(features); ++j) {
    features[j].address.first = entries;
    if (can_split(setup.bins.features[j])) add_column(*this, setup.bins, j);
  }
  for (const LabelledRows& block : blocks) stored += block.values().sparse().stored();
  bytes = 4 * stored + 8 * local_rows(blocks);
}

BinnedMatrix::BinnedMatrix(Queue& queue, LabelledBlocks blocks, const TrainingSetup& setup,
                           Layout layout, std::vector<std::int64_t>& has_missing)
    : layout_(std::move(layout)),
      columns_(queue, layout_.columns),
      features_(queue, layout_.features),
      codes_(queue, layout_.sparse ? 0 : layout_.bytes),
      offsets_(queue, layout_.sparse ? local_rows(blocks) + 1 : 0),
      items_(queue, layout_.stored) {
  const Rules rules = setup.parameters.rules;
  const Array<FeatureBins> features(queue, setup.bins.features);
  const Array<std::int64_t> marks(queue, features.size());
  marks.fill_bytes(0);
  offsets_.fill_bytes(0);
  with_type(score_type(rules), [&]<class T>(T) {
    const Array<KeyOf<T>> cuts(queue, cut_keys<KeyOf<T>>(setup.bins, rules));
    const Coder<KeyOf<T>> coder{features.data(), cuts.data()};
    Index items = 0;
    for_each_piece(queue, blocks, rules, [&](const Piece& piece) {
      for (const Panel& panel : layout_.panels)
        encode_dense(queue, coder, piece.rows, panel, columns(),
                     codes_.data() + panel.first_byte + piece.first_row * panel.tile_bytes,
                     local_rows(blocks), marks.data());
      if (!layout_.sparse) return;
      encode_sparse(queue, coder, piece.rows, features_.data(), items,
                    offsets_.data() + piece.first_row, items_.data());
      items += piece.rows.stored;
    });
  });
  has_missing = marks.read();
}

}  // namespace hasten::gpu
