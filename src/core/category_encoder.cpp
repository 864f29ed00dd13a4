#include "core/category_encoder.hpp"

#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <unordered_map>

#include "core/dense.hpp"
#include "core/parallel.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

using Kind = DerivedColumn::Kind;

bool is_statistic(const DerivedColumn& column) { return column.kind >= Kind::share_of_counts; }

/// A file chooses the keys, and must not be able to make them collide.
struct Scrambler {
  std::uint64_t factor = secret();
  int shift;

  explicit Scrambler(std::size_t size) : shift(64 - std::countr_zero(size)) {}

  [[nodiscard]] std::size_t first_probe(std::uint64_t key) const {
    key *= factor;
    return ((key ^ key >> 32) * factor) >> shift;
  }
  static std::uint64_t secret() {
    static const std::uint64_t drawn = std::mt19937_64(std::random_device()())() | 1;
    return drawn;
  }
};

std::int32_t hash_at(const DenseView& X, Index row, Index column) {
  const double value = value_at(X, row, column);
  if (X.dtype != DType::float64 || !(value >= -0x1p31 && value < 0x1p31) ||
      value != static_cast<std::int32_t>(value))
    throw InvalidInput("column " + std::to_string(column) +
                       " of X must hold the hashes of categories, as float64");
  return static_cast<std::int32_t>(value);
}

/// Some rows' columns in the forms that keys are made of, each read when it is first needed.
class KeyColumns {
 public:
  explicit KeyColumns(const DenseView& X) : X_(X) {}

  const std::vector<std::int32_t>& hashes(Index column) {
    std::vector<std::int32_t>& found = hashes_[column];
    for (Index i = std::ssize(found); i < X_.rows; ++i) found.push_back(hash_at(X_, i, column));
    return found;
  }

  const std::vector<float>& numbers(Index column) {
    const auto [found, is_new] = numbers_.try_emplace(column, X_.rows);
    if (is_new)
      copy_on_host(X_.slice_columns(column, 1), column_major(found->second.data(), X_.rows, 1));
    return found->second;
  }

  /// Mixes a part into each row's key.
  void add(const KeyPart& part, std::span<std::uint64_t> keys) {
    const auto mix = [&](const auto& part_of) {
      constexpr std::uint64_t factor = 0x4906ba494954cb65;
      for (Index i = 0; i < std::ssize(keys); ++i)
        keys[i] = factor * (keys[i] + factor * static_cast<std::uint64_t>(part_of(i)));
    };
    const double operand = part.operand;
    if (part.kind == KeyPart::Kind::category || part.kind == KeyPart::Kind::equals) {
      const std::int32_t* own = hashes(part.feature).data();
      return part.kind == KeyPart::Kind::category
                 ? mix([own](Index i) { return std::int64_t{own[i]}; })
                 : mix([=](Index i) { return own[i] == operand; });
    }
    const bool takes_nan = part.kind == KeyPart::Kind::above_or_nan;
    const float* own = numbers(part.feature).data();
    takes_nan ? mix([=](Index i) { return !(own[i] <= operand); })
              : mix([=](Index i) { return own[i] > operand; });
  }

 private:
  DenseView X_;
  std::unordered_map<Index, std::vector<std::int32_t>> hashes_;
  std::unordered_map<Index, std::vector<float>> numbers_;
};

/// In float32, like CatBoost.
float statistic(const DerivedColumn& column, const CountTable& table, Index place) {
  double part = 0;
  double total = 0;
  if (place >= 0) {
    const float* counts = &table.counts[place * table.width];
    part = std::accumulate(counts + column.first_count, counts + column.end_count, 0.0);
    total = column.kind == Kind::share_of_counts
                ? std::accumulate(counts, counts + table.width, 0.0)
                : counts[table.width - 1];
  }
  if (column.kind == Kind::share_of_fixed) total = column.fixed_total;
  return ((static_cast<float>(part) + column.prior_part) /
              (static_cast<float>(total) + column.prior_total) +
          column.shift) *
         column.scale;
}

}  // namespace

