// Sparse matrices and their products with dense ones.
#pragma once

#include <optional>

#include <mezzo/array.hpp>
#include <mezzo/dtype.hpp>
#include <mezzo/export.hpp>
#include <mezzo/matmul_options.hpp>
#include <mezzo/sparse_matrix.hpp>
#include <mezzo/view.hpp>

namespace mezzo {

/// Computes c = alpha * a * b + beta * c. It sums in f32, or in f64 if any of the three has f64s,
/// and rounds once. The dense operand and c are both matrices or both vectors, in any layout.
/// With beta zero, c is not read; with alpha zero, a and b are not. Throws mezzo::error if shapes
/// disagree, a type is not a product type, c is real and an operand is not, or c overlaps the dense
/// operand or itself.
MEZZO_API void matmul(const sparse_matrix& a, const const_view& b, const view& c,
                      const matmul_options& options = {});
MEZZO_API void matmul(const const_view& a, const sparse_matrix& b, const view& c,
                      const matmul_options& options = {});

/// The same into a new array. Beta must be zero. Without a `dtype`, a result that does not fit
/// throws mezzo::overflow_error.
[[nodiscard]] MEZZO_API array matmul(const sparse_matrix& a, const const_view& b,
                                     const matmul_options& options = {});
[[nodiscard]] MEZZO_API array matmul(const const_view& a, const sparse_matrix& b,
                                     const matmul_options& options = {});

/// For each entry (i, j) of `a`, in CSR order, the dot product of row i of x and row j of y. The
/// values of `a` play no part, and nothing is conjugated. Types and sums are as for x times the
/// transpose of y. Throws mezzo::error as `matmul` does.
MEZZO_API void sddmm(const sparse_matrix& a, const const_view& x, const const_view& y,
                     const view& out);

/// The same into a new vector. Without a `type`, a result that does not fit throws
/// mezzo::overflow_error.
[[nodiscard]] MEZZO_API array sddmm(const sparse_matrix& a, const const_view& x,
                                    const const_view& y, std::optional<dtype> type = std::nullopt);

}  // namespace mezzo
