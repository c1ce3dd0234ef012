// The places of the entries in one orientation of a sparse matrix, laid out for products.
//
// The entries are cut into blocks of about equal work, which are the tasks that threads share. A
// block is either a run of whole rows or one piece of a long row. Where the cuts fall depends on
// the matrix alone, never on the number of threads, so the order of every sum is fixed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include "core/lazy.hpp"
#include "core/memory.hpp"
#include "sparse/bands.hpp"
#include "sparse/csr.hpp"
#include "sparse/order.hpp"

namespace mezzo::sparse {

/// Longer rows are cut into pieces of this many entries, which are summed apart and then joined.
inline constexpr std::int64_t piece_entries = 2048;

/// A block's values, widened, and its indices then fit the first-level cache beside rows of B.
inline constexpr std::int64_t usual_block_entries = 4096;
/// A block runs on until its last band is full.
inline constexpr std::int64_t max_block_entries =
    usual_block_entries + ((band_rows - 1) * piece_entries);
inline constexpr std::int64_t max_block_rows = std::int64_t{170} * band_rows;

/// Kernels may read this many column indices past the last entry, to prefetch. They are zero.
inline constexpr std::int64_t index_padding = 128;

/// A row within its block. A block whose rows keep changing length lists them from shortest to
/// longest, so that a kernel's inner loop keeps one trip count and its branch is predicted. The
/// column indices follow that order, while the values stay in CSR order.
struct segment {
  std::uint16_t row;  ///< Counted from the block's first row.
  std::uint16_t length;
  std::uint16_t first;  ///< The position of its first value, counted from the block's.
};

struct block {
  static constexpr std::int64_t whole_rows = -1;

  std::int64_t first_entry;
  std::int64_t first_row;
  std::int64_t piece;  ///< Its number among all the plan's pieces, or `whole_rows`.
  std::int32_t entries;
  std::int32_t rows;
};

struct long_row {
  std::int64_t row;
  std::int64_t first_entry;
  std::int64_t entries;
  std::int64_t first_piece;
  std::int64_t pieces;
};

struct plan {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;
  core::buffer<index> column_indices;
  /// One for each row, so a block's start at its first row. A long row's is all zeros.
  core::buffer<segment> segments;
  core::buffer<block> blocks;
  core::buffer<long_row> long_rows;
  std::int64_t pieces;
  /// The share of entries whose column is far from all that were used shortly before. It is near
  /// zero for a mesh and near one for a random graph.
  double scatter;
  std::unique_ptr<core::lazy<banding>> banded;

  /// Built on first use.
  [[nodiscard]] const banding& bands() const {
    return banded->get([&] { return make_bands(*this); });
  }

  [[nodiscard]] std::int64_t nbytes() const;

  [[nodiscard]] const long_row& long_row_of(const block& piece) const {
    return *std::ranges::lower_bound(long_rows, piece.first_row, {}, &long_row::row);
  }

  /// Calls `body(row, position of its first value, its columns)` for each row of a block, in the
  /// order of the column indices. A piece counts as a row.
  template <class Body>
  void for_each_row(const block& part, const Body& body) const {
    const index* next = &column_indices[part.first_entry];
    for (const segment each : std::span(&segments[part.first_row], part.rows)) {
      const std::size_t length = part.piece == block::whole_rows ? each.length : part.entries;
      body(part.first_row + each.row, part.first_entry + each.first, std::span(next, length));
      next += length;
    }
  }
};

/// Multiplicative, so that the planes of a power-of-two grid do not collide.
inline index hashed(index number, int bits) { return (number * 0x9e3779b1U) >> (32 - bits); }

plan make_plan(const csr& matrix);

/// Undoes make_plan.
csr to_csr(const plan& planned);

}  // namespace mezzo::sparse
