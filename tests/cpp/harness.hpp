// A test harness that needs nothing but the compiler, so the tests build wherever the library does.
#pragma once

#include <cmath>
#include <functional>
#include <sstream>
#include <string>

#include "kernels/backend.hpp"

namespace hasten::testing {

/// Both return a dummy, for use in a static initialiser.
bool add_test(const char* name, void (*test)()) noexcept;
/// Runs once per instruction set and per device.
bool add_kernel_test(const char* name, void (*test)(Backend&)) noexcept;

[[noreturn]] void fail(const char* file, int line, const std::string& message);

/// Describes the case at hand in the message of any failure.
void describe(const std::string& text);

inline void check_near(double found, double expected, double tolerance, const char* text,
                       const char* file, int line) {
  if (found == expected || std::abs(found - expected) <= tolerance ||
      (std::isnan(found) && std::isnan(expected)))
    return;
  std::ostringstream message;
  message.precision(17);
  message << text << " is " << found << ", not within " << tolerance << " of " << expected;
  fail(file, line, message.str());
}

template <class Error>
bool throws(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace hasten::testing

#define TEST(name)                                                  \
  void name();                                                      \
  const bool name##_added = hasten::testing::add_test(#name, name); \
  void name()

#define KERNEL_TEST(name)                                                  \
  void name(Backend& backend);                                             \
  const bool name##_added = hasten::testing::add_kernel_test(#name, name); \
  void name(Backend& backend)

#define CHECK(...) \
  ((__VA_ARGS__) ? void() : hasten::testing::fail(__FILE__, __LINE__, #__VA_ARGS__))
#define CHECK_NEAR(found, expected, tolerance) \
  hasten::testing::check_near(found, expected, tolerance, #found, __FILE__, __LINE__)
