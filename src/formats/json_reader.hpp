// JSON and UBJSON documents, read with limits and looked into with clear errors.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "hasten/errors.hpp"
#include "hasten/view.hpp"

namespace hasten::formats {

/// Reals go straight to float32: by way of float64, some would round twice.
using Json = nlohmann::basic_json<std::map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, float>;

/// The top must be an object. JSON may have a byte order mark, and bare NaN and Infinity.
Json parse_document(std::string_view bytes);

/// A value, and the name by which errors call it.
class Field {
 public:
  Field(const Json& value, std::string_view name) : value_(&value), name_(name) {}

  [[nodiscard]] bool has(const char* key) const { return value_->contains(key); }
  Field operator[](const char* key) const;
  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string, Field>> members() const;
  [[nodiscard]] bool is_object() const { return value_->is_object(); }

  [[nodiscard]] const std::string& text() const;
  /// Either may be written as a number or as text.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] float real() const;
  [[nodiscard]] std::int32_t integer32() const;

  /// An array, with each item read by one of the methods above.
  template <class Read>
  [[nodiscard]] auto each(Read read) const {
    std::vector<std::remove_cvref_t<std::invoke_result_t<Read, Field>>> values;
    for (const Field& item : items()) values.push_back(std::invoke(read, item));
    return values;
  }

  [[noreturn]] void refuse(const std::string& fault) const;

 private:
  const Json* value_;
  std::string_view name_;
};

}  // namespace hasten::formats
