#include "arrays.hpp"

#include <nanobind/stl/vector.h>

#include "api/front.hpp"
#include "hasten/context.hpp"
#include "hasten/errors.hpp"

namespace hasten::bindings {
namespace {

Device device_of(const Input& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  if (type == nb::device::oneapi::value) return {DeviceKind::sycl, array.device_id()};
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    return {DeviceKind::cuda, array.device_id()};
  }
  throw InvalidInput("arrays on DLPack device type " + std::to_string(type) + " are not supported");
}

DenseView view_as(const Input& array, DType dtype) {
  if (array.ndim() != 1 && array.ndim() != 2)
    throw InvalidInput("an array must have one or two dimensions");
  if (reinterpret_cast<std::uintptr_t>(array.data()) % size_of(dtype) != 0)
    throw InvalidInput("an array is not aligned");
  const auto rows = static_cast<Index>(array.shape(0));
  const Index columns = array.ndim() == 2 ? static_cast<Index>(array.shape(1)) : 1;
  // The stride of a dimension of one is arbitrary, and kernels choose their paths by the strides.
  const Index column_stride = columns > 1 ? array.stride(1) : 1;
  const Index row_stride = rows > 1 ? array.stride(0) : columns * column_stride;
  return {array.data(), dtype, rows, columns, row_stride, column_stride, device_of(array)};
}

MutableDenseView writable(const DenseView& view, const Output& array) {
  return {array.data(),    view.dtype,         view.rows,  view.columns,
          view.row_stride, view.column_stride, view.device};
}

std::string type_name(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(dtype.code);
  if (code == Code::Float) return "float" + std::to_string(dtype.bits);
  if (code == Code::Int) return "int" + std::to_string(dtype.bits);
  if (code == Code::UInt) return "uint" + std::to_string(dtype.bits);
  if (code == Code::Bool) return "bool";
  return code == Code::Complex ? "complex" : "other";
}

template <class Array = Result, class Owned>
Array own(Owned value, std::initializer_list<std::size_t> shape) {
  auto* owned = new Owned(std::move(value));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<Owned*>(held); });
  return {owned->data(), shape, owner};
}

void make_sparse(BorrowedTable* self, const Context& context, const Input& values,
                 const HostVector<std::int32_t>& indices, const HostVector<Index>& offsets,
                 Index columns) {
  const DenseView stored = view_of(values);
  if (!stored.device.is_host() || stored.columns != 1 || !stored.is_row_major() ||
      offsets.size() == 0) {
    throw InvalidInput("the arrays of a sparse matrix must be contiguous vectors in host memory");
  }
  CsrView view{stored.data, stored.dtype,   static_cast<Index>(offsets.size()) - 1,
               columns,     indices.data(), offsets.data()};
  const Index size = std::min(stored.rows, static_cast<Index>(indices.size()));
  view.is_checked = released([&] { return check_structure(context, view, size); });
  new (self) BorrowedTable{view, {values, Input(indices), Input(offsets)}, !view.is_checked};
}

template <class... Integers>
void bind_widening(nb::module_& module, std::variant<const Integers*...> /*kinds*/) {
  using Room = nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  (module.def(
       "widen_integers",
       [](const Context& context, const HostVector<Integers>& source, const Room& out) {
         if (source.size() != out.size()) throw InvalidInput("the output has another size");
         released([&] { widen_integers(context, source.data(), {out.data(), out.size()}); });
       },
       "context"_a, "source"_a.noconvert(), "out"_a.noconvert()),
   ...);
}

}  // namespace

DenseView view_of(const Input& array) {
  if (array.dtype() == nb::dtype<float>()) return view_as(array, DType::float32);
  if (array.dtype() == nb::dtype<double>()) return view_as(array, DType::float64);
  throw InvalidInput("an array must hold float32 or float64");
}

MutableDenseView mutable_view_of(const Output& array) {
  return writable(view_of(Input(array)), array);
}

LabelsView labels_of(const Output& array) {
  const DenseView view = view_as(Input(array), DType::float32);
  if (array.dtype() != nb::dtype<std::int32_t>() || view.columns != 1 || !view.is_row_major()) {
    throw InvalidInput("labels must be a contiguous vector of int32");
  }
  return {static_cast<std::int32_t*>(array.data()), view.rows, view.device};
}

Doubles doubles_of(const HostVector<double>& values) { return {values.data(), values.size()}; }

Doubles doubles_of(const OptionalDoubles& values) {
  return values ? doubles_of(*values) : Doubles();
}

Matrix matrix_of(const HostMatrix& array) { return Matrix(view_of(Input(array))); }

Result to_numpy(std::vector<double> values) {
  const std::size_t size = values.size();
  return own(std::move(values), {size});
}

nb::ndarray<nb::numpy, Index> to_numpy(std::vector<Index> values) {
  const std::size_t size = values.size();
  return own<nb::ndarray<nb::numpy, Index>>(std::move(values), {size});
}

Result to_numpy(Matrix matrix) {
  const auto rows = static_cast<std::size_t>(matrix.rows());
  const auto columns = static_cast<std::size_t>(matrix.columns());
  return own(std::move(matrix), {rows, columns});
}

const Table& BorrowedTable::checked() const {
  if (has_repeats) throw InvalidInput("the sparse matrix has duplicate entries");
  return table;
}

void bind_arrays(nb::module_& module) {
  bind_widening(module, AnyIntegers{});
  nb::class_<BorrowedTable>(module, "Table")
      .def(
          "__init__",
          [](BorrowedTable* self, const Input& array) {
            new (self) BorrowedTable{view_of(array), {array}};
          },
          "array"_a.noconvert())
      .def("__init__", &make_sparse, "context"_a, "values"_a.noconvert(), "indices"_a, "offsets"_a,
           "columns"_a)
      .def_ro("has_repeats", &BorrowedTable::has_repeats);

  module.def(
      "describe",
      [](const Input& array) {
        return std::tuple(std::vector<Index>(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                          type_name(array.dtype()), to_string(device_of(array)));
      },
      "array"_a.noconvert(), "The shape, element type and device of a DLPack array.");

  module.def(
      "copy",
      [](const Context& context, const Input& source, const Output& target) {
        // Integers move as words of their size.
        const int bits = source.dtype().bits;
        if (source.dtype() != target.dtype() || (bits != 32 && bits != 64))
          throw InvalidInput("a copy is between arrays of one type, of 32 or 64 bits");
        const DType word = bits == 32 ? DType::float32 : DType::float64;
        const DenseView from = view_as(source, word);
        const auto to = writable(view_as(Input(target), word), target);
        released([&] { copy(context, from, to); });
      },
      "context"_a, "source"_a.noconvert(), "target"_a.noconvert());
}

}  // namespace hasten::bindings
