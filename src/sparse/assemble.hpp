// Turns a caller's CSR arrays or triples into canonical form.
#pragma once

#include <mezzo/dtype.hpp>
#include <mezzo/sparse.hpp>

#include "core/matrix.hpp"
#include "sparse/csr.hpp"

namespace mezzo::sparse {

struct assembly {
  csr matrix;
  core::buffer<double> sums;
  core::const_matrix values;  ///< The sums, as a column of f64 or cf64.
};

/// The arrays' ranks, lengths and types are already checked. These check what the arrays hold,
/// sort each row, and sum duplicates, so that each sum can be rounded once to `type`.
assembly assemble(const csr_view& input, dtype type, const row_block* blocks);
assembly assemble(const coo_view& input, dtype type, const row_block* blocks);

}  // namespace mezzo::sparse
