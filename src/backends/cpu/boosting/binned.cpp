#include "backends/cpu/boosting/binned.hpp"

namespace hasten::cpu {

void Layout::reserve(Index entry_count) {
  constexpr Index band_entries = 384;
  Panel& panel = panels.back();
  const ColumnRun fresh{{std::ssize(columns), 0}, {entries, 0}};
  if (panel.bands.empty()) static_cast<ColumnRun&>(panel) = fresh;
  if (panel.bands.empty() || panel.bands.back().entries.count >= band_entries)
    panel.bands.push_back(fresh);
  panel.entries.count += entry_count;
  panel.bands.back().entries.count += entry_count;
  entries += entry_count;
}

void Layout::add(const Bins& bins, Index feature, Index entry_count) {
  const FeatureBins& source = bins.features[feature];
  reserve(entry_count);
  ++panels.back().columns.count;
  ++panels.back().bands.back().columns.count;
  columns.push_back({entries - entry_count, static_cast<std::int32_t>(feature), source.count,
                     source.monotone, source.categorical});
}

}  // namespace hasten::cpu
