// The product behind the test double of cuBLAS, as its manual defines it.
#pragma once

#include <cublas_v2.h>

#include <complex>
#include <cstdint>
#include <vector>

namespace emulator {

/// Column-major.
struct blas_matrix {
  const void* data;
  cudaDataType type;
  cublasOperation_t operation;
  std::int64_t leading;
  std::int64_t stride = 0;
};

struct gemm_call {
  int m;
  int n;
  int k;
  int members;
  blas_matrix a;
  blas_matrix b;
  blas_matrix c;
  cublasComputeType_t compute;
  bool through_lt = false;
  bool fast_accumulation = false;
  std::complex<double> alpha = {};
  std::complex<double> beta = {};
};

/// Reads the scalars in the type that the manual gives for this call, checks the leading dimensions
/// and queues the work.
cublasStatus_t submit(gemm_call call, const void* alpha, const void* beta, cudaStream_t stream);

std::int64_t size_of(cudaDataType type);

/// The last few calls that were accepted. Tests may clear it.
std::vector<gemm_call>& recent_calls();

}  // namespace emulator
