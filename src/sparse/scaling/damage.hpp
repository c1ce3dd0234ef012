// Weighs what underflow has cost against the rows and columns in which it happened.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <mezzo/row_block.hpp>

#include "core/lazy.hpp"
#include "sparse/csr.hpp"
#include "sparse/numbers.hpp"

namespace mezzo::sparse {

/// An entry whose error is larger than ordinary rounding would give, and by how much.
struct loss {
  std::int64_t position;
  double excess;
};

/// The positions of two of each column's entries. They usually show that it is unharmed, which
/// would otherwise take a pass over the whole matrix.
using column_samples = core::buffer<std::array<std::uint32_t, 2>>;

/// Counts the rows whose losses add up to over `share` of their terms' sizes. The losses are in CSR
/// order.
std::int64_t count_damaged_rows(const csr& matrix, const numbers& values,
                                std::span<const loss> losses, double share);

/// The same for the rows and the columns. `kept` is null, or room for samples that later calls can
/// use.
std::int64_t count_damaged(const csr& matrix, const numbers& values, std::span<const loss> losses,
                           double share, const core::lazy<column_samples>* kept,
                           const row_block* blocks);

}  // namespace mezzo::sparse
