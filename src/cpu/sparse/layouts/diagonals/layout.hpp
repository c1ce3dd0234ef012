// Diagonals: 16 rows run in lockstep, and each step is a stretch of one diagonal. Its elements of B
// are then one load, and it needs no index but a base and a mask. It suits stencils and regular
// meshes.
#pragma once

#include "cpu/sparse/lockstep/steps.hpp"

namespace mezzo::cpu {

extern const layout diagonals_layout;

struct diagonal_kernels {
  template <isa>
  static const diagonal_kernels& built_for();

  step_kernel multiply;
};

}  // namespace mezzo::cpu
