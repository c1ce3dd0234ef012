// Reductions of a vector. Its length alone fixes the order of the sums.
#pragma once

#include <complex>
#include <cstdint>

#include "core/backend.hpp"

namespace mezzo::cpu {

std::complex<double> reduce(const core::reduce_problem& problem);
std::int64_t find(const core::find_problem& problem);

}  // namespace mezzo::cpu
