#pragma once

#include <cstdint>
#include <span>
#include <variant>

#include "hasten/context.hpp"

namespace hasten {

using AnyIntegers = std::variant<const std::int8_t*, const std::int16_t*, const std::int32_t*,
                                 const std::int64_t*, const std::uint8_t*, const std::uint16_t*,
                                 const std::uint32_t*, const std::uint64_t*>;

/// Converts as many integers as `out` has room for. All is in host memory.
void widen_integers(const Context& context, AnyIntegers source, std::span<double> out);

}  // namespace hasten
