#include "backends/gpu/queue.hpp"

#include <charconv>
#include <cstring>

#include "backends/gpu/tensor.hpp"
#include "core/system.hpp"
#include "hasten/errors.hpp"

namespace hasten::gpu {
namespace {

constexpr Index small_staging_bytes = Index{2} << 20;
/// There are two, so that threads fill or empty one while the other is on the bus.
constexpr Index large_staging_bytes = Queue::piece_bytes;

Index memory_limit() {
  const std::string text = os::environment("HASTEN_DEVICE_MEMORY_LIMIT");
  Index limit = std::numeric_limits<Index>::max();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  if (!text.empty() && (error != std::errc{} || end != text.data() + text.size() || limit < 0)) {
    throw InvalidInput("HASTEN_DEVICE_MEMORY_LIMIT must be a number of bytes, not '" + text + "'");
  }
  return limit;
}

std::string megabytes(Index bytes) { return std::to_string(ceil_div(bytes, 1'000'000)) + " MB"; }

template <class Word>
struct GatherRows {
  Tensor X;
  const Index* rows;
  Index count;
  Word* out;

  HASTEN_DEVICE void operator()(Item item) const {
    const Index at = item.group() * group_size + item.local();
    if (at < count * X.columns)
      out[at] = static_cast<const Word*>(X.data)[X.offset(rows[at / X.columns], at % X.columns)];
  }
};

}  // namespace

Queue::Queue(const Context& context)
    : context_(context),
      pool_(Pool::of(context.device.index)),
      limit_(memory_limit()),
      channel_(pool_.borrow_channel()),
      float64_(stream().capabilities().float64 && os::environment("HASTEN_FLOAT_PAIRS") != "1") {
  stream().begin(context.stream);
}

Queue::~Queue() {
  stream().end();
  pool_.absorb(stream(), free_, Pool::kept_bytes);
  pool_.give_back(std::move(channel_));
}

std::shared_ptr<void> Queue::allocate(Index bytes) {
  bytes = round_up(std::max<Index>(bytes, 1), 512);
  void* block = free_.take(bytes);
  if (block == nullptr) block = pool_.allocate(stream(), bytes, limit_);
  if (block == nullptr) {
    finish();
    pool_.absorb(stream(), free_, 0);
    block = pool_.allocate(stream(), bytes, limit_);
  }
  if (block == nullptr) throw_no_room(bytes);
  return {block, [this, bytes](void* freed) { free_.put(freed, bytes); }};
}

Index Queue::room() {
  const Index unused = stream().free_memory();
  if (limit_ == std::numeric_limits<Index>::max()) return unused;
  return std::min(unused < 0 ? limit_ : unused, std::max<Index>(limit_ - pool_.held(), 0));
}

void Queue::throw_no_room(Index bytes) {
  const Index left = room();
  throw OutOfDeviceMemory("out of GPU memory: " + megabytes(bytes) + " more are needed" +
                          (left >= 0 ? ", and " + megabytes(left) + " are free" : ""));
}

bool Queue::has_room(Index bytes) {
  finish();
  pool_.absorb(stream(), free_, Pool::kept_bytes);
  const auto fits = [&] {
    const Index left = room();
    return left < 0 || bytes <= left;
  };
  if (fits()) return true;
  pool_.absorb(stream(), free_, 0);
  return fits();
}

char* Queue::staging(char*& memory, Index bytes) {
  if (memory == nullptr) memory = static_cast<char*>(stream().allocate_pinned(bytes));
  if (memory == nullptr)
    throw OutOfDeviceMemory("out of GPU memory: no host memory could be pinned");
  return memory;
}

void Queue::copy_in_parallel(const char* source, char* target, Index bytes) const {
  parallel_for(context_, Chunks{bytes, Index{1} << 19}, [&](Range part, int) {
    std::memcpy(target + part.first, source + part.first, part.count);
  });
}

void Queue::upload_packed(void* device, Index bytes, const std::function<void(char*)>& pack) {
  if (bytes == 0) return;
  char* staged = nullptr;
  if (bytes > large_staging_bytes) {
    const Buffer<char> packed(bytes);
    pack(packed.data());
    return upload(packed.data(), device, bytes);
  }
  if (bytes <= small_staging_bytes) {
    // Parameters queue up behind each other, without a wait for each.
    if (small_staging_used_ + bytes > small_staging_bytes) finish();
    staged = staging(channel_->small_staging, small_staging_bytes) + small_staging_used_;
    small_staging_used_ += round_up(bytes, 64);
    pack(staged);
  } else {
    staged = staging(channel_->large_staging, 2 * large_staging_bytes) +
             large_uploads_++ % 2 * large_staging_bytes;
    pack(staged);
    // The other half is then free for the next.
    finish();
  }
  stream().copy(staged, device, bytes);
}

void Queue::upload(const void* host, void* device, Index bytes) {
  const Chunks chunks{bytes, large_staging_bytes};
  for (Index i = 0; i < chunks.count(); ++i) {
    const Range part = chunks[i];
    upload_packed(static_cast<char*>(device) + part.first, part.count, [&](char* staged) {
      copy_in_parallel(static_cast<const char*>(host) + part.first, staged, part.count);
    });
  }
}

void Queue::download(const void* device, void* host, Index bytes) {
  if (bytes == 0) return;
  const bool small = bytes <= small_staging_bytes;
  // The stream is in order, so earlier uploads have left the small buffer before this arrives.
  char* halves = small ? staging(channel_->small_staging, small_staging_bytes)
                       : staging(channel_->large_staging, 2 * large_staging_bytes);
  const Chunks chunks{bytes, large_staging_bytes};
  const auto staged = [&](Index i) { return halves + i % 2 * large_staging_bytes; };
  const auto fetch = [&](Index i) {
    if (i < chunks.count())
      stream().copy(static_cast<const char*>(device) + chunks[i].first, staged(i), chunks[i].count);
  };
  fetch(0);
  for (Index i = 0; i < chunks.count(); ++i) {
    finish();
    fetch(i + 1);
    copy_in_parallel(staged(i), static_cast<char*>(host) + chunks[i].first, chunks[i].count);
  }
}

void Queue::gather_rows(const DenseView& X, std::span<const Index> rows,
                        const MutableDenseView& out) {
  const Array<Index> list(*this, std::vector(rows.begin(), rows.end()));
  const Index groups = ceil_div(list.size() * X.columns, group_size);
  if (X.dtype == DType::float32) {
    launch(stream(), groups,
           GatherRows<std::uint32_t>{X, list.data(), list.size(),
                                     static_cast<std::uint32_t*>(out.data)});
  } else {
    launch(stream(), groups,
           GatherRows<std::uint64_t>{X, list.data(), list.size(),
                                     static_cast<std::uint64_t*>(out.data)});
  }
}

bool Queue::allreduce(void* values, Index count, Number type, Reduction reduction) {
  return stream().allreduce(*context_.communicator, values, count, type, reduction);
}

void Queue::finish() {
  stream().wait();
  small_staging_used_ = 0;
  checkpoint(context_);
}

}  // namespace hasten::gpu
