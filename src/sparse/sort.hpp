// Puts entries in CSR order, on several threads. Repeats stay in the order in which they came.
#pragma once

#include <cstdint>

#include "sparse/csr.hpp"

namespace mezzo::sparse {

struct sorted_entries {
  csr matrix;
  positions sources;  ///< For each term, its position in the input.
};

/// The indices are all inside the shape.
sorted_entries sort_entries(std::int64_t rows, std::int64_t columns,
                            const core::buffer<index>& row_of, const index* column_of);

sorted_entries transpose(const csr& matrix);

}  // namespace mezzo::sparse
