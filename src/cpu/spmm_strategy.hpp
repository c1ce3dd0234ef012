// Decides how a sparse product runs, from the structure of A and the layouts of B and C.
// Only the kernel decides the bits of the result, and the layouts play no part in choosing it.
#pragma once

#include <cstdint>
#include <string>

#include "core/backend.hpp"
#include "core/parallel.hpp"
#include "cpu/kernel_set.hpp"

namespace mezzo::cpu {

struct spmm_strategy {
  const sparse_kernels* kernels;
  /// B is one column, which has a kernel of its own. Otherwise it is padded to a vector if need be.
  bool one_column;
  /// Null, unless the blocks that have bands are to use them.
  const sparse::banding* bands;
  /// Columns in one vector of sums.
  std::int64_t lanes;
  std::int64_t vectors_per_tile;
  /// The type in which the kernel reads B.
  dtype b_type;
  /// B is taken this many columns at a time. The last panel may be up to half a tile wider.
  std::int64_t panel_width;
  /// Each panel is first copied to contiguous, aligned scratch.
  bool pack;
  /// The kernel writes C itself, not scratch from which C is then updated.
  bool direct;
  bool stream;
  int lookahead;
  int threads;

  [[nodiscard]] std::int64_t tile_width() const { return lanes * vectors_per_tile; }
};

spmm_strategy choose_strategy(const core::spmm_problem& problem, const kernel_set& kernels);

/// For `steps` entries and rows, each of which takes `vectors` vectors of products.
int threads_for_gather(std::int64_t steps, std::int64_t vectors);

/// For the blocks of a gather of so many columns.
core::task_length length_of_blocks(const sparse::plan& a, std::int64_t columns);

/// How many entries ahead an SDDMM should prefetch rows of y, or zero.
int sampling_lookahead(const sparse::plan& a, const core::const_matrix& y);

std::string describe(const spmm_strategy& how, const core::spmm_problem& problem,
                     const kernel_set& kernels);

}  // namespace mezzo::cpu
