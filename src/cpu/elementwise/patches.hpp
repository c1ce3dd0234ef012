// Cuts work on matrices into patches that fit the first-level cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "core/matrix.hpp"
#include "core/memory.hpp"

namespace mezzo::cpu {

/// The most real numbers in a patch.
inline constexpr std::int64_t patch_numbers = 1024;

/// Room for one patch of any type.
class patch_room {
 public:
  core::matrix as(dtype type, const core::const_matrix& like) {
    return core::matrix::dense(bytes_.data(), type, like.rows, like.columns);
  }

 private:
  alignas(core::cache_line) std::array<std::byte, patch_numbers * sizeof(double)> bytes_;
};

/// Calls `body(row, rows, column, columns)` for each patch of a matrix that is not empty. Unless
/// all rows are dense, a patch is nearly square, so that it uses whole cache lines in any layout.
template <class Body>
void for_each_patch(std::int64_t rows, std::int64_t columns, bool complex, bool dense_rows,
                    const Body& body) {
  constexpr std::int64_t side = 32;
  const std::int64_t elements = patch_numbers / (complex ? 2 : 1);
  const std::int64_t width =
      std::min(columns, dense_rows ? elements : std::max(side, elements / rows));
  const std::int64_t height = elements / width;
  for (std::int64_t i = 0; i < rows; i += height) {
    for (std::int64_t j = 0; j < columns; j += width) {
      body(i, std::min(height, rows - i), j, std::min(width, columns - j));
    }
  }
}

}  // namespace mezzo::cpu
