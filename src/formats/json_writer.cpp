#include "formats/json_writer.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

namespace hasten::formats {

std::string real_text(float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  char digits[32];
  return {digits,
          std::to_chars(digits, std::end(digits), value, std::chars_format::scientific).ptr};
}

template <class T>
void JsonWriter::put_big_endian(T value) {
  auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  bytes_.append(bytes.data(), bytes.size());
}

void JsonWriter::separate() {
  if (std::exchange(needs_comma_, true) && !binary_) bytes_ += ',';
}

void JsonWriter::open(char bracket) {
  separate();
  bytes_ += bracket;
  needs_comma_ = false;
}

void JsonWriter::close(char bracket) {
  bytes_ += bracket;
  needs_comma_ = true;
}

void JsonWriter::put_count(Index count) {
  bytes_ += "#L";
  put_big_endian(count);
}

void JsonWriter::put_string(std::string_view value) {
  if (binary_) {
    bytes_ += 'L';
    put_big_endian<std::int64_t>(std::ssize(value));
    bytes_ += value;
    return;
  }
  // XGBoost knows no \b or \f, and leaves \u as it is.
  constexpr std::string_view special = "\"\\\n\r\t";
  constexpr std::string_view digits = "0123456789abcdef";
  bytes_ += '"';
  for (const char letter : value) {
    const auto code = static_cast<unsigned char>(letter);
    if (const std::size_t place = special.find(letter); place != std::string_view::npos)
      bytes_ += {'\\', "\"\\nrt"[place]};
    else if (code < ' ')
      bytes_ += {'\\', 'u', '0', '0', digits[code / 16], digits[code % 16]};
    else
      bytes_ += letter;
  }
  bytes_ += '"';
}

JsonWriter& JsonWriter::operator[](std::string_view key) {
  separate();
  put_string(key);
  if (!binary_) bytes_ += ':';
  needs_comma_ = false;
  return *this;
}

void JsonWriter::text(std::string_view value) {
  separate();
  if (binary_) bytes_ += 'S';
  put_string(value);
}

void JsonWriter::integer(std::int64_t value) {
  separate();
  bytes_ += binary_ ? "L" : std::to_string(value);
  if (binary_) put_big_endian(value);
}

void JsonWriter::real(float value) {
  separate();
  bytes_ += binary_ ? "d" : real_text(value);
  if (binary_) put_big_endian(value);
}

template <class T>
void JsonWriter::numbers(const std::vector<T>& values) {
  constexpr bool real = std::is_same_v<T, float>;
  if (!binary_) {
    return array(std::ssize(values), [&](Index i) {
      separate();
      bytes_ += real ? real_text(static_cast<float>(values[i]))
                     : std::to_string(static_cast<std::int64_t>(values[i]));
    });
  }
  bytes_ += {'[', '$',
             real                    ? 'd'
             : std::is_unsigned_v<T> ? 'U'
                                     : "iIlL"[std::countr_zero(sizeof(T))]};
  put_count(std::ssize(values));
  for (const T value : values) put_big_endian(value);
}

template void JsonWriter::numbers(const std::vector<float>&);
template void JsonWriter::numbers(const std::vector<std::uint8_t>&);
template void JsonWriter::numbers(const std::vector<std::int8_t>&);
template void JsonWriter::numbers(const std::vector<std::int16_t>&);
template void JsonWriter::numbers(const std::vector<std::int32_t>&);
template void JsonWriter::numbers(const std::vector<std::int64_t>&);

}  // namespace hasten::formats
