// mezzo-mpi matmul
#pragma once

#include <mezzo/interop/mpi.hpp>

#include "commands.hpp"

namespace mezzo::cli {

/// Collective over MPI_COMM_WORLD. Any mezzo::error is thrown on every rank.
void run_distributed_matmul(matmul_arguments arguments, const distribution& how);

}  // namespace mezzo::cli
