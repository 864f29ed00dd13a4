#include <nanobind/stl/array.h>
#include <nanobind/stl/unique_ptr.h>

#include <bit>

#include "arrays.hpp"
#include "hasten/context.hpp"

namespace hasten::bindings {
namespace {

using Clock = std::chrono::steady_clock;
template <class T>
using Numbers = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

/// Signals are handled while it waits, if that is on the main thread.
std::unique_ptr<Communicator> communicator_on(std::unique_ptr<Transport> transport,
                                              double timeout) {
  const auto handle_signals = [next = Clock::now()]() mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + std::chrono::milliseconds(50);
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  return std::make_unique<Communicator>(
      std::move(transport),
      CommunicatorOptions{std::chrono::duration<double>(timeout), handle_signals});
}

std::vector<char> copy_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.c_str() + bytes.size()};
}

/// The library's loop is vectorised, unlike one that is compiled here.
template <class T>
void reduce_in_place(Communicator& self, const Numbers<T>& values, Reduction reduction) {
  const std::span own(values.data(), values.size());
  released([&] { allreduce({.communicator = &self}, own, reduction); });
}

void bind_operations(nb::class_<Communicator>& bound) {
  const nb::call_guard<WithoutGil> without_gil;
  bound.def("barrier", &Communicator::barrier, without_gil)
      .def("fail", &Communicator::fail, without_gil)
      .def("allgather",
           [](Communicator& self, const nb::bytes& own) {
             auto values = copy_of(own);
             values = released([&] { return self.allgather(std::move(values)); });
             return nb::bytes(values.data(), values.size());
           })
      .def("pass_on",
           [](Communicator& self, const nb::bytes& own) {
             auto values = copy_of(own);
             values = released([&] { return self.pass_on(std::move(values)); });
             return nb::bytes(values.data(), values.size());
           })
      .def(
          "broadcast",
          [](Communicator& self, const Numbers<std::uint8_t>& bytes, int root) {
            released([&] { self.broadcast(std::span(bytes.data(), bytes.size()), root); });
          },
          "bytes"_a.noconvert(), "root"_a)
      .def("allreduce", &reduce_in_place<double>, "values"_a.noconvert(), "reduction"_a)
      .def("allreduce", &reduce_in_place<float>, "values"_a.noconvert(), "reduction"_a)
      .def("allreduce", &reduce_in_place<std::int64_t>, "values"_a.noconvert(), "reduction"_a)
      .def("allreduce", &reduce_in_place<std::int32_t>, "values"_a.noconvert(), "reduction"_a)
      .def(
          "sum",
          [](Communicator& self, const Numbers<double>& values) {
            reduce_in_place(self, values, Reduction::sum);
          },
          "values"_a.noconvert());
}

}  // namespace

void bind_ranks(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::sum)
      .value("minimum", Reduction::minimum)
      .value("maximum", Reduction::maximum)
      .value("bit_and", Reduction::bit_and)
      .value("bit_or", Reduction::bit_or)
      .value("bit_xor", Reduction::bit_xor);
  nb::class_<Communicator> bound(module, "Communicator");
  bound.def(nb::init<>())
      .def_static("over_sockets",
                  [](int rank, int size, const std::vector<int>& sockets, double timeout) {
                    return communicator_on(socket_transport(rank, size, sockets), timeout);
                  })
      .def_static("over_mpi",
                  [](int rank, int size, const std::array<std::uintptr_t, 4>& addresses,
                     std::uintptr_t byte, std::uintptr_t communicator, double timeout) {
                    const auto [isend, irecv, test, cancel] =
                        std::bit_cast<std::array<void*, 4>>(addresses);
                    return communicator_on(
                        mpi_transport(rank, size, {isend, irecv, test, cancel, byte}, communicator),
                        timeout);
                  })
      .def_static("over_threads",
                  [](int size, double timeout) {
                    std::vector<std::unique_ptr<Communicator>> all;
                    for (auto& transport : thread_transports(size))
                      all.push_back(communicator_on(std::move(transport), timeout));
                    return all;
                  })
      .def_prop_ro("rank", &Communicator::rank)
      .def_prop_ro("size", &Communicator::size)
      .def_prop_ro("is_broken", &Communicator::is_broken)
      .def_prop_ro("bytes_sent", &Communicator::bytes_sent)
      .def(
          "close", [](Communicator& self) { self = Communicator(); },
          "Ends the transport, and leaves a communicator of one rank.");
  bind_operations(bound);
  module.def("peers_of", &peers_of);
}

}  // namespace hasten::bindings
