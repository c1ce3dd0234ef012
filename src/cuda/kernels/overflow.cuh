// Tells the host of a result that is not finite, though the numbers that went into it are.
//
// Only a thread whose sums are large reads back what it wrote, and only if some of that is not
// finite does it look at its operands again. Bit i of a mask stands for number i of a pack.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>

#include "core/overflow_flag.hpp"
#include "cuda/kernels/packs.cuh"

namespace mezzo::cuda::kernels {

/// Sums of doubles are never watched.
template <class Real, std::size_t N>
__device__ bool may_overflow(const core::overflow_flag& flag, const std::array<Real, N>& sums) {
  if (!std::same_as<Real, float> || flag.word == nullptr) return false;
  Real squares = 0;
#pragma unroll
  for (std::size_t i = 0; i < N; ++i) squares = std::fma(sums[i], sums[i], squares);
  return !(squares < flag.safe_squares);
}

template <class Real, std::size_t N>
__device__ unsigned not_finite(const std::array<Real, N>& numbers) {
  unsigned mask = 0;
#pragma unroll
  for (std::size_t i = 0; i < N; ++i) mask |= std::isfinite(numbers[i]) ? 0 : 1U << i;
  return mask;
}

/// Both masks come from `not_finite`. Either part of a complex operand may reach both of a result.
__device__ inline void report_overflow(const core::overflow_flag& flag, unsigned written,
                                       unsigned operands, bool complex) {
  if (complex) operands |= ((operands & 0x55U) << 1) | ((operands & 0xaaU) >> 1);
  if ((written & ~operands) != 0) *flag.word = flag.serial;
}

/// The mask for numbers that have been written. It is a call, so that it is compiled once.
template <int N>
__device__ __noinline__ unsigned not_finite_in(const operand& y, place at) {
  return not_finite(load<float, N>(y, at));
}

}  // namespace mezzo::cuda::kernels
