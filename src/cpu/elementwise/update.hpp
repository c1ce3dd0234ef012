// Element-by-element work on two matrices of any types and layouts, on the calling thread.
#pragma once

#include "core/backend.hpp"
#include "cpu/kernel_set.hpp"

namespace mezzo::cpu {

/// This is axpy and scal, and also how a product's sums reach its result.
void update(const kernel_set& kernels, core::update_problem problem);

void rotate(const kernel_set& kernels, core::rotate_problem problem);
void exchange(const kernel_set& kernels, core::swap_problem problem);

}  // namespace mezzo::cpu
