// Every operating-system call is in system.cpp.
#pragma once

#include <cstddef>
#include <string>

namespace hasten::os {

/// The cores that the affinity mask and the control group's quota allow.
int available_cores();

/// The cores' worth of time that the control groups listed in `membership` allow, with the
/// hierarchy mounted at `root`; zero if there is no quota.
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

/// Loads the module `name` from the folder of this library, for good, and finds `symbol` in it.
/// Returns null and sets `reason` if that fails.
void* load_module_symbol(const std::string& name, const char* symbol, std::string& reason);

/// Finds `symbol` in the library that holds `address`, or in one that it depends on.
void* find_symbol_near(void* address, const char* symbol);

}  // namespace hasten::os
