// Staged panels: a block of up to 1,024 rows takes B a stage at a time. A stage's rows are widened
// once into the first-level cache, and the block's rows then run over them four at a time, keeping
// their sums between stages. It suits pruned weights, whose columns are each used many times.
#pragma once

#include <array>
#include <cstdint>

#include "core/memory.hpp"
#include "cpu/sparse/layout.hpp"
#include "cpu/sparse/packed_values.hpp"

namespace mezzo::cpu {

extern const layout panels_layout;

inline constexpr int panel_lanes = 4;

/// An offset is this many times the number of a staged row, so that an address needs no shift. Row
/// zero has zeros, for padding.
inline constexpr int offsets_per_row = 32;

struct panel_group {
  std::uint16_t steps;
  /// Counted from the block's first. A lane with no row has the one after the block's last.
  std::array<std::uint16_t, panel_lanes> rows;
};

/// The first and the last of a block have a lane for every row.
struct panel_stage {
  std::uint32_t first_row;  ///< Of B.
  std::uint16_t rows;
  std::uint16_t groups;
};

struct panel_block {
  core::buffer<panel_stage> stages;
  core::buffer<panel_group> groups;
  core::buffer<std::uint16_t> offsets;
  std::int64_t most_slots = 0;

  [[nodiscard]] std::int64_t nbytes() const {
    return stages.nbytes() + groups.nbytes() + offsets.nbytes();
  }
};

inline constexpr int panel_vectors = 4;

/// A task's room has the stage, then the block's sums, and then its values. Each of the first two
/// takes so many bytes.
constexpr std::int64_t room_for_rows(std::int64_t rows) {
  return (rows + 1) * panel_vectors * core::cache_line;
}

struct panel_kernels {
  template <isa>
  static const panel_kernels& built_for();

  void (*multiply)(const panel_block& panel, int stage_rows, const slot_values& values,
                   const block_task& task);
};

}  // namespace mezzo::cpu
