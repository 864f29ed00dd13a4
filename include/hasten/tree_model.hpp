// A trained model of any library, with all that it takes to score rows as that library does.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hasten/trees.hpp"

namespace hasten {

/// What turns a row's raw scores x into its predictions.
enum class Response : std::uint8_t {
  identity,
  sigmoid,        ///< 1 / (1 + exp(-slope x))
  exponential,    ///< exp(slope x)
  softmax,        ///< Within each group of outputs.
  step,           ///< 1 if x > 0, else 0.
  softplus,       ///< log(1 + exp(x))
  signed_square,  ///< x |x|
  sorted,         ///< The scores in rising order.
  expectiles,     ///< The first score, and from it a running sum of 1e-6 + softplus(x).
  mean_variance,  ///< The first score, and exp(2 x) of the second.
  class_number,   ///< A single column: the place of the first highest score.
};

constexpr Response response_of(Link link) {
  return link == Link::sigmoid       ? Response::sigmoid
         : link == Link::exponential ? Response::exponential
         : link == Link::softmax     ? Response::softmax
         : link == Link::step        ? Response::step
                                     : Response::identity;
}

/// Whether each output's sum is divided by the number of trees in it.
enum class Averaging : std::uint8_t { none, always, unless_raw };

/// A raw score is `scale` times the ensemble's sum or mean, plus an offset.
struct OutputRules {
  Response response = Response::identity;
  double slope = 1;
  Index group = 0;  ///< The outputs in a group; zero means all.
  Averaging averaging = Averaging::none;
  double scale = 1;
  std::vector<double> offsets{};  ///< One per output, or none.
  /// Finite offsets count only for a range of rounds that begins with the first.
  bool offsets_in_first_round = false;
};

class CategoryEncoder;  // Internal: only `read_model` and `unpack_model` make one.

/// Immutable, and so safe to share between threads.
class TreeModel {
 public:
  struct Parts {
    Ensemble trees;
    OutputRules output{};
    /// The first tree of each round, and then the number of trees.
    std::vector<Index> round_starts{};
    std::string shap_refusal{};  ///< Why there are no SHAP values, if there are none.
    /// CatBoost's: derives the columns that the trees read from those of X.
    std::shared_ptr<const CategoryEncoder> encoder{};
  };

  /// Throws `InvalidInput` if the parts do not fit each other.
  explicit TreeModel(Parts parts);

  [[nodiscard]] const Parts& parts() const { return parts_; }
  [[nodiscard]] Index features() const;
  [[nodiscard]] Index outputs() const { return parts_.trees.outputs(); }
  /// Of what `predict` writes.
  [[nodiscard]] Index columns(bool raw) const;
  [[nodiscard]] Index rounds() const { return std::ssize(parts_.round_starts) - 1; }

 private:
  Parts parts_;
};

/// `round_starts` for rounds of equal size. Throws `InvalidInput` if the trees do not fill them.
std::vector<Index> even_rounds(Index trees, Index trees_per_round);

struct Rounds {
  Index first = 0;
  Index end = -1;  ///< Negative means all that follow.
};

/// The number of trees in those rounds. Throws `InvalidInput` if the model lacks them.
Index count_trees(const TreeModel& model, Rounds rounds);

/// As the functions of the same names for an `Ensemble`. Where the model has categorical features
/// from CatBoost, X holds their `category_hash`, as float64, in host memory.
void predict(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
             bool raw, const MutableDenseView& out);
void predict_leaves(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
                    const LabelsView& out);
void shap_values(const Context& context, const TreeModel& model, const Table& X, Rounds rounds,
                 bool interactions, const MutableDenseView& out);

/// CatBoost's number for a label, which is text in UTF-8.
std::int32_t category_hash(std::string_view label);

}  // namespace hasten
