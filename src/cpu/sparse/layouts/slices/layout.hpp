// Sorted slices (SELL-C-σ): a block's rows are sorted by length, and eight at a time run in
// lockstep. No row's end costs a mispredicted branch or a sum across lanes. It suits any matrix, at
// few columns.
#pragma once

#include <array>
#include <cstdint>

#include "core/memory.hpp"
#include "cpu/sparse/layout.hpp"
#include "cpu/sparse/packed_values.hpp"

namespace mezzo::cpu {

extern const layout slices_layout;

inline constexpr int slice_lanes = 8;

struct slice {
  std::uint16_t full_steps;     ///< In which every lane has a term.
  std::uint16_t partial_steps;  ///< They follow, and each has a mask.
  /// Counted from the block's first. A lane with no row has the one after the block's last.
  std::array<std::uint16_t, slice_lanes> rows;

  /// A row that is much longer than the next is dealt out to all of a slice's lanes.
  [[nodiscard]] bool is_one_row() const { return rows[0] == rows[1]; }
};

struct slice_block {
  core::buffer<slice> slices;  ///< Empty rows are in none.
  core::buffer<std::uint8_t> masks;
  /// For each slot, counted from `first_column`: in 16 bits if they all fit, and otherwise in 32.
  core::buffer<std::byte> columns;
  std::int64_t first_column = 0;
  bool short_columns = false;
  bool has_empty_rows = false;
  std::int64_t most_slots = 0;

  [[nodiscard]] std::int64_t nbytes() const {
    return slices.nbytes() + masks.nbytes() + columns.nbytes();
  }
};

struct slice_kernels {
  template <isa>
  static const slice_kernels& built_for();

  /// AVX-512's takes only rows of sums that fill its vectors.
  void (*multiply)(const slice_block& slices, const slot_values& values, const block_task& task);
};

}  // namespace mezzo::cpu
