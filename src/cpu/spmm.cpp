#include "cpu/spmm.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "cpu/block_values.hpp"
#include "cpu/copy.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/elementwise.hpp"
#include "cpu/overflow.hpp"
#include "cpu/spmm_strategy.hpp"
#include "sparse/plan.hpp"
#include "sparse/values.hpp"

namespace mezzo::cpu {
namespace {

using core::const_matrix;
using core::matrix;

/// One product, with sums of type Sum. The constructor allocates all of its scratch.
template <class Sum>
class product {
 public:
  product(const core::spmm_problem& problem, const kernel_set& kernels, const spmm_strategy& how)
      : problem_(problem),
        a_(problem.a),
        kernels_(kernels),
        how_(how),
        widest_(
            std::max(std::min(problem.c.columns, how.panel_width + half_tile() - 1), how.lanes)),
        thread_room_(sums_room()),
        values_(problem, kernels, how.threads, widest_tile()),
        sums_(how.threads * thread_room_),
        partials_(a_.pieces * widest_),
        winners_(problem.winners ? sums_.size() : 0),
        partial_winners_(problem.winners ? partials_.size() : 0),
        packed_(how.pack ? a_.columns * packed_step(widest_) : 0) {}

  void run() {
    if (problem_.by.alpha == 0.0) {
      for_each_block([&](const sparse::block& block, int thread) { scale_only(block, thread); });
      return;
    }
    for_each_range(problem_.c.columns, how_.panel_width, [&](auto first, auto width) {
      const_matrix b = problem_.b.column_range(first, width);
      if (how_.pack) b = pack(b);
      for_each_block([&](const auto& block, int thread) {
        multiply(block, b, first, thread);
        report_overflow(problem_.overflow);
      });
      core::parallel_for(a_.long_rows.size(), join_threads(width), [&](auto i, int) {
        join(a_.long_rows[i], first, width);
        report_overflow(problem_.overflow);
      });
    });
  }

 private:
  static constexpr dtype sum_type = dtype_of<Sum>;

  [[nodiscard]] std::int64_t half_tile() const { return how_.tile_width() / 2; }

  [[nodiscard]] std::int64_t widest_tile() const {
    return std::min(widest_, how_.tile_width() + half_tile());
  }

  /// Elements in the largest piece of C that passes through scratch.
  [[nodiscard]] std::int64_t sums_room() const {
    const std::int64_t rows = how_.direct && problem_.by.alpha != 0.0 ? 0 : sparse::max_block_rows;
    return core::round_up(std::min(rows, a_.rows) * widest_tile(), core::cache_line);
  }

  static matrix wrap(Sum* data, std::int64_t rows, std::int64_t width) {
    return matrix::dense(reinterpret_cast<std::byte*>(data), sum_type, rows, width);
  }

  /// Cuts `total` columns into ranges of `step`. A remainder under half a tile joins the range
  /// before it, so that the kernel sums every column in the same order however they are cut.
  template <class Body>
  void for_each_range(std::int64_t total, std::int64_t step, const Body& body) const {
    for (std::int64_t first = 0; first < total;) {
      const std::int64_t width = total - first < step + half_tile() ? total - first : step;
      body(first, width);
      first += width;
    }
  }

  template <class Body>
  void for_each_block(const Body& body) {
    core::parallel_for(
        a_.blocks.size(), how_.threads,
        [&](std::int64_t i, int thread) { body(a_.blocks[i], thread); },
        length_of_blocks(a_, widest_));
  }

  [[nodiscard]] int join_threads(std::int64_t width) const {
    constexpr std::int64_t worth_a_thread = 1 << 15;
    return a_.pieces * width < worth_a_thread ? 1 : how_.threads;
  }

  /// Rows never straddle more cache lines than they must.
  [[nodiscard]] std::int64_t packed_step(std::int64_t width) const {
    if (how_.one_column) return size_of(how_.b_type);
    const std::int64_t bytes = std::max(width, how_.lanes) * size_of(how_.b_type);
    return bytes < core::cache_line ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes))
                                    : core::round_up(bytes, core::cache_line);
  }

