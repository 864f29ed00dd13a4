#include "core/sampling.hpp"

#include <bit>
#include <cstring>

#include "core/parallel.hpp"
#include "hasten/errors.hpp"

namespace hasten {
namespace {

/// `size` may be a constant.
template <class Size>
void copy_rows(const RawRows& source, std::span<const Index> rows, std::byte* out, Size size) {
  const Index ahead = std::clamp<Index>(4096 / (size + 64), 2, 32);
  for (Index k = 0; k < std::ssize(rows); ++k) {
    if (k + ahead < std::ssize(rows)) {
      const std::byte* next = source.data + rows[k + ahead] * source.stride;
      for (Index at = 0; at < std::min<Index>(size, 512); at += 64) __builtin_prefetch(next + at);
      __builtin_prefetch(next + size - 1);
    }
    std::memcpy(out + k * size, source.data + rows[k] * source.stride, size);
  }
}

}  // namespace

void permute(const Context& context, RandomState& random, std::span<Index> items) {
  constexpr Index batch = 64;
  Index last = std::ssize(items) - 1;
  for (; last > 0xffffffff; --last) std::swap(items[last], items[random.below(last + 1)]);
  // Partners are drawn ahead, so that they are in the cache, and no branch guesses at a rejection.
  for (Index turn = 1; last > 0; ++turn) {
    if (turn % (1 << 16) == 0) checkpoint(context);
    std::uint32_t partners[batch];
    const Index count = std::min(batch, last);
    for (Index drawn = 0; drawn < count;) {
      const auto largest = static_cast<std::uint32_t>(last - drawn);
      const std::uint32_t partner = random.next_word() & (~0U >> std::countl_zero(largest));
      partners[drawn] = partner;
      drawn += Index{partner <= largest};
    }
    for (const Index partner : std::span(partners, count)) __builtin_prefetch(&items[partner], 1);
    for (const Index partner : std::span(partners, count)) std::swap(items[last--], items[partner]);
  }
}

void take_rows(const Context& context, const RawRows& source, std::span<const Index> rows,
               std::byte* out) {
  const Index size = source.row_bytes;
  // Two threads that fault in one huge page both clear it, so a task takes a few pages.
  const Index task_bytes = std::clamp<Index>(std::ssize(rows) * size / 16, 1 << 18, 8 << 20);
  parallel_for(context, Chunks{std::ssize(rows), task_bytes / (size + 1) + 1}, [&](Range run, int) {
    const std::span own = rows.subspan(run.first, run.count);
    const auto [low, high] = std::ranges::minmax(own);
    if (low < 0 || high >= source.rows) throw InvalidInput("a row number is out of range");
    std::byte* target = out + run.first * size;
    if (size == 4) return copy_rows(source, own, target, std::integral_constant<Index, 4>{});
    if (size == 8) return copy_rows(source, own, target, std::integral_constant<Index, 8>{});
    copy_rows(source, own, target, size);
  });
}

}  // namespace hasten
