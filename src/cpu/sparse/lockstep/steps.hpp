// What the diagonal and window layouts share. Sixteen neighbouring rows run in lockstep, one in
// each lane. In a step, each row whose next column is close to the step's base gives one term.
#pragma once

#include <cstdint>

#include "core/memory.hpp"
#include "cpu/sparse/layout.hpp"
#include "cpu/sparse/packed_values.hpp"

namespace mezzo::cpu {

inline constexpr int lockstep_rows = 16;
inline constexpr int window_columns = 32;

struct step_block {
  static constexpr std::int64_t most_slots = 0;

  core::buffer<std::uint32_t> group_ends;  ///< In steps.
  core::buffer<std::int32_t> bases;
  /// For each step: a diagonal's bit for each lane that takes part, or a window's byte for each
  /// lane, with its offset and a top bit if it takes part.
  core::buffer<std::uint8_t> lanes;

  [[nodiscard]] std::int64_t nbytes() const {
    return group_ends.nbytes() + bases.nbytes() + lanes.nbytes();
  }
};

using step_kernel = void (*)(const step_block& steps, const slot_values& values,
                             const block_task& task);

enum class step_rule : std::uint8_t {
  diagonal,        ///< Lane i takes the column base + i.
  window,          ///< Any lane takes any of 32 columns, which are all in the matrix.
  aligned_window,  ///< The same from a multiple of 16, and so they may run past its end.
};

/// A `Form` for `packed`, but for its kernel.
struct lockstep_form {
  using arranged = step_block;
  static constexpr bool omits_ones = false;

  step_rule rule;

  [[nodiscard]] int variant() const { return static_cast<int>(rule); }
  static block_limits limits(const sparse::csr& matrix);
  step_block arrange(const sparse::csr& matrix, const block& part, slot_list& slots) const;
  static layout_needs needs(const product_kind& product, std::int64_t most_slots);

  static bool can_run(const product_kind& product);

  /// As `layout::cost`, given that of a slot at one column, four and eight.
  [[nodiscard]] double cost(const product_kind& product, double one, double four,
                            double eight) const;
  [[nodiscard]] bool fits(const sparse::operand& a) const;
};

}  // namespace mezzo::cpu
