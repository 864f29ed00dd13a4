// Sums of integers come out the same however the work is cut, so here it is cut to fit the threads.
#include "backends/cpu/boosting/histograms.hpp"

namespace hasten::cpu {
namespace {

// Costs are in histogram updates.
constexpr Index cost_per_row = 4;
constexpr Index cost_per_searched_entry = 4;
constexpr Index least_task_cost = 12000;

}  // namespace

Histograms::Histograms(const Machine& machine, const BinnedMatrix& matrix, const RowLists& rows,
                       FeatureMasks& masks, bool counts_rows)
    : machine_(machine),
      matrix_(matrix),
      rows_(rows),
      masks_(masks),
      counts_rows_(counts_rows),
      words_each_(std::max<Index>(matrix.layout().entries, 1) * entry_words(counts_rows)),
      scratch_(machine.context) {}

std::int64_t* Histograms::part_histogram(const Step& step, const Piece& piece, Index part) const {
  const Range entries = matrix_.layout().panels[piece.panel].entries;
  const Index words = entry_words(counts_rows_);
  if (part == 0) return slot(step, step.builds[piece.build].node) + entries.first * words;
  return spare_.data() + piece.first_spare_word + (part - 1) * round_up(entries.count * words, 8);
}

void Histograms::prepare_nodes(const Step& step) {
  std::vector<std::int32_t> searched;
  for (const Build& build : step.builds) {
    for (const std::int32_t node : {build.node, build.sibling}) {
      if (node == none) continue;
      const std::size_t number = step.nodes[node].slot;
      slots_.resize(std::max(slots_.size(), number + 1));
      slots_[number].reserve(words_each_);
      if (step.nodes[node].searched && masks_.restricts()) searched.push_back(node);
    }
  }
  allowed_.resize(slots_.size());
  std::ranges::sort(searched);
  for (const std::int32_t node : searched)
    masks_.prepare(step.nodes, node, allowed_[step.nodes[node].slot]);
  const Chunks chunks =
      chunks_by_cost(std::ssize(searched), 64 * std::ssize(matrix_.layout().columns));
  parallel_for(machine_.context, chunks, [&](Range range, int) {
    for (const std::int32_t node : std::span(searched).subspan(range.first, range.count))
      masks_.fill(step.nodes, node, allowed_[step.nodes[node].slot]);
  });
}

void Histograms::plan(const Step& step) {
  const std::vector<Panel>& panels = matrix_.layout().panels;
  const Index threads = thread_count(machine_.context);
  const auto row_cost = [](const Panel& panel, Index rows) {
    return rows * (cost_per_row + panel.codes_per_row);
  };
  const auto search_cost = [](const Panel& panel) {
    return 2 * cost_per_searched_entry * panel.entries.count;
  };
  std::vector<Index> counts;
  Index total = 0;
  for (const Build& build : step.builds) {
    counts.push_back(rows_.count(build.node));
    for (const Panel& panel : panels) total += row_cost(panel, counts.back()) + search_cost(panel);
  }
  const Index grain = threads == 1 ? total + 1 : std::max(total / (2 * threads), least_task_cost);

  pieces_.clear();
  tasks_.clear();
  searches_.clear();
  Index spare_words = 0;
  std::vector<Index> sizes(rows_.shards());
  for (Index b = 0; b < std::ssize(step.builds); ++b) {
    for (Index p = 0; p < std::ssize(panels); ++p) {
      const Panel& panel = panels[p];
      const Index cost = row_cost(panel, counts[b]);
      // A part has to clear a histogram, and later be added.
      const Index parts = std::min((cost + grain / 2) / grain, cost / (4 * panel.entries.count));
      std::vector<Range> shares{{0, rows_.shards()}};
      if (parts > 1) {
        for (Index s = 0; s < rows_.shards(); ++s)
          sizes[s] = std::ssize(rows_.rows(s, step.builds[b].node));
        shares = even_ranges(sizes, parts);
      }
      const bool at_once = shares.size() == 1 && search_cost(panel) <= grain &&
                           machine_.context.communicator->size() == 1;
      const Index number = std::ssize(pieces_);
      const Piece& piece = pieces_.emplace_back(
          Piece{b, p, std::ssize(shares), spare_words, std::ssize(searches_), at_once});
      spare_words +=
          (piece.parts - 1) * round_up(panel.entries.count * entry_words(counts_rows_), 8);
      for (Index part = 0; part < piece.parts; ++part)
        tasks_.push_back(
            {number, part, shares[part], cost / piece.parts + (at_once ? search_cost(panel) : 0)});
      const Index bands = std::ssize(panel.bands);
      const Chunks groups{bands, at_once ? bands : ceil_div(bands, 2 * threads)};
      for (Index g = 0; g < groups.count(); ++g)
        searches_.push_back(
            {number, std::span(panel.bands).subspan(groups[g].first, groups[g].count)});
    }
  }
  spare_.reserve(spare_words);
  std::ranges::stable_sort(tasks_, std::greater(), &Task::cost);
}

void Histograms::add_rows(const Step& step, const Task& task, Range window,
                          Scratch& scratch) const {
  const Piece& piece = pieces_[task.piece];
  std::int64_t* histogram = part_histogram(step, piece, task.part);
  if (window.first == 0)
    std::fill_n(histogram,
                matrix_.layout().panels[piece.panel].entries.count * entry_words(counts_rows_), 0);
  Range shards = task.shards;
  if (window.count < rows_.shards()) {
    shards.first = window.first + window.count * task.part / piece.parts;
    shards.count = window.first + window.count * (task.part + 1) / piece.parts - shards.first;
  }
  RowLists::Stream stream(rows_, step.builds[piece.build].node, shards);
  Index* rows = scratch.rows.reserve(2 * batch_rows);
  Index* next_rows = rows + batch_rows;
  Index count = stream.fill({rows, batch_rows});
  for (Index batches = 1; count > 0; ++batches) {
    const Index next_count = stream.fill({next_rows, batch_rows});
    matrix_.add_rows(piece.panel,
                     {rows, count, next_rows, next_count, step.gradients, step.tree.scale,
                      counts_rows_, histogram},
                     *scratch.staging.reserve(1));
    std::swap(rows, next_rows);
    count = next_count;
    if (batches % 256 == 0) checkpoint(machine_.context);
  }
  if (window.end() == rows_.shards()) matrix_.finish(piece.panel, histogram);
}

void Histograms::add_parts(const Step& step, const Piece& piece, Range entries) const {
  const Index words = entry_words(counts_rows_);
  const Index offset = (entries.first - matrix_.layout().panels[piece.panel].entries.first) * words;
  for (Index part = 1; part < piece.parts; ++part) {
    machine_.routines.histograms.add(part_histogram(step, piece, 0) + offset,
                                     part_histogram(step, piece, part) + offset,
                                     entries.count * words);
  }
}

void Histograms::search(const Step& step, Search& search, Searcher& searcher) const {
  const HistogramRoutines& routines = machine_.routines.histograms;
  const Piece& piece = pieces_[search.piece];
  const Build& build = step.builds[piece.build];
  const Index words = entry_words(counts_rows_);
  const bool subtracts = build.sibling != none && step.nodes[build.sibling].searched;
  for (const ColumnRun& band : search.bands) {
    add_parts(step, piece, band.entries);
    const Index first = band.entries.first * words;
    if (subtracts)
      routines.subtract(slot(step, build.sibling) + first, slot(step, build.node) + first,
                        band.entries.count * words);
    for (int side = 0; side < (subtracts ? 2 : 1); ++side) {
      const std::int32_t number = side == 0 ? build.node : build.sibling;
      const GrowingNode& node = step.nodes[number];
      if (!node.searched) continue;
      const SplitRules& rules = step.tree.rules;
      const Parent parent{node.sums, node.range, node_score(rules, node.sums, node.value)};
      searcher.search(
          routines,
          {rules, parent, node.rows, slot(step, number), counts_rows_, allowed_[node.slot]},
          matrix_.layout(), band, search.found[side]);
    }
  }
}

void Histograms::build(const Step& step) {
  prepare_nodes(step);
  plan(step);
  matrix_.in_windows(rows_.shards(), [&](Range window) {
    parallel_for(machine_.context, std::ssize(tasks_), [&](Index number, int worker) {
      add_rows(step, tasks_[number], window, scratch_[worker]);
      const Piece& piece = pieces_[tasks_[number].piece];
      if (piece.searched_at_once && window.end() == rows_.shards())
        search(step, searches_[piece.first_search], scratch_[worker].searcher);
    });
  });
}

void Histograms::merge(const Step& step, const Merge& merge) {
  parallel_for(machine_.context, std::ssize(pieces_), [&](Index number, int) {
    Piece& piece = pieces_[number];
    add_parts(step, piece, matrix_.layout().panels[piece.panel].entries);
    piece.parts = 1;
  });
  // One message for the whole step.
  const Index words = matrix_.layout().entries * entry_words(counts_rows_);
  const Index builds = std::ssize(step.builds);
  std::int64_t* joined = spare_.reserve(builds * words);
  for (Index b = 0; b < builds; ++b)
    std::copy_n(slot(step, step.builds[b].node), words, joined + b * words);
  merge({joined, static_cast<std::size_t>(builds * words)});
  for (Index b = 0; b < builds; ++b)
    std::copy_n(joined + b * words, words, slot(step, step.builds[b].node));
}

void Histograms::evaluate(const Step& step,
                          const std::function<void(std::int32_t, FoundSplit&)>& take) {
  std::vector<Search*> due;
  for (Search& search : searches_) {
    if (!pieces_[search.piece].searched_at_once) due.push_back(&search);
  }
  parallel_for(machine_.context, std::ssize(due), [&](Index number, int worker) {
    search(step, *due[number], scratch_[worker].searcher);
  });
  for (Search& search : searches_) {
    const Build& build = step.builds[pieces_[search.piece].build];
    if (search.found[0].split.exists()) take(build.node, search.found[0]);
    if (search.found[1].split.exists()) take(build.sibling, search.found[1]);
  }
}

}  // namespace hasten::cpu
