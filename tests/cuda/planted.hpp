// Small kernels, some of them wrong on purpose.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

enum class planted : std::uint8_t {
  reversal,  ///< Of a block's numbers, through shared memory.
  reversal_without_barrier,
  divergent_barrier,
  overrun,
  shared_overrun,
  group_sums,  ///< Groups of eight lanes loop for different times, each with its own mask.
  absent_lane,
  source_outside_mask,
};

inline constexpr int planted_threads = 64;

/// One block, with a number for each thread.
cudaError_t launch(planted which, int* numbers);
