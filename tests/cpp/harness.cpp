// hasten_tests [cpu | cuda | sycl[:cpu]] [part of a test's name]
#include "harness.hpp"

#include <cstdlib>
#include <iostream>
#include <vector>

#include "api/session.hpp"
#include "backends/cpu/backend.hpp"

namespace hasten::testing {
namespace {

struct Test {
  std::string name;
  void (*plain)();
  void (*with_backend)(Backend&);
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

thread_local std::string description;

struct Target {
  std::string name;
  std::function<Backend()> open;
};

std::vector<Target> targets(const std::string& device) {
  const Context context{.device = find_device(device), .threads = 3};
  std::vector<Target> found;
  if (context.device.is_host()) {
    for (const cpu::Routines* routines : cpu::supported_routines()) {
      found.push_back({routines->name, [=] { return cpu::open(context, *routines); }});
    }
    return found;
  }
  for (const bool pairs : {false, true}) {
    found.push_back({device + (pairs ? " with float pairs" : ""), [=] {
                       setenv("HASTEN_FLOAT_PAIRS", pairs ? "1" : "0", 1);
                       return open_backend(context);
                     }});
  }
  return found;
}

int run_all(const std::string& device, const std::string& filter) {
  int passed = 0;
  int failed = 0;
  const auto run = [&](const std::string& name, const std::function<void()>& test) {
    if (name.find(filter) == std::string::npos) return;
    description.clear();
    try {
      test();
      ++passed;
    } catch (const std::exception& error) {
      ++failed;
      std::cout << "FAILED " << name << " [" << description << "]\n  " << error.what() << '\n'
                << std::flush;
    }
  };
  for (const Test& test : tests()) {
    if (test.plain != nullptr && device == "cpu") run(test.name, test.plain);
  }
  for (const Target& target : targets(device)) {
    std::cout << "kernels on " << target.name << '\n' << std::flush;
    for (const Test& test : tests()) {
      if (test.with_backend == nullptr) continue;
      run(test.name + " on " + target.name, [&] {
        Backend backend = target.open();
        test.with_backend(backend);
      });
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 && passed > 0 ? 0 : 1;
}

}  // namespace

bool add_test(const char* name, void (*test)()) noexcept {
  tests().push_back({name, test, nullptr});
  return true;
}

bool add_kernel_test(const char* name, void (*test)(Backend&)) noexcept {
  tests().push_back({name, nullptr, test});
  return true;
}

void fail(const char* file, int line, const std::string& message) {
  throw std::logic_error(std::string(file) + ":" + std::to_string(line) + ": " + message);
}

void describe(const std::string& text) { description = text; }

}  // namespace hasten::testing

int main(int count, char** arguments) try {
  return hasten::testing::run_all(count > 1 ? arguments[1] : "cpu", count > 2 ? arguments[2] : "");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
