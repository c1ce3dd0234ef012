// Skinny GEMM: a few rows times a big matrix, which is read once, unpacked, and widened in
// registers.
#pragma once

#include "cpu/kernels/prelude.hpp"
#include "cpu/kernels/simd.hpp"
#include "cpu/kernels/stored_type.hpp"

namespace mezzo::cpu {

/// Dot products of `Few` rows with `Columns` dense columns of the big matrix. With `ViaHalf`, each
/// cache line of 8-bit floats first becomes f16s, and the rows must have been scaled by
/// `half_gain<T>`.
///
/// With one or two rows, memory is the limit, and it is faster in a few long streams than in many
/// short ones. So if the columns have no gaps between them, such a tile's columns are spread evenly
/// over the matrix, and the next tile takes the column after each.
template <class Simd, class T, int Few, int Columns, bool ViaHalf = sizeof(T) == 1>
class dot_tile {
 public:
  /// Prefetches what the next tile reads meanwhile. The `groups` calls on these columns split the
  /// prefetching.
  [[gnu::noinline]] static void run(const skinny_task& task, std::int64_t row, std::int64_t index,
                                    std::int64_t group, std::int64_t groups) {
    const std::int64_t column = is_spread(task) ? index : index * Columns;
    dot_tile tile(task, row, column);
    const std::int64_t depth = task.big.rows;
    const std::int64_t ahead = is_spread(task) ? 1024 : Columns * task.big.column_step;
    std::int64_t k = 0;
    for (std::int64_t wait = group; k + per_line <= depth; k += per_line) {
      if (wait-- == 0) {
        wait = groups - 1;
#pragma GCC unroll 8
        for (const T* each : tile.big_) core::prefetch(each + k, ahead);
      }
      tile.take_line(k);
    }
    for (; k < depth; k += lanes) tile.take_rest(k, depth);

#pragma GCC unroll 24
    for (int i = 0; i < Few * Columns; ++i) {
      const std::int64_t down = row + (i / Columns);
      const std::int64_t across = column + (i % Columns * spacing(task));
      if (down >= task.few.rows || across >= task.big.columns) continue;
      *reinterpret_cast<sum*>(task.sums.at(down, across)) += Simd::add_lanes(tile.sums_[i])[0];
    }
  }

 private:
  using sum = sum_type<T>;
  using vector = typename Simd::template vector<sum>;
  static constexpr std::int64_t lanes = Simd::template lanes<T>;
  static constexpr std::int64_t per_line = core::cache_line / sizeof(T);

  [[gnu::always_inline]] static bool is_spread(const skinny_task& task) {
    return Few <= 2 && task.big.column_step == task.big.rows * std::int64_t{sizeof(T)};
  }

  /// The distance between a tile's columns.
  [[gnu::always_inline]] static std::int64_t spacing(const skinny_task& task) {
    return is_spread(task) ? core::divide_up(task.big.columns, Columns) : 1;
  }

  /// A tile that overhangs the matrix repeats the last row or column.
  [[gnu::always_inline]] dot_tile(const skinny_task& task, std::int64_t row, std::int64_t column) {
#pragma GCC unroll 8
    for (int i = 0; i < Few; ++i) {
      few_[i] = reinterpret_cast<const sum*>(task.few.at(std::min(row + i, task.few.rows - 1), 0));
    }
#pragma GCC unroll 8
    for (int j = 0; j < Columns; ++j) {
      const std::int64_t across = std::min(column + (j * spacing(task)), task.big.columns - 1);
      big_[j] = reinterpret_cast<const T*>(task.big.at(0, across));
    }
  }

  // NOLINTBEGIN(*-avoid-c-arrays): std::array drops vector_size.
  [[gnu::always_inline]] void take_line(std::int64_t k) {
    [[maybe_unused]] alignas(core::cache_line) std::uint16_t halves[Columns][per_line];
    if constexpr (ViaHalf) {
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
#pragma GCC unroll 8
        for (std::int64_t at = 0; at < per_line; at += 2 * lanes) {
          Simd::store(&halves[j][at],
                      Simd::template place_in_half<T>(Simd::extend_two(big_[j] + k + at)));
        }
      }
      asm("" : "+m"(halves));  // Widening from memory takes fewer shuffles than from a register.
    }
#pragma GCC unroll 2
    for (std::int64_t at = 0; at < per_line; at += lanes) {
      vector wide[Columns];
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
        if constexpr (ViaHalf) {
          wide[j] = Simd::template widen<f16>(&halves[j][at]);
        } else {
          wide[j] = Simd::template widen<T>(big_[j] + k + at);
        }
      }
      advance<false>(k + at, wide, 0);
    }
  }

  /// The last vector is moved back to end with the column, and the lanes already summed are masked.
  [[gnu::always_inline]] void take_rest(std::int64_t k, std::int64_t depth) {
    const std::int64_t at = std::min(k, depth - lanes);
    vector wide[Columns];
#pragma GCC unroll 8
    for (int j = 0; j < Columns; ++j) {
      wide[j] = Simd::template widen<T>(big_[j] + at);
      if constexpr (ViaHalf) wide[j] /= half_gain<T>;
    }
    advance<true>(at, wide, static_cast<sum>(k - at));
  }

  template <bool Masked>
  [[gnu::always_inline]] void advance(std::int64_t k, const vector* wide, sum done) {
    const auto fresh = Simd::template lane_numbers<sum>() >= done;
#pragma GCC unroll 8
    for (int i = 0; i < Few; ++i) {
      const auto x = reinterpret_cast<vector>(
          Simd::in_register(Simd::template load<typename Simd::words>(few_[i] + k)));
#pragma GCC unroll 8
      for (int j = 0; j < Columns; ++j) {
        vector& total = sums_[(i * Columns) + j];
        const vector more = Simd::multiply_add(x, wide[j], total);
        total = Masked ? (fresh ? more : total) : more;
      }
    }
  }

  std::array<const sum*, Few> few_{};
  std::array<const T*, Columns> big_{};
  vector sums_[Few * Columns] = {};
  // NOLINTEND(*-avoid-c-arrays)
};

