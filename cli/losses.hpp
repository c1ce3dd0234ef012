// Finds what rounding has taken from some values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mezzo/array.hpp>
#include <mezzo/sparse_matrix.hpp>

namespace mezzo::cli {

struct tally {
  std::int64_t not_finite = 0;
  double largest = 0;  ///< The magnitude of the largest finite part.

  [[nodiscard]] bool all_zero() const { return not_finite == 0 && largest == 0; }
};

/// The values are on the host.
tally tally_of(const const_view& values);

struct change {
  std::int64_t position;  ///< In row-major order.
  std::string words;      ///< "5001 to 4992"
};

/// Compares exactly, whatever the two types are. All NaNs are equal. With `but_clamping`, a value
/// outside the range of the new type does not count.
std::optional<change> first_change(const const_view& before, const array& after, bool but_clamping);

/// A row or column index of triples that `to_coo` made.
inline std::int64_t index_at(const array& indices, std::int64_t position) {
  return static_cast<const std::uint32_t*>(indices.data())[position];
}

/// Which rows and columns have a value that is not zero, before rounding and after it. The marks
/// of a matrix's parts combine by bitwise or.
struct line_marks {
  /// `matrix` has no duplicates, and `rounded` has what its values became.
  line_marks(const coo_matrix& matrix, const array& rounded);

  std::vector<std::uint8_t> rows;
  std::vector<std::uint8_t> columns;
};

/// The first line that had values and has only zeros.
std::optional<std::int64_t> first_vanished(std::span<const std::uint8_t> marks);

}  // namespace mezzo::cli
