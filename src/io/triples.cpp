#include "io/triples.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/detail/batches.hpp>
#include <mezzo/detail/io_support.hpp>

#include "core/fail.hpp"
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

coo_matrix to_coo(csr_matrix matrix) {
  const std::int64_t entries = matrix.values.size();
  check_lengths({matrix.shape, matrix.values, matrix.column_indices, matrix.column_indices});
  return {matrix.shape, std::move(matrix.values),
          io::expanded_offsets("the row offsets", matrix.row_offsets, matrix.shape[0], entries,
                               {0, entries}),
          io::checked_indices("the column indices", matrix.column_indices, matrix.shape[1])};
}

}  // namespace mezzo