template <class Simd, class T>
class skinny {
 public:
  static void run(const skinny_task& task) {
    if (task.big.has_dense_columns() && task.big.rows >= lanes) {
      by_dots(task);
      return;
    }
    constexpr int together = 8;
    std::int64_t k = 0;
    for (; k + together <= task.big.rows; k += together) add_rows<together>(task, k);
    for (; k < task.big.rows; ++k) add_rows<1>(task, k);
  }

 private:
  using sum = sum_type<T>;
  using vector = typename Simd::template vector<sum>;
  static constexpr std::int64_t lanes = Simd::template lanes<T>;

  template <int Few, int Columns, bool ViaHalf = sizeof(T) == 1>
  static void in_tiles(const skinny_task& task) {
    const std::int64_t groups = core::divide_up(task.few.rows, Few);
    for (std::int64_t tile = 0; tile * Columns < task.big.columns; ++tile) {
      for (std::int64_t group = 0; group < groups; ++group) {
        dot_tile<Simd, T, Few, Columns, ViaHalf>::run(task, group * Few, tile, group, groups);
      }
    }
  }

  /// Multiplies the rows by `half_gain<T>`, unless that would overflow.
  static bool scale_up(const core::matrix& few) {
    constexpr float limit = std::numeric_limits<float>::max() / half_gain<T>;
    int too_large = 0;
    for (std::int64_t i = 0; i < few.rows; ++i) {
      const auto* x = reinterpret_cast<const float*>(few.at(i, 0));
      for (std::int64_t k = 0; k < few.columns; ++k)
        too_large |= __builtin_fabsf(x[k]) > limit ? 1 : 0;
    }
    if (too_large != 0) return false;
    for (std::int64_t i = 0; i < few.rows; ++i) {
      auto* x = reinterpret_cast<float*>(few.at(i, 0));
      for (std::int64_t k = 0; k < few.columns; ++k) x[k] *= half_gain<T>;
    }
    return true;
  }

  /// The tile's shape does not change the order of any sum.
  static void by_dots(const skinny_task& task) {
    constexpr int registers = Simd::tile_rows * 2;  // Those available for sums.
    constexpr int columns = registers == 24 ? 6 : 4;
    if constexpr (half_gain<T> != 1) {
      if (!scale_up(task.few)) return in_tiles<1, columns, false>(task);
    }
    constexpr int most = registers / 3;
    const std::int64_t rows = core::divide_up(task.few.rows, core::divide_up(task.few.rows, most));
    if (rows == 1) return in_tiles<1, columns>(task);
    if (rows == 2) return in_tiles<2, columns>(task);
    if constexpr (registers == 24) {
      if (rows <= 4) return in_tiles<4, columns>(task);
      if (rows <= 6) return in_tiles<6, 4>(task);
    }
    in_tiles<most, 3>(task);
  }

  /// Adds multiples of `Count` dense rows of the big matrix to each row of the sums.
  template <int Count>
  static void add_rows(const skinny_task task, std::int64_t k) {
    const std::int64_t step = task.big.row_step;
    for (std::int64_t column = 0; column < task.big.columns; column += lanes) {
      const std::byte* from = task.big.at(k, column);
      const std::int64_t left = task.big.columns - column;
      vector wide[Count];  // NOLINT(*-avoid-c-arrays): std::array drops vector_size.
      if (left >= lanes) {
#pragma GCC unroll 8
        for (int i = 0; i < Count; ++i) {
          core::prefetch(from, (Count + i) * step);
          wide[i] = Simd::template widen<T>(from + (i * step));
        }
      } else {
#pragma GCC unroll 8
        for (int i = 0; i < Count; ++i) {
          wide[i] = Simd::template widen_first<T>(from + (i * step), left);
        }
      }
      for (std::int64_t row = 0; row < task.few.rows; ++row) {
        const auto* x = reinterpret_cast<const sum*>(task.few.at(row, 0)) + k;
        std::byte* to = task.sums.at(row, column);
        auto total = Simd::template load<vector>(to);
#pragma GCC unroll 8
        for (int i = 0; i < Count; ++i)
          total = Simd::multiply_add(Simd::broadcast(x[i]), wide[i], total);
        Simd::store(to, total);
      }
    }
  }
};

template <class Simd>
void multiply_skinny(const skinny_task& task) {
  run_on<skinny, Simd>(task.big.type, task);
}

}  // namespace mezzo::cpu
