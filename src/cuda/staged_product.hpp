// A dense product that cuBLAS cannot take as it is: mixed types, complex halves, odd layouts or a
// triangle. It runs tile by tile, as real products in one type.
//
// Tiles of a and b are copied to scratch if they must be. Their products add up in a wide tile of
// c, which then goes through Mezzo's own update, so the result is still rounded once.
//
// A complex row is read as twice as many real numbers. If a is complex too, each row of b is
// followed by i times itself, and one real product then gives both parts of c.
#pragma once

#include <cstdint>
#include <string>

#include "cuda/blas_product.hpp"

namespace mezzo::cuda {

class staged_product {
 public:
  /// Plans the products along the first batch axis. The problem must be non-empty, and
  /// `multiplies()` must be true.
  staged_product(const core::gemm_problem& problem, std::int64_t scratch_budget);

  [[nodiscard]] std::int64_t scratch_bytes() const;
  [[nodiscard]] std::string description() const;

  /// `first` holds the operands at index 0 of the first batch axis.
  void run(const blas_session& with, core::gemm_operands first, std::byte* scratch) const;

 private:
  struct tile {
    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
    std::int64_t members;
  };
  struct buffer_sizes {
    std::int64_t a;
    std::int64_t b;
    std::int64_t c;
  };

  [[nodiscard]] core::gemm_operands oriented(const core::gemm_operands& given) const;
  [[nodiscard]] bool can_read(const core::const_matrix& x, std::int64_t step) const;
  [[nodiscard]] buffer_sizes buffer_sizes_for(const tile& size) const;
  [[nodiscard]] std::int64_t bytes_for(const tile& size) const;
  [[nodiscard]] const_batch left(const session& on, const const_batch& a, std::int64_t members,
                                 std::byte* buffer) const;
  [[nodiscard]] const_batch right(const session& on, const const_batch& b, std::int64_t members,
                                  std::byte* buffer) const;
  void run_tile(const blas_session& with, const core::gemm_operands& part, std::int64_t members,
                std::int64_t diagonal, std::byte* scratch) const;

  const core::gemm_problem& problem_;
  bool transposed_;
  core::batch_axis axis_;
  dtype part_;      ///< The real type of the operands that cuBLAS sees.
  dtype sum_type_;  ///< The type of the scratch tile that accumulates c.
  bool complex_a_;
  bool complex_b_;
  bool copies_a_;
  bool copies_b_;
  tile tile_{};
};

}  // namespace mezzo::cuda
