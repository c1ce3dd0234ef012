// Products of plain arrays, which run no Python code.
#pragma once

#include <nanobind/nanobind.h>

namespace mezzo::python {

void define_plain_products(nanobind::module_& m);

}  // namespace mezzo::python
