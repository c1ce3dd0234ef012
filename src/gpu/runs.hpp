// A sparse matrix's rows, cut up for a device with thousands of threads.
//
// Each run of the reproducible order is one task for a few lanes. A row of several runs leaves
// their sums in neighbouring slots of scratch memory, and these are then joined as a binary tree,
// several of its levels at a time. Nothing is added atomically.
#pragma once

#include <cstdint>
#include <vector>

#include "sparse/csr.hpp"

namespace mezzo::gpu {

using sparse::csr;
using sparse::index;

struct alignas(16) run {
  static constexpr index whole_row = ~index{0};
  static constexpr int length_bits = 8;

  std::uint64_t span;  ///< The position of its first entry, and below that its length.
  index row;
  index slot;  ///< Or `whole_row`.

  [[nodiscard]] constexpr std::int64_t first() const {
    return static_cast<std::int64_t>(span >> length_bits);
  }
  [[nodiscard]] constexpr int length() const { return static_cast<int>(span % (1 << length_bits)); }
};

/// Adds some sums into the first of them. In pass p they lie `fan_in` to the p slots apart.
struct join {
  static constexpr int fan_in = 16;

  index row;
  index slot;
  index sums;
  index row_length;  ///< Zero unless this completes the row.
};

struct run_list {
  /// Parts of long rows come first, as they take longest. Neighbours have similar lengths, so that
  /// the lanes of a warp finish together.
  std::vector<run> runs;
  std::vector<std::vector<join>> passes;
  std::int64_t slots = 0;
};

run_list cut_into_runs(const csr& matrix);

}  // namespace mezzo::gpu
