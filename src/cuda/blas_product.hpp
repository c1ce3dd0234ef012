// A batch of products as cuBLAS takes it: column-major, with leading dimensions and transpose
// flags.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>

#include "cuda/cublas.hpp"
#include "cuda/operands.hpp"

namespace mezzo::cuda {

struct blas_matrix {
  const std::byte* data;
  dtype type;
  cublasOperation_t operation;
  int leading;
  std::int64_t stride;  ///< Between members, in elements.

  /// Absent if cuBLAS cannot read it where it lies.
  static std::optional<blas_matrix> of(const const_batch& x);
};

struct blas_product {
  int m;
  int n;
  int k;
  int members;
  blas_matrix a;
  blas_matrix b;
  blas_matrix c;
  std::complex<double> alpha = 1;
  std::complex<double> beta = 0;
  mezzo::compute compute = mezzo::compute::exact;

  /// A row-major c is computed as its transpose, from b's and a's. It is absent if the layouts or
  /// the sizes do not suit, whatever the types.
  static std::optional<blas_product> of(const const_batch& a, const const_batch& b, const batch& c,
                                        std::int64_t members);

  /// Whether GemmEx has these floating-point types.
  [[nodiscard]] bool suits_gemm() const;
};

/// One call's hold on cuBLAS, set to its stream.
class blas_session {
 public:
  explicit blas_session(const session& held);

  /// With GemmEx. The types suit it, or are i8, i8 and i32.
  void run(const blas_product& product) const;

  const session& on;
  const cublas& blas;
  std::int64_t workspace_bytes;
  std::byte* workspace;

 private:
  std::scoped_lock<std::mutex> lock_;
};

}  // namespace mezzo::cuda
