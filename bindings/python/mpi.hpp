#pragma once

#include <nanobind/nanobind.h>

namespace mezzo::python {

/// Only in a build with MPI.
void define_mpi(nanobind::module_& m);

}  // namespace mezzo::python
