#include "sparse/csr.hpp"

#include <algorithm>
#include <numeric>

namespace mezzo::sparse {

csr csr::with_room(std::int64_t rows, std::int64_t columns, std::int64_t entries) {
  csr result{rows, columns, core::buffer<std::int64_t>(rows + 1), core::buffer<index>(entries)};
  std::ranges::fill(result.row_offsets, 0);
  return result;
}

transposition transpose(const csr& matrix) {
  transposition result{csr::with_room(matrix.columns, matrix.rows, matrix.entries()),
                       core::buffer<std::int64_t>(matrix.entries())};
  auto& offsets = result.flipped.row_offsets;
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; e < matrix.entries(); ++e, pacer.add())
    ++offsets[matrix.column_indices[e]];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  // Filling each row from its end leaves its offset at its start, and its columns ascending.
  for (std::int64_t row = matrix.rows; row-- > 0;) {
    pacer.add(matrix.row_length(row) + 1);
    for (std::int64_t e = matrix.row_offsets[row]; e < matrix.row_offsets[row + 1]; ++e) {
      const std::int64_t place = --offsets[matrix.column_indices[e]];
      result.flipped.column_indices[place] = static_cast<index>(row);
      result.sources[place] = e;
    }
  }
  return result;
}

}  // namespace mezzo::sparse
