// Streams, and arrays that are not on the host.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>

#include <mezzo/mezzo.hpp>

namespace mezzo::python {

/// Memory that Mezzo made or another library lent. It stays valid as long as `owner`.
struct device_array {
  std::shared_ptr<void> owner;
  view elements;
};

/// Errors start with `what`, such as "matmul: b".
view view_of(const nanobind::ndarray<>& tensor, dtype type, const char* what);

void define_devices(nanobind::module_& m);

}  // namespace mezzo::python
