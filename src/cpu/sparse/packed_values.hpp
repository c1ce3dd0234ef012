// A matrix's values in the order of a layout's slots. A slot is a stored or padded lane.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "cpu/sparse/blocks.hpp"
#include "sparse/operand.hpp"

namespace mezzo::cpu {

/// For each slot of a block, its term, counted from the block's first.
using slot_list = std::vector<std::uint32_t>;
inline constexpr std::uint32_t padding_slot = 0xffffffff;

/// Kernels may read so many values past a block's last.
inline constexpr std::int64_t values_past_the_end = 32;

struct slot_values {
  dtype type;             ///< f16, bf16, f32 or f64.
  const std::byte* data;  ///< Null if every value is one. Padding is zero otherwise.
  std::int64_t count;
};

/// A `value_stream` widens at least so many at a time.
inline constexpr std::int64_t widened_ahead = 512;

/// The bytes that it needs, to give up to `most_slots` at once.
inline std::int64_t room_for_values(std::int64_t most_slots, dtype sum_type) {
  return core::round_up(std::max(most_slots, widened_ahead), 16) * size_of(part_type(sum_type));
}

/// A type that holds the values exactly, with their scales applied.
dtype packed_type(const sparse::operand& a);

/// The slots that a layout may have for each term, if each takes `index_bytes` and a value. It may
/// add 8.5 bytes a term, and as much more as the matrix's type is wider than 16 bits.
double most_slots_per_term(const sparse::operand& a, double index_bytes);

class packed_values {
 public:
  /// If `omits_ones`, a matrix of ones stores nothing.
  packed_values(const sparse::operand& a, std::int64_t blocks, bool omits_ones);

  /// Threads may fill different blocks at once.
  void fill(std::int64_t number, const block& part, const slot_list& slots);

  [[nodiscard]] bool stores_nothing() const { return ones_; }
  [[nodiscard]] slot_values of(std::int64_t number) const {
    return {type_, blocks_[number].memory.data(), blocks_[number].count};
  }
  [[nodiscard]] std::int64_t nbytes() const;

 private:
  struct filled {
    core::buffer<std::byte> memory;
    std::int64_t count = 0;
  };

  const sparse::values& values_;
  dtype type_;
  bool ones_;
  std::vector<filled> blocks_;
};

}  // namespace mezzo::cpu
