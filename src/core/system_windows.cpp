#include <winsock2.h>
// Winsock's header must come before Windows's own.
#include <malloc.h>
#include <windows.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <new>
#include <system_error>
#include <thread>

#include "core/system.hpp"
#include "hasten/errors.hpp"

namespace hasten::os {
namespace {

std::string last_error() {
  return std::system_category().message(static_cast<int>(GetLastError()));
}

HMODULE module_holding(void* address) {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      static_cast<LPCWSTR>(address), &module);
  return module;
}

void* symbol_in(HMODULE module, const char* symbol) {
  return module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, symbol)) : nullptr;
}

/// Winsock has no flag for one call that does not wait.
SOCKET without_waiting(int socket) {
  u_long yes = 1;
  ioctlsocket(static_cast<SOCKET>(socket), static_cast<long>(FIONBIO), &yes);
  return static_cast<SOCKET>(socket);
}

long moved_or_ended(int result) {
  return result >= 0 ? result : WSAGetLastError() == WSAEWOULDBLOCK ? 0 : -1;
}

}  // namespace

int available_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) != 0 && own != all)
    return std::max(1, std::popcount(own));
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::string environment(const char* name) {
  std::string value(GetEnvironmentVariableA(name, nullptr, 0), '\0');
  value.resize(GetEnvironmentVariableA(name, value.data(), static_cast<DWORD>(value.size())));
  return value;
}

long process_id() { return static_cast<long>(GetCurrentProcessId()); }

void in_forked_child(void (* /*handler*/)()) {}

// Large pages need a privilege that programs seldom have.
void prefer_huge_pages(void* /*block*/, std::size_t /*bytes*/) {}

void* allocate(std::size_t bytes) {
  void* block = _aligned_malloc(std::max<std::size_t>(bytes, 1), 64);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block) noexcept { _aligned_free(block); }

std::shared_ptr<void> allocate_in_file(std::size_t bytes, const std::string& folder) {
  const auto fail = [&] {
    throw Error("cannot spill " + std::to_string(bytes) + " bytes to " + folder + ": " +
                last_error());
  };
  const std::filesystem::path where(std::u8string(folder.begin(), folder.end()));
  wchar_t path[MAX_PATH];
  if (GetTempFileNameW(where.c_str(), L"hst", 0, path) == 0) fail();
  HANDLE opened = CreateFileW(path, GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                              FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr);
  if (opened == INVALID_HANDLE_VALUE) fail();
  const std::shared_ptr<void> file(opened, CloseHandle);
  HANDLE mapped =
      CreateFileMappingW(opened, nullptr, PAGE_READWRITE, static_cast<DWORD>(bytes >> 32),
                         static_cast<DWORD>(bytes), nullptr);
  if (mapped == nullptr) fail();
  const std::shared_ptr<void> mapping(mapped, CloseHandle);
  void* block = MapViewOfFile(mapped, FILE_MAP_ALL_ACCESS, 0, 0, bytes);
  if (block == nullptr) fail();
  return {block, [file, mapping](void* view) { UnmapViewOfFile(view); }};
}

// Unlocking pages that are not locked takes them out of the working set.
void evict(void* block, std::size_t bytes) { VirtualUnlock(block, bytes); }

long send_some(int socket, std::span<const std::byte> bytes) {
  return moved_or_ended(send(without_waiting(socket), reinterpret_cast<const char*>(bytes.data()),
                             static_cast<int>(bytes.size()), 0));
}

long receive_some(int socket, std::span<std::byte> bytes) {
  const int result = recv(without_waiting(socket), reinterpret_cast<char*>(bytes.data()),
                          static_cast<int>(bytes.size()), 0);
  return result == 0 ? -1 : moved_or_ended(result);
}

bool wait_for_sockets(int sending, int receiving, int milliseconds) {
  WSAPOLLFD both[2];
  ULONG count = 0;
  if (sending >= 0) both[count++] = {static_cast<SOCKET>(sending), POLLWRNORM, 0};
  if (receiving >= 0) both[count++] = {static_cast<SOCKET>(receiving), POLLRDNORM, 0};
  return WSAPoll(both, count, milliseconds) > 0;
}

void shut_down(int socket) noexcept { shutdown(static_cast<SOCKET>(socket), SD_BOTH); }

void* load_symbol(const std::string& library, const char* symbol, std::string& reason) {
  void* address = symbol_in(LoadLibraryA(library.c_str()), symbol);
  if (address == nullptr) reason = last_error();
  return address;
}

std::string own_library() {
  std::string path(1 << 15, '\0');
  path.resize(GetModuleFileNameA(module_holding(reinterpret_cast<void*>(&process_id)), path.data(),
                                 static_cast<DWORD>(path.size())));
  return path;
}

void* find_symbol_near(void* address, const char* symbol) {
  auto* base = reinterpret_cast<char*>(module_holding(address));
  if (base == nullptr) return nullptr;
  if (void* own = symbol_in(reinterpret_cast<HMODULE>(base), symbol)) return own;
  // Unlike dlsym, GetProcAddress does not go on to the libraries that a module imports.
  const auto* headers = reinterpret_cast<IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const DWORD table =
      headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (const auto* entry = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + table);
       table != 0 && entry->Name != 0; ++entry) {
    if (void* found = symbol_in(GetModuleHandleA(base + entry->Name), symbol)) return found;
  }
  return nullptr;
}

}  // namespace hasten::os
