#include "cpu/sparse/spmm.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/elementwise/copy.hpp"
#include "cpu/overflow.hpp"
#include "cpu/sparse/epilogue.hpp"
#include "cpu/sparse/layouts/rows/block_values.hpp"
#include "cpu/sparse/planner.hpp"
#include "cpu/sparse/strategy.hpp"

namespace mezzo::cpu {
namespace {

using core::const_matrix;
using core::matrix;

/// One product. The constructor allocates all of its scratch.
class product {
 public:
  product(const core::spmm_problem& problem, const kernel_set& kernels, const spmm_strategy& how)
      : problem_(problem),
        kernels_(kernels),
        how_(how),
        a_(how.packed != nullptr ? how.packed->blocks() : row_blocks(problem.a)),
        rows_(problem.a, how.packed == nullptr && how.lookahead == 0),
        epilogue_(problem, kernels),
        widest_(std::max(std::min(problem.columns, how.panel_width + half_tile() - 1), how.lanes)),
        thread_room_(sums_room()),
        values_(problem, kernels, how.threads, widest_tile()),
        sums_(problem, how.threads * thread_room_),
        partials_(problem, a_.pieces * widest_),
        packed_(how.pack ? problem.b.rows * packed_step(widest_) : 0) {}

  void run() {
    if (problem_.out.by.alpha == 0.0) {
      for_each_block(1, [&](const block& part, auto, int thread) { scale_only(part, thread); });
      return;
    }
    for_each_range(problem_.columns, how_.panel_width, [&](auto first, auto width) {
      const_matrix b = problem_.b.column_range(first, width);
      if (how_.pack) b = pack(b);
      const std::int64_t tiles =
          how_.needs.scratch_width > 0 ? core::divide_up(width, how_.needs.scratch_width) : 1;
      for_each_block(tiles, [&](const block& part, std::int64_t tile, int thread) {
        if (how_.needs.scratch_width > 0 && !part.is_piece()) {
          multiply_in_scratch(part, b, first, tile * how_.needs.scratch_width, thread);
        } else if (tile == 0) {
          multiply(part, b.column_range(0, how_.one_column ? 1 : std::max(width, how_.lanes)),
                   first, thread);
        }
        report_overflow(problem_.out.overflow);
      });
      core::parallel_for(a_.long_rows.size(), join_threads(width), [&](auto i, int) {
        const long_row& row = a_.long_rows[i];
        reduced_rows pieces = partials_.at(row.first_piece * widest_, row.pieces, widest_);
        pieces.values.columns = width;
        epilogue_.join(pieces, row.row, first);
        report_overflow(problem_.out.overflow);
      });
    });
  }

 private:
  [[nodiscard]] std::int64_t half_tile() const { return how_.tile_width() / 2; }

  [[nodiscard]] std::int64_t widest_tile() const {
    return std::min(widest_, how_.tile_width() + half_tile());
  }

  /// Elements in the largest piece of C that passes through scratch.
  [[nodiscard]] std::int64_t sums_room() const {
    if (how_.direct && problem_.out.by.alpha != 0.0) return 0;
    const std::int64_t width =
        how_.needs.scratch_width > 0 ? how_.needs.scratch_width : widest_tile();
    return core::round_up((a_.most_rows + how_.needs.spare_rows) * width, core::cache_line);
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

  /// Calls `body(block, tile, thread)`.
  template <class Body>
  void for_each_block(std::int64_t tiles, const Body& body) {
    core::parallel_for(
        a_.blocks.size() * tiles, how_.threads,
        [&](std::int64_t i, int thread) { body(a_.blocks[i / tiles], i % tiles, thread); },
        length_of_blocks(problem_.a, widest_));
  }

  [[nodiscard]] int join_threads(std::int64_t width) const {
    constexpr std::int64_t worth_a_thread = 1 << 15;
    return a_.pieces * width < worth_a_thread ? 1 : how_.threads;
  }

  /// A panel narrower than the kernel reads is filled up with zero columns.
  [[nodiscard]] std::int64_t packed_width(std::int64_t width) const {
    if (how_.one_column) return 1;
    return how_.needs.exact_width > 0 ? how_.needs.exact_width : std::max(width, how_.lanes);
  }

  /// Rows never straddle more cache lines than they must.
  [[nodiscard]] std::int64_t packed_step(std::int64_t width) const {
    const std::int64_t bytes = packed_width(width) * size_of(how_.b_type);
    return bytes < core::cache_line ? static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes))
                                    : core::round_up(bytes, core::cache_line);
  }

