#include "cuda/cublas.hpp"

#include "core/fail.hpp"
#include "cuda/runtime.hpp"

namespace mezzo::cuda {

cublas::cublas() {
  const relaxed_capture_mode relaxed;
  check(create(&handle));
}

void cublas::check(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw error(status == CUBLAS_STATUS_ALLOC_FAILED ? error_kind::memory : error_kind::system,
              core::concat("cuBLAS failed: ", status_text(status)));
}

cudaDataType cuda_type(dtype type) {
  switch (type) {
    case dtype::f16: return CUDA_R_16F;
    case dtype::bf16: return CUDA_R_16BF;
    case dtype::f32: return CUDA_R_32F;
    case dtype::f64: return CUDA_R_64F;
    case dtype::cf32: return CUDA_C_32F;
    case dtype::cf64: return CUDA_C_64F;
    case dtype::f8e4m3fn: return CUDA_R_8F_E4M3;
    case dtype::f8e5m2: return CUDA_R_8F_E5M2;
    case dtype::i8: return CUDA_R_8I;
    default: return CUDA_R_32I;
  }
}

}  // namespace mezzo::cuda
