#pragma once

#include <cstdint>
#include <string_view>

#include "hasten/communicator.hpp"
#include "hasten/device.hpp"
#include "hasten/view.hpp"

namespace hasten {

/// Watches a call. Its methods run on the thread that made the call, and on no other.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  virtual ~Monitor() = default;

  /// Polled often; `true` ends the call with `Cancelled`.
  virtual bool cancelled() { return false; }
  /// `done` of at most `total` steps of `phase` are finished.
  virtual void progress(std::string_view /*phase*/, Index /*done*/, Index /*total*/) {}
  /// A phase has ended. Phases nest, and may repeat.
  virtual void timed(std::string_view /*phase*/, double /*seconds*/) noexcept {}
};

/// Where and how a call runs. Data that lives elsewhere than `device` is copied there and back.
/// Results do not depend on `threads`.
struct Context {
  Device device{};
  /// The `cudaStream_t` or `sycl::queue*` whose queued work must come first; null is CUDA's legacy
  /// default stream, or no SYCL queue. A call's own work is complete when it returns.
  void* stream = nullptr;
  /// Zero means `default_threads()`.
  int threads = 0;
  Communicator* communicator = &single_rank();  ///< Never null.
  Monitor* monitor = nullptr;
};

/// This thread's limit if it set one, else `OMP_NUM_THREADS`, else the cores that the affinity mask
/// and the control group allow.
int default_threads();

/// Sets the calling thread's limit; zero lifts it.
void limit_threads(int threads);

/// Throws `InvalidInput` unless the offsets rise within `stored` entries and every index names a
/// column. Returns whether no row holds a column twice, which every other function refuses.
bool check_structure(const Context& context, const CsrView& table, Index stored);

namespace detail {

enum class Number : std::uint8_t { int32, int64, float32, float64 };

void allreduce(const Context& context, void* values, Index count, Number type, Reduction reduction);

}  // namespace detail

/// Over the context's ranks, for values in the memory of its device. CUDA goes through NCCL if
/// every rank has it and a GPU of its own. Anything else is staged through the host.
template <class T>
  requires std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8)
void allreduce(const Context& context, std::span<T> values, Reduction reduction) {
  using detail::Number;
  constexpr Number whole = sizeof(T) == 4 ? Number::int32 : Number::int64;
  constexpr Number real = sizeof(T) == 4 ? Number::float32 : Number::float64;
  detail::allreduce(context, values.data(), std::ssize(values),
                    std::is_integral_v<T> ? whole : real, reduction);
}

/// Copies between views of one shape and type, whichever devices they are on.
void copy(const Context& context, const DenseView& source, const MutableDenseView& target);

}  // namespace hasten
