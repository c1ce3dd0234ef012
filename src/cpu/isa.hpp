// The instruction sets, and the way to the kernels that were built for each.
#pragma once

#include <cstdint>

namespace mezzo::cpu {

enum class isa : std::uint8_t { portable, avx2, avx512, neon };

/// The kernels of a table, which declares `template <isa> static const Table& built_for()`. A file
/// named kernels.cpp is built once for each instruction set, and defines that function.
template <class Table>
const Table& kernels_for([[maybe_unused]] isa set) {
#ifdef __x86_64__
  if (set == isa::avx512) return Table::template built_for<isa::avx512>();
  if (set == isa::avx2) return Table::template built_for<isa::avx2>();
#elif defined(__aarch64__)
  if (set == isa::neon) return Table::template built_for<isa::neon>();
#endif
  return Table::template built_for<isa::portable>();
}

/// The same for a short_kernels.cpp, whose vectors have at most 32 bytes. AVX-512 runs AVX2's.
template <class Table>
const Table& short_kernels_for([[maybe_unused]] isa set) {
#ifdef __x86_64__
  if (set != isa::portable) return Table::template built_for<isa::avx2>();
#elif defined(__aarch64__)
  if (set == isa::neon) return Table::template built_for<isa::neon>();
#endif
  return Table::template built_for<isa::portable>();
}

}  // namespace mezzo::cpu
