// A second layout of a plan's column indices, for rows that resemble their neighbours, as in a mesh
// with several unknowns at each node. Rows go in bands, and a band reads and widens each row of B
// just once.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/memory.hpp"
#include "sparse/csr.hpp"

namespace mezzo::sparse {

struct plan;

/// The sums of three rows fill the registers, and a mesh often has three unknowns at each node.
inline constexpr int band_rows = 3;

/// A column's holders are the rows of the band that have it, with a bit for each.
inline constexpr unsigned all_holders = (1U << band_rows) - 1;

/// Its columns are sorted by their holders, and then ascend.
struct band {
  /// Counted from the block's first row. A band with too few repeats its first.
  std::array<std::uint16_t, band_rows> rows;
  /// How many columns have the holders 1, 2 and so on.
  std::array<std::uint16_t, all_holders> counts;

  [[nodiscard]] std::int64_t length_of(int row) const {
    std::int64_t length = 0;
    for (unsigned holders = 1; holders <= all_holders; ++holders) {
      if (((holders >> row) & 1U) != 0) length += counts[holders - 1];
    }
    return length;
  }
};

/// One of the plan's blocks. It has no bands if they would not pay.
struct banded_block {
  std::span<const band> bands;
  const index* columns;  ///< Followed by at least `index_padding` more.
  /// For each holder of each column, where its value lies, counted from the block's first.
  const std::uint16_t* positions;
};

struct banding {
  core::buffer<banded_block> blocks;  ///< Empty if none has bands.
  core::buffer<band> bands;
  core::buffer<index> columns;
  core::buffer<std::uint16_t> positions;

  /// How many fewer rows of B a product reads.
  [[nodiscard]] std::int64_t saved_reads() const;

  [[nodiscard]] std::int64_t nbytes() const {
    return blocks.nbytes() + bands.nbytes() + columns.nbytes() + positions.nbytes();
  }
};

/// The result depends on the plan alone.
banding make_bands(const plan& planned);

}  // namespace mezzo::sparse
