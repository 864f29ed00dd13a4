// Writes JSON or UBJSON in the narrow dialect that XGBoost reads: every length is 64-bit, arrays of
// numbers are typed, and a real never looks like an integer.
#pragma once

#include <span>
#include <string>

#include "hasten/xgboost_format.hpp"

namespace hasten::formats {

class JsonWriter {
 public:
  explicit JsonWriter(Encoding encoding) : binary_(encoding == Encoding::ubjson) {}

  /// Within an object, names the next value.
  JsonWriter& operator[](std::string_view key);
  void text(std::string_view value);
  void integer(std::int64_t value);
  void real(float value);
  /// For float, and integers of 8 to 64 bits, of which only the first may be unsigned.
  template <class T>
  void numbers(const std::vector<T>& values);

  /// members() writes the members.
  template <class Members>
  void object(const Members& members) {
    open('{');
    members();
    close('}');
  }
  /// item(i) writes an item.
  template <class Item>
  void array(Index count, const Item& item) {
    open('[');
    if (binary_) put_count(count);
    for (Index i = 0; i < count; ++i) item(i);
    if (!binary_) close(']');
  }

  std::string take() { return std::move(bytes_); }

 private:
  void separate();
  void open(char bracket);
  void close(char bracket);
  void put_count(Index count);
  void put_string(std::string_view value);
  template <class T>
  void put_big_endian(T value);

  bool binary_;
  bool needs_comma_ = false;
  std::string bytes_;
};

/// The shortest text that reads back as the same float32.
std::string real_text(float value);

}  // namespace hasten::formats
