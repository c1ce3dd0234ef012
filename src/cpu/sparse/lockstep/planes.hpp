// B's few columns as separate vectors of f32, so that a lockstep kernel can treat each as it does
// one.
#pragma once

#include <cstdint>

#include "core/matrix.hpp"
#include "core/memory.hpp"
#include "cpu/isa.hpp"

namespace mezzo::cpu {

struct column_planes {
  /// A kernel may load so many floats on either side of a plane, though it must not use them.
  static constexpr std::int64_t margin = 32;

  float* data = nullptr;  ///< On a cache line.
  std::int64_t pitch = 0;

  /// An odd number of cache lines, so that the planes do not compete for the same sets of a cache.
  static std::int64_t pitch_for(std::int64_t rows) {
    return core::round_up(rows + margin, 32) + 16;
  }
};

struct plane_kernels {
  template <isa>
  static const plane_kernels& built_for();

  /// `b` has 4 or 8 columns of f16, bf16 or f32, and no gaps. A whole vector is written to each
  /// plane.
  void (*split)(const core::const_matrix& b, const column_planes& to);
};

}  // namespace mezzo::cpu
