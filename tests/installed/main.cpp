// every_algorithm [device]: calls each family through the public headers alone.
#include <iostream>

#include "checks.hpp"

int main(int argc, char** argv) try {
  using namespace installed;
  const Context context{.device = find_device(argc > 1 ? argv[1] : "cpu")};
  const Clouds data;
  check_unsupervised(context, data);
  check_supervised(context, data);
  check_errors(context, data);
  std::cout << "passed with hasten " << library_version() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
