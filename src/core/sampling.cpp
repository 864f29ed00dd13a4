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

/// Scattered rows would each touch a cache line per item, so the rows go in their own order.
template <class Size>
void place_rows(const RawRows source, Range run, std::byte* const* targets, Size size) {
  for (Index row = run.first; row < run.end(); ++row) {
    const std::byte* later = targets[std::min(row + 8, run.end() - 1)];
    for (Index at = 0; later != nullptr && at < std::min<Index>(source.items * size, 512); at += 64)
      __builtin_prefetch(later + at, 1);
    std::byte* target = targets[row];
    const std::byte* item = source.data + row * source.stride;
    for (Index j = 0; target != nullptr && j < source.items; ++j)
      std::memcpy(target + j * size, item + j * source.item_stride, size);
  }
}

/// The commonest sizes become constants.
template <class Copy>
void with_size(Index size, const Copy& copy) {
  if (size == 4) return copy(std::integral_constant<Index, 4>{});
  if (size == 8) return copy(std::integral_constant<Index, 8>{});
  copy(size);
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

void take_rows(const Context& context, const RawRows& source, std::span<const TakenRows> parts) {
  for (const TakenRows& part : parts) {
    if (!std::ranges::all_of(part.rows, [&](Index row) { return row >= 0 && row < source.rows; }))
      throw InvalidInput("a row number is out of range");
  }
  const Index size = source.items * source.item_size;
  if (source.items > 1 && source.item_stride != source.item_size) {
    const Buffer<std::byte*> targets(source.rows, nullptr);
    for (const TakenRows& part : parts) {
      for (Index k = 0; k < std::ssize(part.rows); ++k) targets[part.rows[k]] = part.out + k * size;
    }
    return parallel_for(context, chunks_by_cost(source.rows, source.items), [&](Range run, int) {
      with_size(source.item_size,
                [&](auto known) { place_rows(source, run, targets.data(), known); });
    });
  }
  for (const TakenRows& part : parts) {
    // Two threads that fault in one huge page both clear it, so a task takes a few pages.
    const Index count = std::ssize(part.rows);
    const Index task_bytes = std::clamp<Index>(count * size / 16, 1 << 18, 8 << 20);
    parallel_for(context, Chunks{count, task_bytes / (size + 1) + 1}, [&](Range run, int) {
      with_size(size, [&](auto known) {
        copy_rows(source, part.rows.subspan(run.first, run.count), part.out + run.first * size,
                  known);
      });
    });
  }
}

}  // namespace hasten
