#include "formats/json_reader.hpp"

#include <bit>
#include <cmath>
#include <ranges>

namespace hasten::formats {
namespace {

/// A decimal that lies just off the middle between two float32 numbers must not round twice.
double safe_to_narrow(double value, const std::string& text) {
  float direct = 0;
  if (std::countr_zero(std::bit_cast<std::uint64_t>(value)) < 28 || !parse_number(text, direct))
    return value;
  return static_cast<float>(value) == direct ? value : std::nextafter(value, double{direct});
}

/// Builds the document. A UBJSON array of nulls can claim any length in a few bytes, so values
/// are counted against the size of the file.
class Builder {
 public:
  Builder(Json& root, std::size_t most_values, std::size_t most_depth)
      : next_(&root), values_left_(most_values), most_depth_(most_depth) {}

  bool null() { return put(nullptr); }
  bool boolean(bool value) { return put(value); }
  bool number_integer(std::int64_t value) { return put(value); }
  bool number_unsigned(std::uint64_t value) { return put(value); }
  bool number_float(double value, const std::string& text) {
    return put(safe_to_narrow(value, text));
  }
  bool string(std::string& value) { return put(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) { return put(nullptr); }
  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(std::string& name) {
    if (open_.back()->contains(name))
      throw InvalidInput("the model file is damaged: an object has a key twice");
    next_ = &(*open_.back())[name];
    return true;
  }
  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const Json::exception& /*error*/) {
    throw InvalidInput("the model file is cut short or damaged at about byte " +
                       std::to_string(position));
  }

 private:
  bool put(Json value) {
    if (values_left_-- == 0)
      throw InvalidInput("the model file is damaged: it claims more values than it has bytes");
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool open(Json container) {
    if (open_.size() == most_depth_)
      throw InvalidInput("the model file is nested more than " + std::to_string(most_depth_) +
                         " deep");
    put(std::move(container));
    open_.push_back(next_);
    return true;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  Json* next_;
  std::vector<Json*> open_;
  std::size_t values_left_;
  std::size_t most_depth_;
};

/// Puts quotes around the words that JSON lacks, outside strings.
std::string quote_bare_words(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool in_string = false;
  for (std::size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    std::size_t word = 0;
    for (const std::string_view bare : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && rest[0] == bare[0] && rest.starts_with(bare)) word = bare.size();
    }
    const std::size_t length = word > 0 ? word : rest[0] == '\\' ? 2 : 1;
    in_string ^= rest[0] == '"';
    result.append(word > 0 ? 1 : 0, '"')
        .append(rest.substr(0, length))
        .append(word > 0 ? 1 : 0, '"');
    i += length;
  }
  return result;
}

void empty_out(Json& value) {
  if (!value.is_structured()) return;
  for (Json& child : value) empty_out(child);
  value.clear();
}

}  // namespace

void Dismantle::operator()(Json* root) const {
  empty_out(*root);
  delete root;
}

Document parse_document(std::string_view bytes, std::size_t most_depth) {
  const std::size_t start = bytes.find_first_not_of(leading_bytes);
  if (start == std::string_view::npos || bytes[start] != '{')
    throw InvalidInput("the model file is neither JSON in UTF-8 nor UBJSON");
  Document root(new Json);
  Builder builder(*root, bytes.size(), most_depth);
  // In UBJSON, the first key's length follows at once.
  if (start == 0 && bytes.find_first_of("iUIlL#$") == 1)
    Json::sax_parse(bytes, &builder, Json::input_format_t::ubjson);
  else
    Json::sax_parse(quote_bare_words(bytes), &builder);
  return root;
}

std::string excerpt(std::string_view text) {
  return Json(text.substr(0, 80)).dump(-1, ' ', true, Json::error_handler_t::replace);
}

void require_known(std::string_view owner, std::string_view name, std::string_view known) {
  for (const auto word : std::views::split(known, ' ')) {
    if (std::ranges::equal(word, name)) return;
  }
  throw InvalidInput("the model file may be from a later version: " + excerpt(owner) +
                     " has the unknown field " + excerpt(name));
}

void Field::refuse(const std::string& fault) const {
  throw InvalidInput("the model file is damaged: " + excerpt(name_) + " " + fault);
}

void Field::allow_only(std::string_view known) const {
  for (const auto& [key, value] : members()) require_known(name_, key, known);
}

Field Field::operator[](const char* key) const {
  if (!has(key)) refuse("has no \"" + std::string(key) + '"');
  return {(*value_)[key], key};
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) refuse("is not an array");
  std::vector<Field> fields;
  fields.reserve(value_->size());
  for (const Json& item : *value_) fields.emplace_back(item, name_);
  return fields;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!is_object()) refuse("is not an object");
  std::vector<std::pair<std::string, Field>> fields;
  for (const auto& [key, value] : value_->get_ref<const Json::object_t&>())
    fields.emplace_back(key, Field(value, name_));
  return fields;
}

const std::string& Field::text() const {
  if (!value_->is_string()) refuse("holds something that is not text");
  return value_->get_ref<const std::string&>();
}

std::int64_t Field::integer() const {
  if (value_->is_boolean()) return value_->get<bool>() ? 1 : 0;
  std::int64_t value = value_->is_number_integer() ? value_->get<std::int64_t>() : 0;
  const bool valid =
      value_->is_string() ? parse_number(text(), value) : value_->is_number_integer();
  if (!valid || (value < 0 && value_->is_number_unsigned()))
    refuse("holds something that is not an integer");
  return value;
}

std::int32_t Field::integer32() const {
  if (!std::in_range<std::int32_t>(integer())) refuse("holds a number that is out of range");
  return static_cast<std::int32_t>(integer());
}

template <class T>
T Field::number() const {
  if (std::is_floating_point_v<T> && value_->is_number()) return value_->get<T>();
  T value = 0;
  if (!value_->is_string() || !parse_number(text(), value))
    refuse("holds something that is not a number");
  return value;
}

float Field::real() const { return number<float>(); }
double Field::real64() const { return number<double>(); }
std::uint64_t Field::word() const { return number<std::uint64_t>(); }

}  // namespace hasten::formats
