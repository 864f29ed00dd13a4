// Every operating-system call is in system_posix.cpp or system_windows.cpp.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace hasten::os {

/// The cores that the affinity mask and the control group's quota allow.
int available_cores();

/// On Linux, the cores' worth of time that the control groups listed in `membership` allow, with
/// the hierarchy mounted at `root`; zero if there is no quota.
double control_group_quota(const std::string& membership, const std::string& root);

/// Empty if the variable is not set.
std::string environment(const char* name);

long process_id();

void in_forked_child(void (*handler)());

/// Uninitialised and aligned to a cache line; large blocks ask for huge pages. Throws bad_alloc.
void* allocate(std::size_t bytes);
/// For a large block from another allocator, before its first use.
void prefer_huge_pages(void* block, std::size_t bytes);
void release(void* block) noexcept;

/// Memory that is kept in a nameless file in `folder`. Throws `Error` if there is no room for it.
std::shared_ptr<void> allocate_in_file(std::size_t bytes, const std::string& folder);
/// Lets go of the pages of such memory that are in use. The contents stay.
void evict(void* block, std::size_t bytes);

/// Neither waits. Both return the bytes that they moved, or -1 if the connection has ended.
long send_some(int socket, std::span<const std::byte> bytes);
long receive_some(int socket, std::span<std::byte> bytes);
/// Returns whether one of the two became ready in time. A negative one is left out.
bool wait_for_sockets(int sending, int receiving, int milliseconds);
void shut_down(int socket) noexcept;

/// Loads a library for good, by its path or from the search path, and finds `symbol` in it. Returns
/// null and sets `reason` if that fails.
void* load_symbol(const std::string& library, const char* symbol, std::string& reason);

/// The path of the file that holds this code.
std::string own_library();

/// Finds `symbol` in the library that holds `address`, or in one that it depends on.
void* find_symbol_near(void* address, const char* symbol);

}  // namespace hasten::os