  /// A panel narrower than a vector is filled up with zero columns.
  const_matrix pack(const const_matrix& b) {
    constexpr std::int64_t task_bytes = 32 << 10;
    const std::int64_t step = packed_step(b.columns);
    const std::int64_t width = how_.one_column ? 1 : std::max(b.columns, how_.lanes);
    const matrix panel{packed_.data(), how_.b_type, b.rows, width, step, size_of(how_.b_type)};
    const std::int64_t task_rows = core::round_up(core::divide_up(task_bytes, step), 32);
    core::parallel_for(core::divide_up(b.rows, task_rows), how_.threads, [&](auto i, int) {
      const std::int64_t first = i * task_rows;
      const matrix to = panel.row_range(first, std::min(task_rows, b.rows - first));
      if (width > b.columns) std::memset(to.data, 0, to.rows * step);
      copy(kernels_, b.row_range(first, to.rows), to.column_range(0, b.columns));
    });
    return panel;
  }

  /// `b` is the panel that starts at `column`.
  void multiply(const sparse::block& block, const const_matrix& b, std::int64_t column,
                int thread) {
    const bool whole_rows = block.piece == sparse::block::whole_rows;
    const sparse::segment piece{0, static_cast<std::uint16_t>(block.entries), 0};
    alignas(core::cache_line) std::array<std::byte, sparse::max_block_entries * sizeof(Sum)> wide;
    gather_task task{
        .segments = whole_rows ? &a_.segments[block.first_row] : &piece,
        .rows = block.rows,
        .columns = &a_.column_indices[block.first_entry],
        .values = values_.widen(block, thread, wide.data()),
        .complex_values = is_complex(problem_.values->type),
        .conjugate_values = problem_.conjugate_a,
        .b = b,
        .out = {},
        .alpha = 1,
        .reduce = whole_rows || problem_.selects() ? problem_.reduce : aggregation::sum,
        .in_order = problem_.reproducible,
        .lookahead = how_.lookahead,
        .stream = false};
    if (whole_rows && how_.direct) {
      task.out = problem_.c.block(block.first_row, block.rows, column, b.columns);
      task.alpha = problem_.by.alpha.real();
      task.stream = how_.stream;
      run_kernel(block, task, nullptr);
      return;
    }
    const bool extreme = values_.has_extremes(block);
    const std::int64_t step = whole_rows || extreme ? how_.tile_width() : b.columns;
    for_each_range(b.columns, step, [&](auto first, auto width) {
      const std::int64_t at = whole_rows ? thread * thread_room_ : (block.piece * widest_) + first;
      std::int64_t* winners =
          problem_.winners ? &(whole_rows ? winners_ : partial_winners_)[at] : nullptr;
      gather_task part = task;
      part.b = b.column_range(first, width);
      part.out = wrap(&(whole_rows ? sums_ : partials_)[at], block.rows, width);
      if (extreme) values_.compensate(block, thread, part);
      run_kernel(block, part, winners);
      if (whole_rows) deliver(part.out, winners, block.first_row, column + first);
    });
  }

  void run_kernel(const sparse::block& block, const gather_task& task,
                  std::int64_t* winners) const {
    const sparse::banded_block* banded =
        how_.bands != nullptr ? &how_.bands->blocks[&block - a_.blocks.data()] : nullptr;
    if (problem_.selects()) {
      how_.kernels->select(task, winners, block.first_entry);
    } else if (banded != nullptr && !banded->bands.empty()) {
      how_.kernels->gather_bands(task, *banded);
    } else {
      (how_.one_column ? how_.kernels->gather_column : how_.kernels->gather)(task);
    }
  }

