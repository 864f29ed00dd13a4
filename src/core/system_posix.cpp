#include "core/system.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <new>
#include <thread>

#include "hasten/errors.hpp"

namespace hasten::os {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t large_block = 2 * huge_page;

/// Version 2 keeps "quota period" in one file and version 1 in two; "max" and -1 mean no quota.
double quota_in(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : 0;
}

int cores_in_affinity_mask() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

long moved_or_ended(long result) {
  return result >= 0 ? result : errno == EAGAIN || errno == EINTR ? 0 : -1;
}

}  // namespace

double control_group_quota(const std::string& membership, const std::string& root) {
  double tightest = 0;
  std::ifstream lines(membership);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const auto mount = std::filesystem::path(root) / controllers;
    // A quota on any ancestor binds too.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const double quota = quota_in(mount / group);
      if (quota > 0 && (tightest == 0 || quota < tightest)) tightest = quota;
      if (group.empty()) break;
    }
  }
  return tightest;
}

int available_cores() {
  static const double quota = control_group_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  const int cores = std::max(1, cores_in_affinity_mask());
  return quota > 0 ? std::min(cores, static_cast<int>(std::ceil(quota))) : cores;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

long process_id() { return getpid(); }

void in_forked_child(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

void prefer_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes >= large_block && std::align(huge_page, huge_page, block, bytes) != nullptr) {
    madvise(block, bytes, MADV_HUGEPAGE);
  }
#endif
}

void* allocate(std::size_t bytes) {
  const std::size_t alignment = bytes >= large_block ? huge_page : 64;
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
    throw std::bad_alloc();
  }
  prefer_huge_pages(block, bytes);
  return block;
}

void release(void* block) noexcept { std::free(block); }

std::shared_ptr<void> allocate_in_file(std::size_t bytes, const std::string& folder) {
  std::string path = folder + "/hasten-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  int error = file < 0 ? errno : 0;
  void* block = MAP_FAILED;
  if (file >= 0) {
    unlink(path.c_str());
#ifdef __linux__
    // A disk that filled up later would end the process with a signal.
    error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
#else
    error = ftruncate(file, static_cast<off_t>(bytes)) == 0 ? 0 : errno;
#endif
    if (error == 0) block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error == 0 && block == MAP_FAILED) error = errno;
    close(file);
  }
  if (error != 0)
    throw Error("cannot spill " + std::to_string(bytes) + " bytes to " + folder + ": " +
                std::generic_category().message(error));
  return {block, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

void evict(void* block, std::size_t bytes) { madvise(block, bytes, MADV_DONTNEED); }

long send_some(int socket, std::span<const std::byte> bytes) {
  return moved_or_ended(send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL));
}

long receive_some(int socket, std::span<std::byte> bytes) {
  const long result = recv(socket, bytes.data(), bytes.size(), MSG_DONTWAIT);
  return result == 0 ? -1 : moved_or_ended(result);
}

bool wait_for_sockets(int sending, int receiving, int milliseconds) {
  pollfd both[] = {{sending, POLLOUT, 0}, {receiving, POLLIN, 0}};
  return poll(both, 2, milliseconds) > 0;
}

void shut_down(int socket) noexcept { shutdown(socket, SHUT_RDWR); }

void* load_symbol(const std::string& library, const char* symbol, std::string& reason) {
  void* loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = loaded != nullptr ? dlsym(loaded, symbol) : nullptr;
  if (address == nullptr) reason = dlerror();
  return address;
}

std::string own_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&process_id), &self);
  return self.dli_fname;
}

void* find_symbol_near(void* address, const char* symbol) {
  Dl_info holder{};
  if (dladdr(address, &holder) == 0) return nullptr;
  void* library = dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, symbol) : nullptr;
}

}  // namespace hasten::os
