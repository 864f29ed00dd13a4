// The one header that needs MPI, and so is not part of hasten.hpp. The library itself links none.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <type_traits>

#include "hasten/transport.hpp"

namespace hasten {

/// `communicator` must carry no other messages, so pass a duplicate. It must outlive the transport.
inline std::unique_ptr<Transport> mpi_transport(MPI_Comm communicator) {
  const auto number = [](auto handle) {
    if constexpr (std::is_pointer_v<decltype(handle)>) {
      return reinterpret_cast<std::uintptr_t>(handle);
    } else {
      return static_cast<std::uintptr_t>(handle);
    }
  };
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(communicator, &rank);
  MPI_Comm_size(communicator, &size);
  const MpiLibrary library{reinterpret_cast<void*>(MPI_Isend), reinterpret_cast<void*>(MPI_Irecv),
                           reinterpret_cast<void*>(MPI_Test), reinterpret_cast<void*>(MPI_Cancel),
                           number(MPI_BYTE)};
  return mpi_transport(rank, size, library, number(communicator));
}

}  // namespace hasten
