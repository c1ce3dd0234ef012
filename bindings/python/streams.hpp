// Streams, events and scopes.
#pragma once

#include <nanobind/nanobind.h>

namespace mezzo::python {

void define_streams(nanobind::module_& m);

}  // namespace mezzo::python
