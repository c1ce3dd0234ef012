#include "io/triples.hpp"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include <mezzo/convert.hpp>
#include <mezzo/detail/batches.hpp>
#include <mezzo/detail/io_support.hpp>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "io/limits.hpp"

namespace mezzo {
namespace {

void check_integer_vector(std::string_view what, const const_view& numbers) {
  const bool integers = is_integer(numbers.dtype()) && numbers.dtype() != dtype::boolean;
  if (numbers.rank() != 1 || (!integers && numbers.size() > 0)) {
    core::fail(what, " must be a vector of integers, not ", numbers.shape(), " ", numbers.dtype());
  }
}

/// Calls `take(position, index)` for each of some indices, once it is known to be below `limit`.
template <class Take>
void for_each_index(std::string_view what, const const_view& numbers, std::int64_t limit,
                    const Take& take, std::int64_t first = 0) {
  check_integer_vector(what, numbers);
  // A double holds every index exactly, and every other integer nearly enough to refuse it.
  detail::for_each_batch<double>(numbers, [&](std::span<const double> batch, std::int64_t at) {
    for (const double index : batch) {
      if (index < 0 || index >= static_cast<double>(limit)) {
        core::fail(what, " must be from 0 to ", limit - 1, ", but number ", first + at, " is ",
                   index);
      }
      take(at++, static_cast<std::uint32_t>(index));
    }
  });
}

void check_lengths(const coo_view& triples) {
  if (triples.shape.size() != 2) core::fail("a sparse matrix cannot be ", triples.shape);
  for (const const_view& each : {triples.values, triples.row_indices, triples.column_indices}) {
    if (!each.device().is_host()) {
      core::fail("the entries are on ", name(each.device()),
                 "; bring them to the host with mezzo::to");
    }
  }
  const dims& length = triples.values.shape();
  if (length.size() != 1 || triples.row_indices.shape() != length ||
      triples.column_indices.shape() != length) {
    core::fail("there are ", length, " values, ", triples.row_indices.shape(), " row indices and ",
               triples.column_indices.shape(), " column indices, but they must be equal vectors");
  }
  io::check_sparse_size(triples.shape, static_cast<double>(length[0]), triples.values.dtype());
}

/// Where each entry came from, in CSR order; and where each row starts in that list.
struct ordering {
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> offsets;
};

ordering sort_entries(std::int64_t row_count, std::span<const std::uint32_t> rows,
                      std::span<const std::uint32_t> columns) {
  ordering order{std::vector<std::int64_t>(rows.size()), std::vector<std::int64_t>(row_count + 1)};
  for (const std::uint32_t row : rows) ++order.offsets[row];
  std::partial_sum(order.offsets.begin(), order.offsets.end(), order.offsets.begin());
  for (std::int64_t e = std::ssize(rows); e-- > 0;) order.sources[--order.offsets[rows[e]]] = e;
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    return columns[a] != columns[b] ? columns[a] < columns[b] : a < b;
  };
  for (std::int64_t row = 0; row < row_count; ++row) {
    const auto first = order.sources.begin() + order.offsets[row];
    const auto last = order.sources.begin() + order.offsets[row + 1];
    if (!std::is_sorted(first, last, precedes)) std::sort(first, last, precedes);
  }
  return order;
}

/// The source of a duplicate, and that of the first entry in the same place.
using duplicate = std::pair<std::int64_t, std::int64_t>;

/// Leaves only the first entry in each place.
std::vector<duplicate> remove_duplicates(ordering& order, std::span<const std::uint32_t> columns) {
  std::vector<duplicate> duplicates;
  std::int64_t kept = 0;
  for (std::int64_t e = 0; std::int64_t& end : std::span(order.offsets).subspan(1)) {
    for (const std::int64_t row_start = kept; e < end; ++e) {
      const std::int64_t source = order.sources[e];
      if (kept > row_start && columns[source] == columns[order.sources[kept - 1]]) {
        duplicates.emplace_back(source, order.sources[kept - 1]);
      } else {
        order.sources[kept++] = source;
      }
    }
    end = kept;
  }
  order.sources.resize(kept);
  return duplicates;
}

template <class Part>
void add_duplicates(array& values, std::span<const duplicate> duplicates) {
  const core::default_float_mode mode;
  const int parts = is_complex(values.dtype()) ? 2 : 1;
  auto* numbers = static_cast<Part*>(values.data());
  for (const auto& [source, first] : duplicates) {
    for (int part = 0; part < parts; ++part) {
      const Part more = numbers[(source * parts) + part];
      Part& sum = numbers[(first * parts) + part];
      bool overflows = false;
      if constexpr (std::integral<Part>) {
        overflows = __builtin_add_overflow(sum, more, &sum);
      } else {
        overflows = std::isfinite(sum) && std::isfinite(more) && std::isinf(sum + more);
        sum += more;
      }
      if (overflows) {
        core::fail("the sum of entry ", first, " (counted from 0) and its duplicates is too large ",
                   "for ", dtype_of<Part>);
      }
    }
  }
}

array summed(const const_view& values, std::span<const duplicate> duplicates) {
  const dtype type = values.dtype();
  if (duplicates.empty()) return convert(values, type);
  array sums = convert(values, type == dtype::u64 ? type
                               : is_integer(type) ? dtype::i64
                               : is_complex(type) ? dtype::cf64
                                                  : dtype::f64);
  switch (sums.dtype()) {
    case dtype::u64: add_duplicates<std::uint64_t>(sums, duplicates); break;
    case dtype::i64: add_duplicates<std::int64_t>(sums, duplicates); break;
    default: add_duplicates<double>(sums, duplicates);
  }
  return sums;
}

}  // namespace

