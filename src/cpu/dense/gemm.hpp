// Shares dense products among the threads.
#pragma once

#include <span>

#include "core/backend.hpp"

namespace mezzo::cpu {

void gemm(std::span<const core::gemm_problem> problems);

}  // namespace mezzo::cpu
