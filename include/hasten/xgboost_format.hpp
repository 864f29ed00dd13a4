// XGBoost's model files, in JSON and in UBJSON.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hasten/trees.hpp"

namespace hasten {

/// What a feature's category numbers stand for: texts or integers, or neither if it is not known.
struct CategoryLabels {
  std::vector<std::string> texts{};
  std::vector<std::int64_t> integers{};
  /// XGBoost predicts only for a frame whose integers are of this type.
  int integer_bytes = 8;
  bool is_signed = true;
};

/// A model under XGBoost's rules, and all else that its file says.
class XgboostModel {
 public:
  /// One base score per output, as a prediction: a probability for "binary:logistic". Throws
  /// `InvalidInput` if XGBoost has no objective of that name.
  XgboostModel(std::string objective, Index features, std::vector<float> base_scores);

  [[nodiscard]] const std::string& objective() const { return objective_; }
  [[nodiscard]] const std::vector<float>& base_scores() const { return base_scores_; }
  [[nodiscard]] Link link() const;

  Ensemble trees;
  Index parallel_trees = 1;  ///< For each output in a round.
  bool is_dart = false;      ///< Its file is one of dart even if every tree's weight is 1.
  std::map<std::string, std::string> objective_parameters{};
  std::map<std::string, std::string> attributes{};
  /// Each is empty, or has an item for every feature.
  std::vector<std::string> feature_names{};
  std::vector<std::string> feature_types{};
  std::vector<CategoryLabels> categories{};

 private:
  std::string objective_;
  std::vector<float> base_scores_;
};

enum class Encoding : std::uint8_t { json, ubjson };

/// Takes either encoding. Throws `InvalidInput` for a damaged file, for one nested more than 32
/// deep, and for linear models and vector leaves.
XgboostModel read_xgboost(std::string_view bytes);
std::string write_xgboost(const XgboostModel& model, Encoding encoding);

}  // namespace hasten
