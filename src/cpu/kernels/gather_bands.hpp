// The sparse × dense kernel for rows in bands. A plain gather widens a vector for each
// multiply-add, and processors can do only half as many of the former. That is so for f16 alone:
// bf16 widens cheaply, but in registers that a band cannot spare.
#pragma once

#include "cpu/kernels/prelude.hpp"
#include "cpu/kernels/simd.hpp"
#include "cpu/kernels/tile.hpp"
#include "cpu/kernels/tile_writer.hpp"

namespace mezzo::cpu {

/// Steps through a block's bands, with a strip of B's columns that is one tile wide.
template <class Simd, int Vectors>
struct band_reader {
  using sums = tile<Simd, f16, sparse::band_rows, Vectors>;

  /// The hardware cannot follow columns that are sorted by their holders.
  static constexpr int lookahead = 16;

  const sparse::index* columns;
  const std::uint16_t* positions;
  const float* values;
  const std::byte* b;
  std::int64_t row_step;
  std::int64_t missing;

  template <unsigned Holders = 1>
  [[gnu::always_inline]] void add_band(sums& to, const sparse::band& band) {
    for (const auto* const end = columns + band.counts[Holders - 1]; columns != end; ++columns) {
      const std::byte* ahead = b + (columns[lookahead] * row_step);
      constexpr std::int64_t bytes = sums::full_width * sizeof(f16);
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < bytes; at += core::cache_line) __builtin_prefetch(ahead + at);
      std::array<float, sparse::band_rows> value{};
#pragma GCC unroll 4
      for (int j = 0; j < sparse::band_rows; ++j) {
        if (((Holders >> j) & 1U) != 0) value[j] = values[*positions++];
      }
      const auto* row = reinterpret_cast<const f16*>(b + (*columns * row_step));
      to.template multiply_add<Holders>(value.data(), row, missing);
    }
    if constexpr (Holders < sparse::all_holders) add_band<Holders + 1>(to, band);
  }
};

/// As `gather_tiles`.
template <class Simd, int Vectors>
[[gnu::noinline]] void gather_band_tiles(const gather_task& task, const sparse::banded_block& block,
                                         std::int64_t column, std::int64_t width,
                                         std::int64_t tiles) {
  using reader = band_reader<Simd, Vectors>;
  constexpr std::int64_t full_width = reader::sums::full_width;
  reader start{block.columns,        block.positions, static_cast<const float*>(task.values),
               task.b.at(0, column), task.b.row_step, full_width - width};
  const tile_writer<Simd, f16> out(task, column);
  for (const sparse::band& band : block.bands) {
    reader in = start;
    for (std::int64_t t = 0; t < tiles; ++t) {
      in = start;
      in.b += t * full_width * sizeof(f16);
      typename reader::sums sums;
      in.add_band(sums, band);
#pragma GCC unroll 4
      for (int j = 0; j < sparse::band_rows; ++j) {
        if (j > 0 && band.rows[j] == band.rows[0]) break;
        auto result = sums.part(j);
        if (out.adjusts()) [[unlikely]]
          out.adjust(result, band.length_of(j));
        out.write(result, band.rows[j], t * full_width, in.missing);
      }
    }
    start.columns = in.columns;
    start.positions = in.positions;
  }
}

/// Takes as many full tiles as fit, and then the narrowest that covers the rest. That one moves
/// back over its neighbour if need be, since a column's sum is the same in any tile.
template <class Simd, int Vectors = Simd::band_vectors>
void gather_bands_from(const gather_task& task, const sparse::banded_block& block,
                       std::int64_t column) {
  constexpr std::int64_t lanes = Simd::template lanes<f16>;
  constexpr std::int64_t full = Vectors * lanes;
  const std::int64_t total = task.b.columns;
  if (const std::int64_t tiles = (total - column) / full; tiles > 0) {
    gather_band_tiles<Simd, Vectors>(task, block, column, full, tiles);
    column += tiles * full;
  }
  if (column == total) return;
  if constexpr (Vectors > fewest_band_vectors) {
    if (total - column <= full - lanes) {
      return gather_bands_from<Simd, Vectors - 1>(task, block, column);
    }
  }
  const std::int64_t width = std::min(total, full);
  gather_band_tiles<Simd, Vectors>(task, block, total - width, width, 1);
}

template <class Simd>
void gather_bands(const gather_task& given, const sparse::banded_block& block) {
  if constexpr (Simd::most_vectors >= fewest_band_vectors) {
    gather_task task = given;
    task.b = given.b.parts();
    task.out = given.out.parts();
    gather_bands_from<Simd>(task, block, 0);
    if (task.stream) Simd::end_streaming();
  }
}

}  // namespace mezzo::cpu