  const_matrix pack(const const_matrix& b) {
    constexpr std::int64_t task_bytes = 32 << 10;
    const std::int64_t step = packed_step(b.columns);
    const std::int64_t width = packed_width(b.columns);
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

  void run_packed(const block& part, const const_matrix& b, const row_output& out) const {
    how_.packed->multiply({kernels_.id, &part - a_.blocks.data(), b, out, how_.lookahead});
  }

  /// For a layout that takes one tile at a time. `b` is the panel that starts at `column`.
  void multiply_in_scratch(const block& part, const const_matrix& b, std::int64_t column,
                           std::int64_t first, int thread) {
    reduced_rows sums = sums_.at(thread * thread_room_, part.rows, how_.needs.scratch_width);
    sums.values.columns = std::min(sums.values.columns, b.columns - first);
    run_packed(part, b.column_range(first, sums.values.columns), {sums.values});
    epilogue_.deliver(sums, part.first_row, column + first);
  }

  /// `b` is the panel that starts at `column`.
  void multiply(const block& part, const const_matrix& b, std::int64_t column, int thread) {
    const bool in_rows = how_.packed == nullptr || part.is_piece();
    alignas(core::cache_line) std::array<std::byte, max_block_terms * sizeof(complex<double>)> wide;
    piece_offsets offsets;
    const gather_task task{.rows = in_rows ? rows_.rows_of(part, offsets) : row_list{},
                           .values = in_rows ? values_.widen(part, thread, wide.data()) : nullptr,
                           .complex_values = is_complex(problem_.a.type()),
                           .conjugate_values = problem_.a.conjugated,
                           .b = b,
                           .out = {},
                           .in_order = problem_.reproducible,
                           .lookahead = how_.lookahead};
    const auto run_kernel = [&](std::int64_t first, const row_output& out, std::int64_t* winners) {
      gather_task some = task;
      some.b = b.column_range(first, out.rows.columns);
      some.out = out;
      if (!in_rows) return run_packed(part, some.b, out);
      if (values_.has_extremes(part)) values_.compensate(part, thread, some);
      if (problem_.selects())
        return how_.kernels->select(some, problem_.reduce, winners, part.first_term);
      (how_.one_column ? how_.kernels->gather_column : how_.kernels->gather)(some);
    };
    if (how_.direct && !part.is_piece()) {
      return run_kernel(
          0,
          {problem_.out.c.block(part.first_row, part.rows, column, b.columns),
           problem_.out.by.alpha.real(), problem_.reduce == aggregation::mean, how_.stream},
          nullptr);
    }
    const std::int64_t step =
        part.is_piece() && !values_.has_extremes(part) ? b.columns : how_.tile_width();
    for_each_range(b.columns, step, [&](auto first, auto width) {
      const reduced_rows out = part.is_piece()
                                   ? partials_.at((part.piece * widest_) + first, 1, width)
                                   : sums_.at(thread * thread_room_, part.rows, width);
      run_kernel(first, {out.values}, out.winners);
      if (!part.is_piece()) epilogue_.deliver(out, part.first_row, column + first);
    });
  }

  /// With alpha zero, an infinity in A or B must not reach C.
  void scale_only(const block& part, int thread) {
    const bool continues_a_row =
        &part != a_.blocks.data() && (&part - 1)->first_row == part.first_row;
    if (continues_a_row) return;
    for_each_range(problem_.columns, how_.tile_width(), [&](auto first, auto width) {
      const reduced_rows zeros = sums_.at(thread * thread_room_, part.rows, width);
      std::memset(zeros.values.data, 0, part.rows * zeros.values.row_step);
      epilogue_.deliver(zeros, part.first_row, first);
    });
  }

  const core::spmm_problem& problem_;
  const kernel_set& kernels_;
  const spmm_strategy& how_;
  const partition& a_;
  row_lister rows_;
  epilogue epilogue_;
  std::int64_t widest_;  ///< Columns in the widest panel, as the kernel sees it.
  std::int64_t thread_room_;
  block_values values_;
  reduced_room sums_;
  reduced_room partials_;  ///< One row for each piece of a long row.
  core::buffer<std::byte> packed_;
};

}  // namespace

void spmm(const core::spmm_problem& problem) {
  const kernel_set& kernels = active_kernels();
  const product_kind kind(problem, kernels);
  const layout& chosen = problem.out.by.alpha == 0.0 ? rows_layout : choose_layout(kind);
  const spmm_strategy strategy = choose_strategy(problem, kind, chosen.build(kind));
  if (problem.report != nullptr) {
    *problem.report = {describe(strategy, problem, kernels.name, chosen.name), strategy.threads};
  }
  if (problem.out.c.rows > 0 && problem.columns > 0) product(problem, kernels, strategy).run();
}

}  // namespace mezzo::cpu
