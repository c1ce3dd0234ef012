// Turns entries into keys, and sorted keys into terms, runs and joins. A thread takes one entry,
// row or run, and finds the rest by binary search, so a hub or a stretch of empty rows is no slower
// than any other part.
#include <utility>

#include "cuda/kernels/planning.cuh"

namespace mezzo::cuda::kernels {
namespace {

using sparse::index;

template <class Signed>
__device__ std::uint64_t extended(const std::byte* address, bool is_signed) {
  const auto bits = *reinterpret_cast<const std::make_unsigned_t<Signed>*>(address);
  return is_signed ? static_cast<std::uint64_t>(static_cast<Signed>(bits)) : bits;
}

/// A negative number becomes larger than any size.
__device__ std::uint64_t element(const integers& all, std::int64_t i) {
  const std::byte* const address = all.data + (i * all.step);
  switch (all.bytes) {
    // NOLINTNEXTLINE(bugprone-branch-clone): the types differ.
    case 1: return extended<std::int8_t>(address, all.is_signed);
    case 2: return extended<std::int16_t>(address, all.is_signed);
    case 4: return extended<std::int32_t>(address, all.is_signed);
    default: return extended<std::int64_t>(address, all.is_signed);
  }
}

__device__ bool is_good_offset(const read_arguments& with, std::int64_t row) {
  const std::uint64_t offset = element(with.row_indices, row);
  const bool rises = row == 0 ? offset == 0 : offset >= element(with.row_indices, row - 1);
  return rises && (row < with.rows || std::cmp_equal(offset, with.entries));
}

__device__ void write_key(const keyed& to, std::int64_t i, key row, key column) {
  to.keys[i] = (row << to.column_bits) | column;
  to.numbers[i] = static_cast<index>(i);
}

// A bad entry gets the key zero, so that the kernels that follow stay within their arrays.
__global__ void __launch_bounds__(block_threads) read_kernel(const read_arguments with) {
  const std::int64_t i = thread_number();
  if (with.compressed && i <= with.rows && !is_good_offset(with, i))
    raise_flag(with.found->has_bad_index);
  if (i >= with.entries) return;
  const auto ends_before = [&](index row) {
    return element(with.row_indices, row + 1) <= static_cast<std::uint64_t>(i);
  };
  const key row =
      with.compressed ? first_not(with.rows, ends_before) : element(with.row_indices, i);
  const key column = element(with.column_indices, i);
  const bool inside = std::cmp_less(row, with.rows) && std::cmp_less(column, with.columns);
  if (!inside) raise_flag(with.found->has_bad_index);
  write_key(with.to, i, inside ? row : 0, inside ? column : 0);
}

__global__ void __launch_bounds__(block_threads) rekey_kernel(const rekey_arguments with) {
  const index* const starts = with.from.starts;
  for_each_term(with.from, [&](index row, index column, std::int64_t term) {
    const std::int64_t end = starts != nullptr ? starts[term + 1] : term + 1;
    for (std::int64_t i = starts != nullptr ? starts[term] : term; i < end; ++i) {
      write_key(with.to, i, with.transposes ? column : row, with.transposes ? row : column);
    }
  });
}

__device__ bool is_repeat(const key* keys, std::int64_t i) {
  return i > 0 && keys[i] == keys[i - 1];
}

__global__ void __launch_bounds__(block_threads) mark_kernel(const mark_arguments with) {
  const std::int64_t i = thread_number();
  if (i <= with.count) with.marks[i] = i < with.count && !is_repeat(with.keys, i) ? 1 : 0;
}

/// The term number of sorted entry `i`, which must not be a repeat that is summed.
__device__ index term_at(const term_arguments& with, std::int64_t i) {
  return with.terms_before != nullptr ? with.terms_before[i] : static_cast<index>(i);
}

__device__ void write_term(const term_arguments& with, std::int64_t i) {
  if (with.sources != nullptr) {
    const index source = with.sorted.numbers[i];
    with.sources[i] = source;
    if (std::cmp_not_equal(source, i)) raise_flag(with.found->is_reordered);
  }
  if (is_repeat(with.sorted.keys, i)) {
    raise_flag(with.found->has_repeats);
    if (with.terms_before != nullptr) return;
  }
  const index term = term_at(with, i);
  const key column_mask = (key{1} << with.sorted.column_bits) - 1;
  with.columns[term] = static_cast<index>(with.sorted.keys[i] & column_mask);
  if (with.starts != nullptr) with.starts[term] = static_cast<index>(i);
}

__device__ index offset_of(const term_arguments& with, key row) {
  const key least = row << with.sorted.column_bits;
  return term_at(with, first_not(with.count, [&](index i) { return with.sorted.keys[i] < least; }));
}

__device__ index groups_of(index count, std::int64_t each) {
  return static_cast<index>((count + each - 1) / each);
}

__device__ void count_runs(const term_arguments& with, std::int64_t row) {
  const run_counts& table = with.table;
  const index first = offset_of(with, row);
  const index length = offset_of(with, row + 1) - first;
  table.row_offsets[row] = first;
  if (length <= gpu::longest_run) {
    table.counts[table.cells + row] = 1;
    return;
  }
  const std::int64_t cell = first / gpu::longest_run;
  index sums = groups_of(length, gpu::longest_run);
  table.cell_rows[cell] = static_cast<index>(row);
  table.counts[cell] = sums;
  for (int pass = 0; sums > 1; ++pass, sums = groups_of(sums, gpu::join::fan_in)) {
    table.counts[table.start_of_pass(pass) + cell] = groups_of(sums - 1, gpu::join::fan_in);
  }
}

__global__ void __launch_bounds__(block_threads) term_kernel(const term_arguments with) {
  const std::int64_t i = thread_number();
  if (i < with.count) write_term(with, i);
  if (i < with.table.rows) count_runs(with, i);
  if (i > 0) return;
  const index nnz = term_at(with, with.count);
  with.found->nnz = nnz;
  with.table.row_offsets[with.table.rows] = nnz;
  if (with.starts != nullptr) with.starts[nnz] = static_cast<index>(with.count);
}

/// Computes the run at `position` in the run list, before sorting. For a run of a long row, it also
/// writes the joins that start at the run's slot.
__device__ gpu::run run_at(const cut_arguments& with, index position) {
  const run_counts& table = with.table;
  const std::int64_t joins_from = table.start_of_pass(0);
  const std::int64_t cell =
      first_not(joins_from, [&](index i) { return table.counts[i + 1] <= position; });
  const bool is_long = cell < table.cells;
  const std::int64_t row = is_long ? table.cell_rows[cell] : cell - table.cells;
  const index first = table.row_offsets[row];
  const index length = table.row_offsets[row + 1] - first;
  if (!is_long) return gpu::make_run(first, length, row, gpu::run::whole_row);

  const index part = position - table.counts[cell];
  index sums = groups_of(length, gpu::longest_run);
  index done = part;
  for (int pass = 0; done % gpu::join::fan_in == 0 && sums > 1; ++pass) {
    const index place = table.counts[table.start_of_pass(pass) + cell] - table.counts[joins_from];
    if (done + 1 < sums) {
      with.joins[place + (done / gpu::join::fan_in)] =
          gpu::make_join(row, length, position, done, sums);
    }
    done /= gpu::join::fan_in;
    sums = groups_of(sums, gpu::join::fan_in);
  }
  const std::int64_t before = part * gpu::longest_run;
  const std::int64_t left = length - before;
  return gpu::make_run(first + before, left < gpu::longest_run ? left : gpu::longest_run, row,
                       position);
}

/// A bitonic sort by the whole block. The size is a power of two.
__device__ void sort_in_block(std::uint64_t* all, unsigned size) {
  for (unsigned merged = 2; merged <= size; merged *= 2) {
    for (unsigned gap = merged / 2; gap > 0; gap /= 2) {
      __syncthreads();
      if (threadIdx.x >= size / 2) continue;
      const unsigned low = (2 * threadIdx.x) - (threadIdx.x & (gap - 1));
      const std::uint64_t one = all[low];
      const std::uint64_t other = all[low + gap];
      if ((one > other) != ((low & merged) == 0)) continue;
      all[low] = other;
      all[low + gap] = one;
    }
  }
  __syncthreads();
}

__device__ void summarise(const run_counts& table, summary& found) {
  found.slots = table.counts[table.cells];
  found.runs = table.counts[table.start_of_pass(0)];
  for (int pass = 0; pass < table.passes; ++pass) {
    found.joins[pass] =
        table.counts[table.start_of_pass(pass + 1)] - table.counts[table.start_of_pass(pass)];
  }
}

__global__ void __launch_bounds__(window_threads) cut_kernel(const cut_arguments with) {
  constexpr unsigned window = gpu::run_window;
  static_assert(window == 2 * window_threads);
  __shared__ std::array<gpu::run, window> unsorted;
  // Each run's sort key, with its index in `unsorted` in the low bits. The slot is not in the key,
  // because a row's runs are already in slot order.
  __shared__ std::array<std::uint64_t, window> ranks;
  if (thread_number() == 0) summarise(with.table, *with.found);

  const index first = blockIdx.x * window;
  const index total = with.table.counts[with.table.start_of_pass(0)];
  const index left = total > first ? total - first : 0;
  for (unsigned i = threadIdx.x; i < window; i += window_threads) {
    ranks[i] = ~std::uint64_t{0};
    if (i >= left) continue;
    const gpu::run made = run_at(with, first + i);
    const auto shortfall = static_cast<std::uint64_t>(gpu::longest_run - made.length());
    unsorted[i] = made;
    ranks[i] = (((shortfall << 32U) + made.row) * window) + i;
  }
  unsigned size = 1;
  while (size < left && size < window) size *= 2;
  sort_in_block(ranks.data(), size);
  for (unsigned i = threadIdx.x; i < window && std::cmp_less(first + i, with.room);
       i += window_threads) {
    with.runs[first + i] = i < left ? unsorted[ranks[i] % window] : gpu::run{};
  }
}

__global__ void __launch_bounds__(block_threads) scatter_kernel(const scatter_arguments with) {
  constexpr std::int64_t longest = scatter_arguments::stretch;
  const std::int64_t stretch = thread_number() / longest;
  const std::int64_t i = thread_number() % longest;
  const std::int64_t nnz = with.found->nnz;
  if (i >= nnz) return;
  const std::int64_t spare = nnz > longest ? nnz - longest : 0;
  const index column = with.columns[(spare * ((2 * stretch) + 1) / (2 * with.stretches)) + i];
  const index bucket =
      sparse::hashed(column / sparse::neighbouring_columns, scatter_arguments::table_bits);
  std::uint32_t* const word =
      &with.tables[(stretch * scatter_arguments::table_words) + (bucket / 32)];
  const std::uint32_t bit = 1U << (bucket % 32);
  if ((atomicOr(word, bit) & bit) == 0) atomicAdd(&with.found->column_groups, 1U);
}

__global__ void __launch_bounds__(block_threads) number_kernel(const number_arguments with) {
  const std::int64_t i = thread_number();
  if (i >= with.entries) return;
  with.term_numbers[with.sources[i]] =
      with.starts == nullptr ? static_cast<index>(i) : first_not(with.nnz, [&](index term) {
        return std::cmp_less_equal(with.starts[term + 1], i);
      });
}

}  // namespace

cudaError_t read_entries(const grid& on, const read_arguments& arguments) {
  return launch(read_kernel, on, arguments);
}

cudaError_t rekey(const grid& on, const rekey_arguments& arguments) {
  return launch(rekey_kernel, on, arguments);
}

cudaError_t mark_terms(const grid& on, const mark_arguments& arguments) {
  return launch(mark_kernel, on, arguments);
}

cudaError_t write_terms(const grid& on, const term_arguments& arguments) {
  return launch(term_kernel, on, arguments);
}

cudaError_t cut_runs(const grid& on, const cut_arguments& arguments) {
  return launch(cut_kernel, on, arguments);
}

cudaError_t count_column_groups(const grid& on, const scatter_arguments& arguments) {
  return launch(scatter_kernel, on, arguments);
}

cudaError_t number_terms(const grid& on, const number_arguments& arguments) {
  return launch(number_kernel, on, arguments);
}

}  // namespace mezzo::cuda::kernels
