#include "sparse/plan.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

namespace mezzo::sparse {
namespace {

// Starting and storing a row costs about as much as this many entries.
constexpr std::int64_t row_cost = 2;

// A small matrix gets small blocks, so that threads can still share it evenly.
std::int64_t block_budget(const csr& matrix) {
  constexpr std::int64_t wanted_blocks = 32;
  constexpr std::int64_t smallest = 256;
  const std::int64_t work = matrix.entries() + (row_cost * matrix.rows);
  return std::clamp(work / wanted_blocks, smallest, usual_block_entries);
}

template <class T>
core::buffer<T> exact_copy(const std::vector<T>& items) {
  core::buffer<T> result(std::ssize(items));
  std::ranges::copy(items, result.begin());
  return result;
}

void cut_blocks(const csr& matrix, plan& result) {
  const std::int64_t budget = block_budget(matrix);
  std::vector<block> blocks;
  std::vector<long_row> long_rows;
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    const std::int64_t start = matrix.row_offsets[row];
    const std::int64_t length = matrix.row_length(row);
    if (length > piece_entries) {
      long_rows.push_back(
          {row, start, length, result.pieces, core::divide_up(length, piece_entries)});
      for (std::int64_t done = 0; done < length; done += piece_entries) {
        const auto entries = static_cast<std::int32_t>(std::min(piece_entries, length - done));
        blocks.push_back({start + done, row, result.pieces++, entries, 1});
      }
      continue;
    }
    const auto has_room = [&](const block& open) {
      if (open.piece != block::whole_rows || open.rows == max_block_rows) return false;
      return open.rows % band_rows != 0 || open.entries + length + (row_cost * open.rows) <= budget;
    };
    if (blocks.empty() || !has_room(blocks.back())) {
      blocks.push_back({start, row, block::whole_rows, 0, 0});
    }
    blocks.back().entries += static_cast<std::int32_t>(length);
    blocks.back().rows += 1;
  }
  result.blocks = exact_copy(blocks);
  result.long_rows = exact_copy(long_rows);
}

void order_rows(const csr& matrix, plan& result) {
  for (const block& part : result.blocks) {
    core::check_interrupt();
    const std::span rows(&result.segments[part.first_row], part.rows);
    if (part.piece != block::whole_rows) {
      rows[0] = {};
      continue;
    }
    for (std::uint16_t row = 0; segment& each : rows) {
      each = {
          row, static_cast<std::uint16_t>(matrix.row_length(part.first_row + row)),
          static_cast<std::uint16_t>(matrix.row_offsets[part.first_row + row] - part.first_entry)};
      ++row;
    }
    std::size_t changes = 0;
    for (std::size_t i = 1; i < rows.size(); ++i) {
      changes += static_cast<int>(rows[i].length != rows[i - 1].length);
    }
    // A mesh's rows already come in runs, and their order keeps its reads of B sequential.
    if (2 * changes < rows.size()) continue;
    std::ranges::sort(rows, {}, [](segment s) { return (std::uint32_t{s.length} << 16) | s.row; });
  }
}

// Plays the columns through a small direct-mapped cache. Neighbouring columns share a slot, since
// the hardware's prefetcher follows a run of them.
double measure_scatter(const plan& planned) {
  constexpr index neighbours = 4;
  constexpr int slot_bits = 10;
  std::array<index, 1 << slot_bits> recent{};
  std::int64_t misses = 0;
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; e < planned.entries; ++e, pacer.add()) {
    const index group = planned.column_indices[e] / neighbours;
    index& slot = recent[hashed(group, slot_bits)];
    misses += static_cast<int>(slot != group);
    slot = group;
  }
  return static_cast<double>(misses) /
         static_cast<double>(std::max<std::int64_t>(planned.entries, 1));
}

}  // namespace

std::int64_t plan::nbytes() const {
  return std::int64_t{sizeof(plan)} + column_indices.nbytes() + segments.nbytes() +
         blocks.nbytes() + long_rows.nbytes() + banded->nbytes();
}

plan make_plan(const csr& matrix) {
  const std::int64_t entries = matrix.entries();
  plan result{.rows = matrix.rows,
              .columns = matrix.columns,
              .entries = entries,
              .column_indices = core::buffer<index>(entries + index_padding),
              .segments = core::buffer<segment>(matrix.rows),
              .blocks = {},
              .long_rows = {},
              .pieces = 0,
              .scatter = 0,
              .banded = std::make_unique<core::lazy<banding>>()};
  cut_blocks(matrix, result);
  order_rows(matrix, result);
  index* next = result.column_indices.data();
  for (const block& part : result.blocks) {
    core::check_interrupt();
    result.for_each_row(part, [&](std::int64_t, std::int64_t first, auto columns) {
      next = std::copy_n(matrix.column_indices.data() + first, columns.size(), next);
    });
  }
  std::fill_n(next, index_padding, 0);
  result.scatter = measure_scatter(result);
  return result;
}

csr to_csr(const plan& planned) {
  csr result = csr::with_room(planned.rows, planned.columns, planned.entries);
  auto& offsets = result.row_offsets;
  for (const block& part : planned.blocks) {
    core::check_interrupt();
    planned.for_each_row(part, [&](std::int64_t row, std::int64_t first, auto columns) {
      offsets[row + 1] += std::ssize(columns);
      std::ranges::copy(columns, result.column_indices.data() + first);
    });
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return result;
}

}  // namespace mezzo::sparse
