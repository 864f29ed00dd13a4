#include "hasten/errors.hpp"
#include "shim.hpp"

namespace hasten::gpu {
namespace {

void* null_if_full(cudaError_t status, void* block) {
  if (status != cudaErrorMemoryAllocation) check(status);
  cudaGetLastError();
  return status == cudaSuccess ? block : nullptr;
}

/// Makes a device current, and later the one that the caller's libraries had chosen.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) {
    check(cudaGetDevice(&before_));
    check(cudaSetDevice(device));
    if (before_ == device) before_ = -1;
  }
  CurrentDevice(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (before_ >= 0) cudaSetDevice(before_);
  }

 private:
  int before_ = -1;
};

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  const std::string text = cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation)
    throw OutOfDeviceMemory("out of GPU memory: CUDA itself found no room");
  if (status == cudaErrorInitializationError)
    throw Unsupported("CUDA cannot start, as in a process forked after its use");
  if (status == cudaErrorNoKernelImageForDevice)
    throw Unsupported("this build has no code for this GPU");
  throw DeviceError("CUDA failed: " + text);
}

std::vector<DeviceInfo> list_devices(std::string& reason) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  // Another library's use of CUDA before a fork shows only here.
  if (status == cudaErrorInitializationError) check(status);
  if (status != cudaSuccess) reason = cudaGetErrorString(status);
  std::vector<DeviceInfo> devices;
  for (int index = 0; status == cudaSuccess && index < count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index));
    devices.push_back({{DeviceKind::cuda, index}, properties.name, true});
  }
  return devices;
}

struct Stream::State {
  int device = 0;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  std::unique_ptr<CurrentDevice> current;

  ~State() {
    if (event != nullptr) cudaEventDestroy(event);
    if (stream != nullptr) cudaStreamDestroy(stream);
  }
};

Stream::Stream(int device) : state_(std::make_unique<State>()) {
  const CurrentDevice current(device);
  state_->device = device;
  check(cudaStreamCreateWithFlags(&state_->stream, cudaStreamNonBlocking));
  check(cudaEventCreateWithFlags(&state_->event, cudaEventDisableTiming));
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  capabilities_.tensor_cores = major >= 8;
}

Stream::~Stream() = default;

void Stream::begin(void* callers_stream) {
  state_->current = std::make_unique<CurrentDevice>(state_->device);
  check(cudaEventRecord(state_->event, callers_stream != nullptr
                                           ? static_cast<cudaStream_t>(callers_stream)
                                           : cudaStreamLegacy));
  check(cudaStreamWaitEvent(state_->stream, state_->event));
}

void Stream::end() noexcept {
  cudaStreamSynchronize(state_->stream);
  state_->current.reset();
}

void* Stream::native() const { return state_->stream; }

void* Stream::allocate(Index bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMalloc(&block, bytes);
  return null_if_full(status, block);
}

void* Stream::allocate_pinned(Index bytes) {
  void* block = nullptr;
  const cudaError_t status = cudaMallocHost(&block, bytes);
  return null_if_full(status, block);
}

void Stream::release(void* block) noexcept { cudaFree(block); }

Index Stream::free_memory() const {
  std::size_t available = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&available, &total);
  return static_cast<Index>(available);
}

void Stream::copy(const void* source, void* target, Index bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, state_->stream));
}

void Stream::fill(void* target, unsigned char byte, Index bytes) {
  check(cudaMemsetAsync(target, byte, bytes, state_->stream));
}

void Stream::wait() { check(cudaStreamSynchronize(state_->stream)); }

}  // namespace hasten::gpu
