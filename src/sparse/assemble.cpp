#include "sparse/assemble.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "sparse/blocks.hpp"
#include "sparse/numbers.hpp"

namespace mezzo::sparse {
namespace {

/// An entry's column, and where its value is in the caller's array.
struct entry {
  index column;
  std::int64_t source;

  friend auto operator<=>(const entry&, const entry&) = default;
};

/// Calls `take(position, number)` for each integer in a vector. The numbers are read once, so
/// `take` sees the number that was checked even if the caller is changing the array.
template <class Take, class Refuse>
void read_below(const const_view& numbers, std::int64_t limit, Take take, Refuse refuse) {
  const core::const_matrix from = core::as_matrix(numbers);
  visit(from.type, [&]<class T>(std::type_identity<T>) {
    if constexpr (std::integral<T>) {
      core::interrupt_pacer pacer;
      for (std::int64_t i = 0; i < from.rows; ++i, pacer.add()) {
        const auto number = +*reinterpret_cast<const T*>(from.at(i, 0));
        if (std::cmp_less(number, 0) || std::cmp_greater_equal(number, limit)) {
          refuse(i, core::to_text(number));
        }
        take(i, static_cast<std::int64_t>(number));
      }
    }
  });
}

core::buffer<index> read_indices(const const_view& indices, std::string_view axis,
                                 std::int64_t size) {
  core::buffer<index> result(indices.size());
  read_below(
      indices, size, [&](std::int64_t i, std::int64_t at) { result[i] = static_cast<index>(at); },
      [&](std::int64_t i, std::string_view at) {
        core::fail("sparse_matrix: entry ", i, " has ", axis, " index ", at, " but the matrix has ",
                   size, " ", axis, "s, counted from 0");
      });
  return result;
}

void read_offsets(const const_view& offsets, std::int64_t entries, csr& matrix) {
  auto& result = matrix.row_offsets;
  read_below(
      offsets, entries + 1,
      [&](std::int64_t i, std::int64_t offset) {
        if (i == 0 && offset != 0) {
          core::fail("sparse_matrix: the row offsets start at ", offset, " but must start at 0");
        }
        if (i > 0 && offset < result[i - 1]) {
          core::fail("sparse_matrix: the row offsets decrease from ", result[i - 1], " to ", offset,
                     " at position ", i);
        }
        result[i] = offset;
      },
      [&](std::int64_t i, std::string_view offset) {
        core::fail("sparse_matrix: row offset ", i, " is ", offset, " but there are ", entries,
                   " values");
      });
  if (matrix.entries() != entries) {
    core::fail("sparse_matrix: the row offsets end at ", matrix.entries(), " but there are ",
               entries, " values");
  }
}

/// One part of the sum of an element's duplicates. The caller's parts have the type From.
template <class From>
exact_for<From> sum_of(std::span<const entry> duplicates, const core::const_matrix& values,
                       int part, std::int64_t row, const row_block* blocks) {
  exact_for<From> sum = read_part<From>(values, duplicates[0].source, part);
  bool finite = std::isfinite(sum);
  for (const entry& each : duplicates.subspan(1)) {
    const exact_for<From> more = read_part<From>(values, each.source, part);
    finite = finite && std::isfinite(more);
    sum += more;
  }
  if (finite && !std::isfinite(sum)) {
    core::fail("sparse_matrix: the sum of the duplicates at ",
               place_in(blocks, row, duplicates[0].column),
               " (counted from 0) is too large for f64");
  }
  return sum;
}

/// Fills in the columns and sums of `result`, whose offsets index `entries`, and moves the offsets
/// to where the rows lie once duplicates are merged.
template <class From>
void merge_rows(const core::buffer<entry>& entries, const core::const_matrix& values, dtype type,
                const row_block* blocks, assembly& result) {
  csr& matrix = result.matrix;
  const int parts = is_complex(values.type) ? 2 : 1;
  const bool rounded_again = part_type(type) != dtype::f64;
  std::int64_t kept = 0;
  core::interrupt_pacer pacer;
  for (std::int64_t row = 0, e = 0; row < matrix.rows; ++row) {
    const std::int64_t end = matrix.row_offsets[row + 1];
    for (; e < end; ++kept, pacer.add()) {
      const entry* first = &entries[e++];
      while (e < end && entries[e].column == first->column) ++e;
      matrix.column_indices[kept] = first->column;
      for (int part = 0; part < parts; ++part) {
        const auto sum = sum_of<From>({first, entries.data() + e}, values, part, row, blocks);
        result.sums[(kept * parts) + part] =
            rounded_again ? shorten(sum) : static_cast<double>(sum);
      }
    }
    matrix.row_offsets[row + 1] = kept;
  }
}

assembly finish(core::buffer<entry> entries, const const_view& values, dtype type,
                const row_block* blocks, csr matrix) {
  core::interrupt_pacer pacer;
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    pacer.add(matrix.row_length(row) + 1);
    entry* first = entries.data() + matrix.row_offsets[row];
    entry* last = first + matrix.row_length(row);
    if (std::is_sorted(first, last)) continue;
    constexpr std::int64_t long_row = 1 << 16;
    if (last - first < long_row) {
      std::sort(first, last);
    } else {
      std::sort(first, last, [&](const entry& x, const entry& y) {
        pacer.add();
        return x < y;
      });
    }
  }
  const bool complex = is_complex(values.dtype());
  assembly result{std::move(matrix), core::buffer<double>(entries.size() * (complex ? 2 : 1)), {}};
  const core::default_float_mode mode;
  visit(values.dtype(), [&]<class From>(std::type_identity<From>) {
    merge_rows<part_of<From>>(entries, core::as_matrix(values), type, blocks, result);
  });
  result.values =
      core::const_matrix::dense(reinterpret_cast<const std::byte*>(result.sums.data()),
                                complex ? dtype::cf64 : dtype::f64, result.matrix.entries(), 1);
  return result;
}

}  // namespace

assembly assemble(const csr_view& input, dtype type, const row_block* blocks) {
  const std::int64_t count = input.values.size();
  csr matrix = csr::with_room(input.shape[0], input.shape[1], count);
  read_offsets(input.row_offsets, count, matrix);
  matrix.column_indices = read_indices(input.column_indices, "column", matrix.columns);
  core::buffer<entry> entries(count);
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; e < count; ++e, pacer.add()) entries[e] = {matrix.column_indices[e], e};
  return finish(std::move(entries), input.values, type, blocks, std::move(matrix));
}

assembly assemble(const coo_view& input, dtype type, const row_block* blocks) {
  const std::int64_t count = input.values.size();
  const core::buffer<index> rows = read_indices(input.row_indices, "row", input.shape[0]);
  csr matrix = csr::with_room(input.shape[0], input.shape[1], count);
  matrix.column_indices = read_indices(input.column_indices, "column", matrix.columns);

  auto& offsets = matrix.row_offsets;
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; e < count; ++e, pacer.add()) ++offsets[rows[e]];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  core::buffer<entry> entries(count);
  for (std::int64_t e = count; e-- > 0; pacer.add())
    entries[--offsets[rows[e]]] = {matrix.column_indices[e], e};
  return finish(std::move(entries), input.values, type, blocks, std::move(matrix));
}

}  // namespace mezzo::sparse
