#include "backends/cpu/boosting/binned.hpp"

namespace hasten::cpu {

void Layout::add(const Bins& bins, Index feature, Index entry_count) {
  constexpr Index band_entries = 1536;
  const FeatureBins& source = bins.features[feature];
  Panel& panel = panels.back();
  const ColumnRun fresh{{std::ssize(columns), 0}, {entries, 0}};
  if (panel.bands.empty()) static_cast<ColumnRun&>(panel) = fresh;
  if (panel.bands.empty() || panel.bands.back().entries.count >= band_entries)
    panel.bands.push_back(fresh);
  for (ColumnRun* run : {static_cast<ColumnRun*>(&panel), &panel.bands.back()}) {
    ++run->columns.count;
    run->entries.count += entry_count;
  }
  columns.push_back({entries, static_cast<std::int32_t>(feature), source.count, source.monotone,
                     source.categorical});
  entries += entry_count;
}

}  // namespace hasten::cpu
