// A word for the version, and then each field in the order of `fields` below: numbers little-endian
// in their own size, and a list after its length. A change here needs a new version.
#include <bit>
#include <utility>

#include "core/category_encoder.hpp"
#include "hasten/errors.hpp"
#include "hasten/model_files.hpp"

namespace hasten {
namespace {

constexpr std::uint32_t version = 1;

/// What makes an `Ensemble` but for its trees, and what makes a `CategoryEncoder`.
struct Head {
  Rules rules = Rules::xgboost;
  Index features = 0;
  std::vector<double> intercepts;
  InputRules input;
};
struct Encoder {
  Index features = 0;
  std::vector<CountTable> tables;
  std::vector<DerivedColumn> columns;
};

template <class Archive, class Value>
void fields(Archive& io, Value& v) {
  using T = std::remove_const_t<Value>;
  if constexpr (std::is_same_v<T, Head>) {
    io(v.rules, v.features, v.intercepts, v.input.rounds_to_float32, v.input.absent_is_zero,
       v.input.refuses_infinity, v.input.refuses_nan, v.input.flushes_tiny,
       v.input.truncates_categories);
  } else if constexpr (std::is_same_v<T, TreeNode>) {
    io(v.value, v.children[0]);
    if (v.is_leaf())
      io(v.leaf_number);
    else
      io(v.children[1], v.feature, v.category_set, v.missing_left, v.zero_missing);
  } else if constexpr (std::is_same_v<T, NodeRecord>) {
    io(v.cover);
  } else if constexpr (std::is_same_v<T, LinearTerm>) {
    io(v.feature, v.coefficient);
  } else if constexpr (std::is_same_v<T, LinearLeaf>) {
    io(v.constant, v.terms);
  } else if constexpr (std::is_same_v<T, Tree>) {
    io(v.nodes, v.records, v.category_sets, v.output, v.width, v.leaf_vectors, v.linear_leaves);
  } else if constexpr (std::is_same_v<T, OutputRules>) {
    io(v.response, v.slope, v.group, v.averaging, v.scale, v.offsets, v.offsets_in_first_round);
  } else if constexpr (std::is_same_v<T, TreeModel::Parts>) {
    io(v.output, v.round_starts, v.shap_refusal);
  } else if constexpr (std::is_same_v<T, KeyPart>) {
    io(v.kind, v.feature, v.operand);
  } else if constexpr (std::is_same_v<T, CountTable>) {
    io(v.parts, v.keys, v.width, v.counts);
  } else if constexpr (std::is_same_v<T, DerivedColumn>) {
    io(v.kind, v.source, v.hashes, v.first_count, v.end_count, v.fixed_total, v.prior_part,
       v.prior_total, v.shift, v.scale);
  } else {
    io(v.features, v.tables, v.columns);
  }
}

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 1, std::uint8_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

class Packer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }

  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Scalar<T>) {
      for (std::size_t i = 0; i < sizeof(T); ++i)
        bytes.push_back(static_cast<char>(std::bit_cast<BitsOf<T>>(value) >> (8 * i)));
    } else if constexpr (std::is_same_v<T, CategorySet>) {
      put(value.members());
    } else if constexpr (std::ranges::range<T>) {
      put(static_cast<Index>(value.size()));
      for (const auto& item : value) put(item);
    } else {
      fields(*this, value);
    }
  }
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (fill(values), ...); }

  template <class T>
  T next() {
    if constexpr (std::is_same_v<T, CategorySet>) {
      return CategorySet(next<std::vector<std::int32_t>>());
    } else {
      T value{};
      fill(value);
      return value;
    }
  }

  /// Each item takes a byte at least.
  Index length() {
    const auto count = next<Index>();
    require(count >= 0 && count <= std::ssize(rest_));
    return count;
  }
  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  static void require(bool condition) {
    if (!condition) throw InvalidInput("the packed model is cut short or damaged");
  }

 private:
  template <class T>
  void fill(T& value) {
    if constexpr (Scalar<T>) {
      require(rest_.size() >= sizeof(T));
      BitsOf<T> bits = 0;
      for (std::size_t i = 0; i < sizeof(T); ++i)
        bits |= BitsOf<T>{static_cast<unsigned char>(rest_[i])} << (8 * i);
      require(!std::is_same_v<T, bool> || bits < 2);
      value = std::bit_cast<T>(bits);
      rest_.remove_prefix(sizeof(T));
    } else if constexpr (std::ranges::range<T>) {
      for (Index left = length(); left > 0; --left) value.push_back(next<typename T::value_type>());
    } else {
      fields(*this, value);
    }
  }

  std::string_view rest_;
};

}  // namespace

std::string pack_model(const TreeModel& model) {
  const TreeModel::Parts& parts = model.parts();
  const Ensemble& trees = parts.trees;
  if (std::ranges::any_of(trees.trees(), [](const Tree& tree) { return tree.weight != 1; }))
    throw InvalidInput(
        "a packed model has no weights for its trees: multiply them into the leaves");
  Packer io;
  io(version,
     Head{trees.rules(),
          trees.features(),
          {trees.intercepts().begin(), trees.intercepts().end()},
          trees.input()},
     trees.trees(), parts, parts.encoder != nullptr);
  if (parts.encoder)
    io(parts.encoder->features(), parts.encoder->tables(), parts.encoder->columns());
  return std::move(io.bytes);
}

TreeModel unpack_model(std::string_view bytes) {
  Unpacker io(bytes);
  if (io.next<std::uint32_t>() != version)
    throw InvalidInput("the packed model is damaged, or from a later Hasten");
  auto head = io.next<Head>();
  Unpacker::require(head.rules <= Rules::scikit_learn &&
                    std::in_range<std::int32_t>(head.features));
  TreeModel::Parts parts{{head.rules, head.features, std::move(head.intercepts), head.input}};
  for (Index left = io.length(); left > 0; --left) parts.trees.add(io.next<Tree>());
  io(parts);
  if (io.next<bool>()) {
    auto [features, tables, columns] = io.next<Encoder>();
    parts.encoder =
        std::make_shared<CategoryEncoder>(features, std::move(tables), std::move(columns));
  }
  Unpacker::require(io.is_done());
  return TreeModel(std::move(parts));
}

}  // namespace hasten
