// The argument structs and launch functions of the kernels that plan a sparse matrix.
//
// An entry's *key* has its row in the high bits and its column in the low bits. Once the keys are
// sorted, the same kernels finish a new matrix, a transpose, or a matrix that keeps another's
// repeats. The host learns no size until the end, so each array has room for the most that it could
// hold.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cuda/kernels/arguments.hpp"
#include "gpu/run_rules.hpp"

namespace mezzo::cuda::kernels {

using key = std::uint64_t;

inline constexpr int most_passes = gpu::passes_for(std::int64_t{1} << 31);

/// Everything that the host reads back after planning. It starts as zeros.
struct summary {
  std::uint32_t has_bad_index;
  std::uint32_t is_reordered;
  std::uint32_t has_repeats;
  std::uint32_t nnz;
  std::uint32_t slots;
  std::uint32_t runs;
  std::array<std::uint32_t, most_passes> joins;
  /// Distinct column groups in each sampled stretch, summed. Gives the scatter.
  std::uint32_t column_groups;

  std::uint32_t has_unusual_value;  ///< The host must store the values instead.
  std::uint32_t underflows;
  std::uint32_t over_tolerance;  ///< The rows and columns that underflow may have harmed.
};

struct integers {
  const std::byte* data;
  std::int64_t step;
  int bytes;
  bool is_signed;
};

/// The sort's input: each key, and its original position in `numbers`.
struct keyed {
  key* keys;
  sparse::index* numbers;
  int column_bits;
};

struct read_arguments {
  integers row_indices;  ///< Or the row offsets, if they are `compressed`.
  integers column_indices;
  bool compressed;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t entries;
  keyed to;
  summary* found;
};

/// A group of this many lanes shares each run. Together they read a 32-byte sector of column
/// indices.
inline constexpr int run_lanes = 8;

struct run_terms {
  const gpu::run* runs;
  std::int64_t run_count;
  const sparse::index* columns;
  /// See `gpu::resident_order`. Either pointer may be null.
  const sparse::index* sources;
  const sparse::index* starts;
};

/// Writes a key for each term, or for each entry if `from.starts` is set.
struct rekey_arguments {
  run_terms from;
  bool transposes;
  keyed to;
};

/// marks[i] tells whether key i starts a term. One more mark follows, for the scan's total.
struct mark_arguments {
  const key* keys;
  std::int64_t count;
  sparse::index* marks;
};

/// One array of counts, whose prefix sums give the position of every run and join. Its sections
/// hold the number of runs in each long row, then a 1 for each short row, then each long row's
/// joins for each pass. A long row is indexed by its *cell*: the row offset divided by
/// `longest_run`. Cells are unique to long rows, and ascend with them.
struct run_counts {
  sparse::index* counts;  ///< It starts as zeros.
  sparse::index* row_offsets;
  sparse::index* cell_rows;
  std::int64_t rows;
  std::int64_t cells;
  int passes;

  [[nodiscard]] constexpr std::int64_t start_of_pass(int pass) const {
    return rows + ((pass + 1) * cells);
  }
  [[nodiscard]] constexpr std::int64_t size() const { return start_of_pass(passes) + 1; }
};

struct term_arguments {
  keyed sorted;
  std::int64_t count;
  const sparse::index* terms_before;  ///< The scanned marks. Null if repeats are kept.
  sparse::index* columns;
  sparse::index* sources;  ///< Or null.
  sparse::index* starts;   ///< Only with `terms_before`.
  run_counts table;
  summary* found;
};

inline constexpr int window_threads = 512;

/// Each thread block builds and sorts one window of runs. Unused room is filled with empty runs.
struct cut_arguments {
  run_counts table;  ///< After the prefix sum.
  gpu::run* runs;
  std::int64_t room;
  gpu::join* joins;
  summary* found;
};

/// Estimates the scatter from sampled stretches of the column indices. Each thread hashes one
/// column into its stretch's bitmap in `tables`.
struct scatter_arguments {
  static constexpr std::int64_t stretch = 2048;
  static constexpr int table_bits = 16;
  static constexpr std::int64_t table_words = (1 << table_bits) / 32;

  const sparse::index* columns;
  std::int64_t stretches;
  std::uint32_t* tables;  ///< They start as zeros.
  summary* found;
};

struct number_arguments {
  const sparse::index* sources;
  const sparse::index* starts;  ///< Or null.
  std::int64_t entries;
  std::int64_t nnz;
  sparse::index* term_numbers;
};

/// The underflow error of a row or column, less the error that it tolerates, in fixed point. The
/// amount is signed, but atomicAdd needs an unsigned type.
using excess_error = unsigned long long;  // NOLINT(google-runtime-int)

/// The largest error that underflow can cause in one number is 2^excess_error_bits units.
inline constexpr int excess_error_bits = 10;

struct store_arguments {
  run_terms terms;
  const std::byte* given;
  std::int64_t given_step;
  dtype given_part;
  bool complex_given;
  bool conjugate;
  bool were_long_integers;

  std::byte* stored;
  dtype stored_part;
  bool complex_stored;
  double roundoff;
  double tolerated;  ///< The error allowed in a row or column, relative to its sum of magnitudes.
  double per_unit;   ///< Multiplies an error to give the units of `excess_error`.

  excess_error* row_excess;  ///< Zeroed. If null, any underflow error sets `has_unusual_value`.
  excess_error* column_excess;
  summary* found;
};

cudaError_t read_entries(const grid& on, const read_arguments& arguments);
cudaError_t rekey(const grid& on, const rekey_arguments& arguments);
cudaError_t mark_terms(const grid& on, const mark_arguments& arguments);
cudaError_t write_terms(const grid& on, const term_arguments& arguments);
cudaError_t cut_runs(const grid& on, const cut_arguments& arguments);
cudaError_t count_column_groups(const grid& on, const scatter_arguments& arguments);
cudaError_t number_terms(const grid& on, const number_arguments& arguments);
cudaError_t round_values(const grid& on, const store_arguments& arguments);
cudaError_t subtract_tolerances(const grid& on, const store_arguments& arguments);

}  // namespace mezzo::cuda::kernels
