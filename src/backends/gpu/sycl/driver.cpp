#include <bit>

#include "hasten/errors.hpp"
#include "shim.hpp"

namespace hasten::gpu {
namespace {

template <class Call>
auto translated(const Call& call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    rethrow(error);
  }
}

bool runs_our_kernels(const sycl::device& device) {
  return (device.is_gpu() || device.is_cpu()) && device.has(sycl::aspect::usm_device_allocations) &&
         device.has(sycl::aspect::atomic64) &&
         device.get_info<sycl::info::device::max_work_group_size>() >= group_size;
}

void throw_first(const sycl::exception_list& errors) {
  if (errors.size() > 0) std::rethrow_exception(*errors.begin());
}

}  // namespace

void rethrow(const sycl::exception& error) {
  if (error.code() == sycl::errc::memory_allocation) {
    throw OutOfDeviceMemory(std::string("out of GPU memory: ") + error.what());
  }
  throw DeviceError(std::string("SYCL failed: ") + error.what());
}

std::vector<DeviceInfo> list_devices(std::string& reason) {
  const auto all = translated([] { return sycl::device::get_devices(); });
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < std::ssize(all); ++index) {
    if (!runs_our_kernels(all[index])) continue;
    devices.push_back({{DeviceKind::sycl, index},
                       all[index].get_info<sycl::info::device::name>(),
                       all[index].is_gpu()});
  }
  if (devices.empty())
    reason = "the SYCL runtime found no suitable device, or could not load its driver";
  return devices;
}

struct Stream::State {
  // In the platform's default context, which is where DLPack's arrays live.
  sycl::queue queue;
};

Stream::Stream(int device) {
  translated([&] {
    const sycl::device chosen = sycl::device::get_devices().at(device);
    state_ = std::make_unique<State>(
        sycl::queue(chosen, throw_first, sycl::property::queue::in_order()));
    namespace info = sycl::info::device;
    // A processor gains nothing from more threads than its vectors need.
    const std::size_t threads = chosen.is_gpu() ? 1024 : group_size;
    capabilities_ = {.float64 = chosen.has(sycl::aspect::fp64),
                     .is_gpu = chosen.is_gpu(),
                     .units = static_cast<int>(chosen.get_info<info::max_compute_units>()),
                     .most_threads = static_cast<int>(std::bit_floor(
                         std::min(chosen.get_info<info::max_work_group_size>(), threads))),
                     .lanes = static_cast<int>(std::min<std::size_t>(
                         std::ranges::max(chosen.get_info<info::sub_group_sizes>()), 32)),
                     .local_bytes = static_cast<int>(chosen.get_info<info::local_mem_size>())};
  });
}

Stream::~Stream() = default;

void Stream::begin(void* callers_stream) { follow(callers_stream); }

void Stream::follow(void* callers_stream) {
  if (callers_stream != nullptr)
    translated([&] { static_cast<sycl::queue*>(callers_stream)->wait(); });
}

void Stream::end() noexcept {
  try {
    state_->queue.wait();
  } catch (const sycl::exception&) {
    // The call has ended already, with its result or with an earlier error.
  }
}

void* Stream::native() const { return &state_->queue; }

void* Stream::allocate(Index bytes) {
  return translated([&] { return sycl::aligned_alloc_device(64, bytes, state_->queue); });
}

void* Stream::allocate_pinned(Index bytes) {
  return translated([&] { return sycl::malloc_host(bytes, state_->queue); });
}

void Stream::release(void* block) noexcept { sycl::free(block, state_->queue); }

Index Stream::free_memory() const {
  const sycl::device device = state_->queue.get_device();
  return device.has(sycl::aspect::ext_intel_free_memory)
             ? static_cast<Index>(device.get_info<sycl::ext::intel::info::device::free_memory>())
             : -1;
}

void Stream::copy(const void* source, void* target, Index bytes) {
  translated([&] { state_->queue.memcpy(target, source, bytes); });
}

void Stream::fill(void* target, unsigned char byte, Index bytes) {
  translated([&] { state_->queue.memset(target, byte, bytes); });
}

bool Stream::allreduce(Communicator& /*ranks*/, void* /*values*/, Index /*count*/, Number /*type*/,
                       Reduction /*reduction*/) {
  return false;
}

void Stream::wait() {
  translated([&] { state_->queue.wait_and_throw(); });
}

struct Recording::State {};

Recording::Recording() = default;
Recording::~Recording() = default;

void Recording::run(Stream& /*stream*/, const std::function<void()>& launches) { launches(); }

}  // namespace hasten::gpu
