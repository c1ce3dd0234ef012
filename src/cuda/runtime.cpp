#include "cuda/runtime.hpp"

#include "core/fail.hpp"

namespace mezzo::cuda {

void check(cudaError_t status, std::string_view what) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a caller who shares this runtime would find it later.
  const error_kind kind =
      status == cudaErrorMemoryAllocation ? error_kind::memory : error_kind::system;
  throw error(kind, core::concat("CUDA could not ", what, ": ", cudaGetErrorString(status)));
}

}  // namespace mezzo::cuda