  /// Joins a long row's pieces as a binary tree, into the first of them.
  void join(const sparse::long_row& row, std::int64_t column, std::int64_t width) {
    const std::int64_t start = row.first_piece * widest_;
    for (std::int64_t span = 1; span < row.pieces; span *= 2) {
      for (std::int64_t p = 0; p + span < row.pieces; p += 2 * span) {
        join_two(start + (p * widest_), start + ((p + span) * widest_), width);
      }
    }
    if (problem_.reduce == aggregation::mean) {
      const auto count = static_cast<part_of<Sum>>(row.entries);
      for (Sum& each : std::span(&partials_[start], width)) each /= count;
    }
    deliver(wrap(&partials_[start], 1, width),
            problem_.winners ? &partial_winners_[start] : nullptr, row.row, column);
  }

  void join_two(std::int64_t left, std::int64_t right, std::int64_t width) {
    Sum* const kept = &partials_[left];
    const Sum* const later = &partials_[right];
    if (!problem_.selects()) {
      for (std::int64_t j = 0; j < width; ++j) kept[j] += later[j];
    } else if constexpr (!complex_number<Sum>) {
      const Sum sign = problem_.reduce == aggregation::min ? -1 : 1;
      for (std::int64_t j = 0; j < width; ++j) {
        if (std::isnan(kept[j]) || sign * later[j] <= sign * kept[j]) continue;
        kept[j] = later[j];
        if (problem_.winners) partial_winners_[left + j] = partial_winners_[right + j];
      }
    }
  }

  /// With alpha zero, an infinity in A or B must not reach C.
  void scale_only(const sparse::block& block, int thread) {
    const bool continues_a_row =
        &block != a_.blocks.data() && (&block - 1)->first_row == block.first_row;
    if (continues_a_row) return;
    for_each_range(problem_.c.columns, how_.tile_width(), [&](auto first, auto width) {
      const matrix sums = wrap(&sums_[thread * thread_room_], block.rows, width);
      std::memset(sums.data, 0, sums.rows * sums.row_step);
      deliver(sums, nullptr, block.first_row, first);
    });
  }

  /// Updates the block of C that starts at a row and column. The sums may reach past C's last
  /// column, and any winners are laid out as they are.
  void deliver(const matrix& sums, const std::int64_t* winners, std::int64_t row,
               std::int64_t column) const {
    const std::int64_t width = std::min(sums.columns, problem_.c.columns - column);
    update(kernels_, {sums.column_range(0, width), problem_.c.block(row, sums.rows, column, width),
                      problem_.by});
    if (!problem_.winners) return;
    const auto found = const_matrix::dense(reinterpret_cast<const std::byte*>(winners), dtype::i64,
                                           sums.rows, sums.columns);
    copy(kernels_, found.column_range(0, width),
         problem_.winners->block(row, sums.rows, column, width));
  }

  const core::spmm_problem& problem_;
  const sparse::plan& a_;
  const kernel_set& kernels_;
  const spmm_strategy& how_;
  std::int64_t widest_;  ///< Columns in the widest panel, as the kernel sees it.
  std::int64_t thread_room_;
  block_values values_;
  core::buffer<Sum> sums_;
  core::buffer<Sum> partials_;  ///< One row for each piece of a long row.
  core::buffer<std::int64_t> winners_;
  core::buffer<std::int64_t> partial_winners_;
  core::buffer<std::byte> packed_;
};

}  // namespace

void spmm(const core::spmm_problem& problem) {
  const kernel_set& kernels = active_kernels();
  const spmm_strategy strategy = choose_strategy(problem, kernels);
  if (problem.report != nullptr) {
    *problem.report = {describe(strategy, problem, kernels), strategy.threads};
  }
  if (problem.c.rows == 0 || problem.c.columns == 0) return;
  switch (problem.by.type) {
    case dtype::f32: product<float>(problem, kernels, strategy).run(); break;
    case dtype::f64: product<double>(problem, kernels, strategy).run(); break;
    case dtype::cf32: product<complex<float>>(problem, kernels, strategy).run(); break;
    default: product<complex<double>>(problem, kernels, strategy).run(); break;
  }
}

}  // namespace mezzo::cpu
