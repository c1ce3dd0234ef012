// The products and reductions. Each is in the file of its name.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

#include "core/backend.hpp"
#include "cuda/queue.hpp"

namespace mezzo::cuda {

void spmm(const session& on, const core::spmm_problem& problem);
void sddmm(const session& on, const core::sddmm_problem& problem);
void gemm(const session& on, std::span<const core::gemm_problem> problems);
std::complex<double> reduce(const session& on, const core::reduce_problem& problem);
std::int64_t find(const session& on, const core::find_problem& problem);

}  // namespace mezzo::cuda
