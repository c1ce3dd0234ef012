// What passes between Mezzo and the caller's own OpenCL code.
#pragma once

#include <nanobind/nanobind.h>

namespace mezzo::python {

void define_opencl(nanobind::module_& m);

}  // namespace mezzo::python