array io::index_array(std::int64_t limit, std::int64_t count) {
  return {std::in_range<std::int32_t>(limit) ? dtype::i32 : dtype::u32, {count}};
}

std::span<std::uint32_t> io::indices_of(array& indices) {
  return {static_cast<std::uint32_t*>(indices.data()), static_cast<std::size_t>(indices.size())};
}

std::span<const std::uint32_t> io::indices_of(const array& indices) {
  return {static_cast<const std::uint32_t*>(indices.data()),
          static_cast<std::size_t>(indices.size())};
}

coo_matrix io::with_room(const dims& shape, std::int64_t entries, dtype type, file_share share) {
  check_sparse_size(shape, static_cast<double>(entries), type, share);
  return {shape, array(type, {entries}), index_array(shape[0], entries),
          index_array(shape[1], entries)};
}

array io::checked_indices(std::string_view what, const const_view& numbers, std::int64_t limit,
                          std::int64_t first) {
  array result = index_array(limit, numbers.size());
  const std::span<std::uint32_t> indices = indices_of(result);
  for_each_index(
      what, numbers, limit, [&](std::int64_t at, std::uint32_t index) { indices[at] = index; },
      first);
  return result;
}

array io::checked_integers(std::string_view what, const const_view& numbers) {
  check_integer_vector(what, numbers);
  detail::require_memory(what, 8 * static_cast<double>(numbers.size()));
  if (numbers.size() == 0) return {dtype::i64, {0}};
  return convert(numbers, dtype::i64, {.saturate = true});
}

array io::expanded_offsets(std::string_view what, const const_view& offsets, std::int64_t lines,
                           std::int64_t entries, index_range kept) {
  const array wide = checked_integers(what, offsets);
  const auto starts = wide.elements<std::int64_t>();
  if (wide.size() != lines + 1) {
    core::fail(what, " must have ", lines + 1, " entries, not ", wide.size());
  }
  if (starts.front() != 0 || starts.back() != entries || !std::ranges::is_sorted(starts)) {
    core::fail(what, " must rise from 0 to ", entries, " and never fall");
  }
  array result = index_array(lines, kept.count);
  const auto start_of = [&](std::int64_t line) {
    return indices_of(result).begin() +
           std::clamp<std::int64_t>(starts[line] - kept.first, 0, kept.count);
  };
  for (std::int64_t line = 0; line < lines; ++line) {
    std::fill(start_of(line), start_of(line + 1), static_cast<std::uint32_t>(line));
  }
  return result;
}

void io::check_triples(const coo_view& triples) {
  check_lengths(triples);
  const auto ignore = [](std::int64_t, std::uint32_t) {};
  for_each_index("the row indices", triples.row_indices, triples.shape[0], ignore);
  for_each_index("the column indices", triples.column_indices, triples.shape[1], ignore);
}

array io::gather(const array& values, std::span<const std::int64_t> positions) {
  array result(values.dtype(), {std::ssize(positions)});
  const std::int64_t size = size_of(values.dtype());
  const auto* from = static_cast<const std::byte*>(values.data());
  for (auto* to = static_cast<std::byte*>(result.data()); const std::int64_t at : positions) {
    std::memcpy(to, from + (at * size), size);
    to += size;
  }
  return result;
}

array io::to_dense(const coo_view& triples) {
  check_lengths(triples);
  const auto [rows, columns] = std::pair(triples.shape[0], triples.shape[1]);
  detail::require_memory(core::concat("a dense ", triples.shape, " array"),
                         static_cast<double>(rows) * static_cast<double>(columns) *
                             static_cast<double>(size_of(triples.values.dtype())));
  const coo_matrix merged = to_coo(to_csr(triples));
  array result(merged.values.dtype(), triples.shape);
  std::memset(result.data(), 0, result.nbytes());
  const std::int64_t size = size_of(result.dtype());
  for (std::int64_t e = 0; e < merged.values.size(); ++e) {
    const std::int64_t at =
        (indices_of(merged.row_indices)[e] * columns) + indices_of(merged.column_indices)[e];
    std::memcpy(static_cast<std::byte*>(result.data()) + (at * size),
                static_cast<const std::byte*>(merged.values.data()) + (e * size), size);
  }
  return result;
}

csr_matrix to_csr(const coo_view& triples) {
  check_lengths(triples);
  const dims& shape = triples.shape;
  const array columns = io::checked_indices("the column indices", triples.column_indices, shape[1]);
  ordering order = sort_entries(
      shape[0],
      io::indices_of(io::checked_indices("the row indices", triples.row_indices, shape[0])),
      io::indices_of(columns));
  const std::vector<duplicate> duplicates = remove_duplicates(order, io::indices_of(columns));
  const bool fits =
      std::in_range<std::int32_t>(std::max({order.offsets.back(), shape[0], shape[1]}));
  const dtype index_type = fits ? dtype::i32 : dtype::i64;
  array values = io::gather(summed(triples.values, duplicates), order.sources);
  return {shape, std::move(values), convert(io::gather(columns, order.sources), index_type),
          convert(order.offsets, index_type)};
}

coo_matrix to_coo(csr_matrix matrix) {
  const std::int64_t entries = matrix.values.size();
  check_lengths({matrix.shape, matrix.values, matrix.column_indices, matrix.column_indices});
  return {matrix.shape, std::move(matrix.values),
          io::expanded_offsets("the row offsets", matrix.row_offsets, matrix.shape[0], entries,
                               {0, entries}),
          io::checked_indices("the column indices", matrix.column_indices, matrix.shape[1])};
}

}  // namespace mezzo
