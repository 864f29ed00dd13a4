// JSON and UBJSON documents, read with limits and looked into with clear errors.
#pragma once

#include <charconv>
#include <memory>
#include <nlohmann/json.hpp>
#include <string_view>

#include "hasten/errors.hpp"
#include "hasten/view.hpp"

namespace hasten::formats {

using Json = nlohmann::json;

/// A byte order mark, and white space.
inline constexpr std::string_view leading_bytes = "\xef\xbb\xbf \t\r\n";

/// Deletes from the leaves up. The destructor of a `Json` that has children allocates, and so would
/// abort a process that has run out of memory.
struct Dismantle {
  void operator()(Json* root) const;
};
using Document = std::unique_ptr<Json, Dismantle>;

/// The top must be an object. JSON may have a byte order mark, and bare NaN and Infinity.
Document parse_document(std::string_view bytes, std::size_t most_depth);

/// The whole of the text, as a number.
template <class T>
bool parse_number(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

/// A file's text for a message: in quotes, short, and in printable ASCII.
std::string excerpt(std::string_view text);

/// Throws unless `name` is one of the `known` words.
void require_known(std::string_view owner, std::string_view name, std::string_view known);

/// A value, and the name by which errors call it.
class Field {
 public:
  Field(const Json& value, std::string_view name) : value_(&value), name_(name) {}

  [[nodiscard]] bool has(const char* key) const { return value_->contains(key); }
  Field operator[](const char* key) const;
  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> members() const;
  [[nodiscard]] bool is_object() const { return value_->is_object(); }
  [[nodiscard]] bool is_array() const { return value_->is_array(); }
  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  [[nodiscard]] std::string json() const {
    return value_->dump(-1, ' ', true, Json::error_handler_t::replace);
  }
  /// Of an object's keys. A later version's field might change what the others mean.
  void allow_only(std::string_view known) const;

  [[nodiscard]] const std::string& text() const;
  /// These may be written as a number or as text.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] float real() const;
  [[nodiscard]] double real64() const;
  [[nodiscard]] std::uint64_t word() const;
  [[nodiscard]] std::int32_t integer32() const;

  /// An array, with each item read by one of the methods above.
  template <class Read>
  [[nodiscard]] auto each(Read read) const {
    std::vector<std::remove_cvref_t<std::invoke_result_t<Read, Field>>> values;
    for (const Field& item : items()) values.push_back(std::invoke(read, item));
    return values;
  }
  template <class Read>
  [[nodiscard]] auto each(Read read, std::size_t size) const {
    auto values = each(read);
    if (values.size() != size)
      refuse("has " + std::to_string(values.size()) + " items, and not " + std::to_string(size));
    return values;
  }

  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  template <class T>
  [[nodiscard]] T number() const;

  const Json* value_;
  std::string_view name_;
};

}  // namespace hasten::formats
