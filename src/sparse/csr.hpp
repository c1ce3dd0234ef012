// Where a sparse matrix has entries, in canonical form. An entry's position is its number in CSR
// order: by row, and then by column.
#pragma once

#include <cstdint>

#include "core/memory.hpp"
#include "core/parallel.hpp"

namespace mezzo::sparse {

using index = std::uint32_t;

/// Columns ascend strictly within each row. There may be unused room after the last.
struct csr {
  std::int64_t rows;
  std::int64_t columns;
  core::buffer<std::int64_t> row_offsets;
  core::buffer<index> column_indices;

  /// The offsets start as zeros, and the columns uninitialised.
  static csr with_room(std::int64_t rows, std::int64_t columns, std::int64_t entries);

  [[nodiscard]] std::int64_t entries() const { return row_offsets[rows]; }
  [[nodiscard]] std::int64_t row_length(std::int64_t row) const {
    return row_offsets[row + 1] - row_offsets[row];
  }

  /// Calls `body(row, column, position)` in CSR order.
  template <class Body>
  void for_each_entry(const Body& body) const {
    core::interrupt_pacer pacer;
    for (std::int64_t row = 0; row < rows; ++row) {
      pacer.add(row_length(row) + 1);
      for (std::int64_t e = row_offsets[row]; e < row_offsets[row + 1]; ++e) {
        body(row, column_indices[e], e);
      }
    }
  }
};

struct transposition {
  csr flipped;
  core::buffer<std::int64_t> sources;  ///< Each entry's position in the original.
};

transposition transpose(const csr& matrix);

}  // namespace mezzo::sparse
