// Plain arrays of NumPy, through its C interface.
#include <nanobind/nanobind.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>
#include <utility>

#include "plain_arrays.hpp"

namespace mezzo::python {
namespace {

namespace nb = nanobind;

struct numpy_type {
  dtype type;
  int number;
};

/// ml_dtypes gets its number for bf16 when it is imported.
constinit std::array<numpy_type, 6> types{{{dtype::bf16, NPY_NOTYPE},
                                           {dtype::f16, NPY_HALF},
                                           {dtype::f32, NPY_FLOAT},
                                           {dtype::f64, NPY_DOUBLE},
                                           {dtype::cf32, NPY_CFLOAT},
                                           {dtype::cf64, NPY_CDOUBLE}}};

nb::object adopt(array&& result) {
  std::array<npy_intp, dims::max_rank> shape{};
  std::ranges::copy(result.shape(), shape.begin());
  const int number = std::ranges::find(types, result.dtype(), &numpy_type::type)->number;
  nb::object made =
      nb::steal(PyArray_SimpleNewFromData(result.rank(), shape.data(), number, result.data()));
  if (!made) throw nb::python_error();
  auto held = std::make_unique<array>(std::move(result));
  PyObject* owner = PyCapsule_New(held.get(), nullptr, [](PyObject* capsule) {
    delete static_cast<array*>(PyCapsule_GetPointer(capsule, nullptr));
  });
  if (owner == nullptr) throw nb::python_error();
  std::ignore = held.release();
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(made.ptr()), owner) != 0) {
    throw nb::python_error();
  }
  return made;
}

}  // namespace

std::optional<plain_array> as_plain_ndarray(nb::handle x) {
  if (!PyArray_CheckExact(x.ptr())) return std::nullopt;
  auto* given = reinterpret_cast<PyArrayObject*>(x.ptr());
  const auto* known = std::ranges::find(types, PyArray_TYPE(given), &numpy_type::number);
  const bool behaves = PyArray_ISBEHAVED_RO(given);
  if (known == types.end() || !behaves || PyArray_NDIM(given) > dims::max_rank) return std::nullopt;
  const std::int64_t size = size_of(known->type);
  dims shape;
  dims strides;
  for (int axis = 0; axis < PyArray_NDIM(given); ++axis) {
    const std::int64_t step = PyArray_STRIDE(given, axis);
    if (step % size != 0) return std::nullopt;
    shape.push_back(PyArray_DIM(given, axis));
    strides.push_back(step / size);
  }
  return plain_array{
      {PyArray_DATA(given), known->type, shape, strides}, PyArray_ISWRITEABLE(given) != 0, adopt};
}

void define_plain_ndarrays(nb::module_& /*m*/) {
  if (_import_array() < 0) throw nb::python_error();
  const nb::object bf16 = nb::module_::import_("ml_dtypes").attr("bfloat16");
  types[0].number = nb::cast<int>(nb::module_::import_("numpy").attr("dtype")(bf16).attr("num"));
}

}  // namespace mezzo::python
