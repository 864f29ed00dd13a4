#include "core/integers.hpp"

#include "core/parallel.hpp"

namespace hasten {

void widen_integers(const Context& context, AnyIntegers source, std::span<double> out) {
  parallel_for(context, output_chunks(std::ssize(out), sizeof(double), 1), [&](Range run, int) {
    std::visit(
        [&](const auto* values) { std::copy_n(values + run.first, run.count, &out[run.first]); },
        source);
  });
}

}  // namespace hasten
