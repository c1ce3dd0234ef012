#include "cuda/tensor_layout.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "gpu/joins.hpp"
#include "gpu/upload.hpp"
#include "sparse/operand.hpp"

namespace mezzo::cuda {
namespace {

using kernels::column_block;
using kernels::segment;
using kernels::window_rows;
using sparse::csr;
using sparse::index;

// In blocks. At this length, partial sums cost a sixteenth of the memory traffic that B does.
constexpr std::int64_t longest_segment = 32;

/// Merges the columns of a window's rows, a block at a time.
class window {
 public:
  window(const csr& matrix, std::int64_t number) : columns_(matrix.column_indices.data()) {
    const auto start_of = [&](std::int64_t row) {
      return static_cast<index>(
          matrix.row_offsets[std::min((number * window_rows) + row, matrix.rows)]);
    };
    for (int row = 0; row < window_rows; ++row) {
      next_[row] = start_of(row);
      end_[row] = start_of(row + 1);
      load_head(row);
    }
  }

  [[nodiscard]] bool done() const { return next_ == end_; }
  [[nodiscard]] const std::array<index, window_rows>& next_terms() const { return next_; }

  column_block take_block() {
    column_block block{};
    for (int i = 0; i < kernels::block_columns; ++i) {
      const index column = block.columns[i] = std::ranges::min(heads_);
      for (int row = 0; row < window_rows && column != column_block::padding; ++row) {
        const unsigned has_term = heads_[row] == column ? 1 : 0;
        block.masks[row] |= has_term << i;
        next_[row] += has_term;
        load_head(row);
      }
    }
    return block;
  }

 private:
  void load_head(int row) {
    heads_[row] = next_[row] < end_[row] ? columns_[next_[row]] : column_block::padding;
  }

  const index* columns_;
  std::array<index, window_rows> next_{};
  std::array<index, window_rows> end_{};
  std::array<index, window_rows> heads_{};  ///< The column of each row's next term.
};

/// Calls `body(number)` for each window, on several threads.
template <class Body>
void for_all_windows(const csr& matrix, const Body& body) {
  matrix.for_row_ranges(matrix.threads_for_a_pass(), [&](auto first, auto end, int) {
    for (auto i = core::divide_up(first, window_rows); i * window_rows < end; ++i) body(i);
  });
}

/// How many blocks, segments and slots come before a window.
struct counts {
  std::int64_t blocks = 0;
  std::int64_t segments = 0;
  std::int64_t slots = 0;

  counts operator+(const counts& more) const {
    return {blocks + more.blocks, segments + more.segments, slots + more.slots};
  }
};

std::int64_t rows_in(const csr& matrix, std::int64_t number) {
  return std::min<std::int64_t>(window_rows, matrix.rows - (number * window_rows));
}

/// Returns the prefix sums: one element for each window, and then the totals.
std::vector<counts> count(const csr& matrix) {
  std::vector<counts> before(core::divide_up(matrix.rows, window_rows) + 1);
  for_all_windows(matrix, [&](std::int64_t number) {
    counts& own = before[number + 1];
    for (window rows(matrix, number); !rows.done(); rows.take_block()) ++own.blocks;
    // An empty window still has rows to write.
    own.segments = std::max<std::int64_t>(core::divide_up(own.blocks, longest_segment), 1);
    own.slots = own.segments > 1 ? own.segments * rows_in(matrix, number) : 0;
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  return before;
}

void fill_window(const csr& matrix, std::int64_t number, const counts& first, const counts& end,
                 core::buffer<segment>& segments, core::buffer<column_block>& blocks) {
  window rows(matrix, number);
  const std::int64_t parts = end.segments - first.segments;
  const auto start_of = [&](std::int64_t part) {
    return static_cast<index>(first.blocks + ((end.blocks - first.blocks) * part / parts));
  };
  for (std::int64_t part = 0; part < parts; ++part) {
    segments[first.segments + part] = {
        .first_block = start_of(part),
        .blocks = start_of(part + 1) - start_of(part),
        .first_row = static_cast<index>(number * window_rows),
        .rows = static_cast<index>(rows_in(matrix, number)),
        .slot = parts > 1 ? static_cast<index>(first.slots + part) : gpu::run::whole_row,
        .slots_per_row = static_cast<index>(parts),
        .first_terms = rows.next_terms()};
    for (index i = start_of(part); i < start_of(part + 1); ++i) blocks[i] = rows.take_block();
  }
}

std::vector<std::vector<gpu::join>> joins_for(const csr& matrix,
                                              const std::vector<counts>& before) {
  std::vector<std::vector<gpu::join>> passes;
  for (std::int64_t number = 0; number + 1 < std::ssize(before); ++number) {
    const std::int64_t parts = before[number + 1].segments - before[number].segments;
    for (std::int64_t i = 0; parts > 1 && i < rows_in(matrix, number); ++i) {
      const std::int64_t row = (number * window_rows) + i;
      // A length of zero would leave an empty row unwritten, and its mean is zero either way.
      gpu::add_joins(row, std::max<std::int64_t>(matrix.row_length(row), 1),
                     before[number].slots + (i * parts), parts, passes);
    }
  }
  return passes;
}

tensor_layout build(const csr& matrix, const core::queue& device) {
  const std::vector<counts> before = count(matrix);
  core::buffer<segment> segments(before.back().segments);
  core::buffer<column_block> blocks(before.back().blocks);
  for_all_windows(matrix, [&](std::int64_t number) {
    fill_window(matrix, number, before[number], before[number + 1], segments, blocks);
  });
  tensor_layout result{
      gpu::copy_to(device, segments), gpu::copy_to(device, blocks), {}, before.back().slots};
  for (const std::vector<gpu::join>& pass : joins_for(matrix, before)) {
    result.passes.push_back(gpu::copy_to(device, pass));
  }
  return result;
}

}  // namespace

std::int64_t tensor_layout::nbytes() const {
  std::int64_t bytes = segments.nbytes() + blocks.nbytes();
  for (const gpu::resident<gpu::join>& pass : passes) bytes += pass.nbytes();
  return bytes;
}

const tensor_layout& tensor_layout_of(const sparse::operand& a, const core::queue& device) {
  return a.of_pattern<tensor_layout>().get([&] { return build(a.terms(), device); });
}

}  // namespace mezzo::cuda
