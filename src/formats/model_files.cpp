#include "formats/readers.hpp"

namespace hasten {

ModelFile read_model(std::string_view bytes) {
  if (std::ssize(bytes) > most_file_bytes)
    throw InvalidInput("the model file is larger than 4 GiB");
  const std::string_view text =
      bytes.substr(std::min(bytes.find_first_not_of(formats::leading_bytes), bytes.size()));
  if (text.starts_with("tree")) return formats::read_lightgbm_file(text);
  if (!text.starts_with('{'))
    throw InvalidInput(
        "the model file is not XGBoost's JSON or UBJSON, LightGBM's text or CatBoost's JSON, in "
        "UTF-8. Pickles and XGBoost's old binary form must be saved again by their library");
  const formats::Document document = formats::parse_document(bytes, 256);
  const formats::Field file(*document, "the file");
  return file.has("features_info") ? formats::read_catboost_file(file)
                                   : formats::read_xgboost_file(file);
}

}  // namespace hasten
