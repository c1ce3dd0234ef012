// What each narrow format would do to an array or a sparse matrix.
#pragma once

#include <nanobind/nanobind.h>

namespace mezzo::python {

void define_inspect(nanobind::module_& m);

}  // namespace mezzo::python