CategoryEncoder::CategoryEncoder(Index features, std::vector<CountTable> tables,
                                 std::vector<DerivedColumn> columns)
    : features_(features), tables_(std::move(tables)), columns_(std::move(columns)) {
  const auto require = [](bool condition) {
    if (!condition) throw InvalidInput("the model's statistics of categories do not fit together");
  };
  require(features > 0);
  for (const CountTable& table : tables_) {
    require(table.width > 0 && std::ssize(table.counts) == std::ssize(table.keys) * table.width &&
            std::in_range<std::int32_t>(table.keys.size()) &&
            std::ranges::count(table.parts, KeyPart::Kind::category, &KeyPart::kind) > 0);
    for (const KeyPart& part : table.parts)
      require(part.kind <= KeyPart::Kind::equals && part.feature >= 0 && part.feature < features);
    auto& lookup = lookups_.emplace_back(std::bit_ceil(8 * table.keys.size() + 2), -1);
    for (std::int32_t place = 0; const std::uint64_t key : table.keys) {
      std::size_t probe = Scrambler(lookup.size()).first_probe(key);
      for (; lookup[probe] >= 0; probe = (probe + 1) & (lookup.size() - 1))
        require(table.keys[lookup[probe]] != key);
      lookup[probe] = place++;
    }
  }
  for (const DerivedColumn& column : columns_) {
    require(column.kind <= Kind::mean && column.source >= 0 &&
            column.source < (is_statistic(column) ? std::ssize(tables_) : features) &&
            std::ranges::is_sorted(column.hashes));
    require(!is_statistic(column) ||
            (column.first_count >= 0 && column.first_count <= column.end_count &&
             column.end_count <= tables_[column.source].width));
  }
  // A file could name one large table in very many columns.
  Index room = 0;
  for (const CountTable& table : tables_) room += 16 * std::ssize(table.counts);
  for (const DerivedColumn& column : columns_) {
    std::vector<float>& values = statistics_.emplace_back();
    if (!is_statistic(column)) continue;
    const CountTable& table = tables_[column.source];
    room -= std::ssize(table.counts);
    for (Index place = -1; room >= 0 && place < std::ssize(table.keys); ++place)
      values.push_back(statistic(column, table, place));
  }
  by_source_.resize(columns_.size());
  std::iota(by_source_.begin(), by_source_.end(), 0);
  std::ranges::sort(by_source_, {}, [&](Index j) { return columns_[j].source; });
}

std::vector<std::int32_t> CategoryEncoder::features_of(const DerivedColumn& column) const {
  if (!is_statistic(column)) return {column.source};
  std::vector<std::int32_t> features;
  for (const KeyPart& part : tables_[column.source].parts) {
    if (part.kind == KeyPart::Kind::category) features.push_back(part.feature);
  }
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

void CategoryEncoder::find_keys(Index table, std::span<const std::uint64_t> keys,
                                std::span<std::int32_t> places) const {
  const std::vector<std::int32_t>& lookup = lookups_[table];
  const std::vector<std::uint64_t>& known = tables_[table].keys;
  const Scrambler scrambler(lookup.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::size_t probe = scrambler.first_probe(keys[i]);
    while (lookup[probe] >= 0 && known[lookup[probe]] != keys[i])
      probe = (probe + 1) & (lookup.size() - 1);
    places[i] = lookup[probe];
  }
}

void CategoryEncoder::encode(const Context& context, const DenseView& X, float* out) const {
  parallel_for(context, Chunks{X.rows, 1024}, [&](Range range, int) {
    const DenseView rows = X.slice_rows(range.first, range.count);
    KeyColumns source(rows);
    std::vector<std::uint64_t> keys;
    std::vector<std::int32_t> places(range.count);
    Index found_table = -1;
    for (const Index j : by_source_) {
      const DerivedColumn& column = columns_[j];
      float* values = out + j * X.rows + range.first;
      if (column.kind == Kind::number) {
        copy_on_host(rows.slice_columns(column.source, 1), column_major(values, range.count, 1));
      } else if (column.kind == Kind::one_hot) {
        for (const std::int32_t hash : source.hashes(column.source)) {
          const auto found = std::ranges::equal_range(column.hashes, hash);
          *values++ =
              found.empty() ? -1 : static_cast<float>(found.begin() - column.hashes.begin());
        }
      } else {
        if (std::exchange(found_table, column.source) != column.source) {
          keys.assign(range.count, 0);
          for (const KeyPart& part : tables_[column.source].parts) source.add(part, keys);
          find_keys(column.source, keys, places);
        }
        const std::span<const float> known = statistics_[j];
        const CountTable& table = tables_[column.source];
        if (known.empty())
          std::ranges::transform(places, values,
                                 [&](Index at) { return statistic(column, table, at); });
        else
          std::ranges::transform(places, values, [known](Index at) { return known[at + 1]; });
      }
    }
  });
}

}  // namespace hasten
