#include "cpu/sddmm.hpp"

#include <algorithm>
#include <cstring>

#include "core/memory.hpp"
#include "core/parallel.hpp"
#include "cpu/copy.hpp"
#include "cpu/dispatch.hpp"
#include "cpu/overflow.hpp"
#include "cpu/spmm_strategy.hpp"
#include "sparse/plan.hpp"

namespace mezzo::cpu {
namespace {

using core::const_matrix;
using core::matrix;

/// The constructor allocates all the scratch.
class sampling {
 public:
  sampling(const core::sddmm_problem& problem, const kernel_set& kernels)
      : problem_(problem),
        a_(problem.a),
        kernels_(kernels),
        sum_type_(problem.sum_type),
        sampler_(kernels.sparse.for_width(problem.x.columns * size_of(sum_type_))),
        width_(std::max(problem.x.columns, sampler_.vector_bytes / size_of(sum_type_))),
        y_type_(part_type(sum_type_) == dtype::f64 ? sum_type_
                : is_complex(sum_type_)            ? complex_type(problem.y.type)
                                                   : problem.y.type),
        reads_x_(!is_complex(sum_type_) &&
                 (readable(problem.x, y_type_) || readable(problem.x, sum_type_))),
        threads_(threads_for_gather(a_.entries + a_.rows,
                                    width_ * size_of(sum_type_) / sampler_.vector_bytes)),
        row_bytes_(core::round_up(width_ * size_of(sum_type_), core::cache_line)),
        sums_bytes_(sparse::max_block_entries * size_of(sum_type_)),
        thread_room_(sums_bytes_ +
                     (row_bytes_ * (reads_x_ ? 1 : std::min(a_.rows, sparse::max_block_rows)))),
        per_thread_(threads_ * thread_room_),
        packed_(readable(problem.y, y_type_) ? 0 : a_.columns * width_ * size_of(y_type_)) {}

  void run() {
    const const_matrix y = (packed_.size() > 0 ? pack_y() : problem_.y).parts();
    const int lookahead = sampling_lookahead(a_, y);
    core::parallel_for(
        a_.blocks.size(), threads_,
        [&](std::int64_t i, int thread) {
          sample(a_.blocks[i], y, lookahead, &per_thread_[thread * thread_room_]);
          report_overflow(problem_.overflow);
        },
        length_of_blocks(a_, width_));
  }

 private:
  [[nodiscard]] bool readable(const const_matrix& m, dtype type) const {
    return m.type == type && m.columns == width_ && m.has_dense_rows() && !m.conjugate;
  }

  /// Rows narrower than a vector are filled up with zeros.
  void copy_padded(const const_matrix& from, const matrix& to) const {
    if (from.columns < to.columns) std::memset(to.data, 0, to.rows * to.row_step);
    copy(kernels_, from, to.column_range(0, from.columns));
  }

  const_matrix pack_y() {
    const auto all = matrix::dense(packed_.data(), y_type_, a_.columns, width_);
    const std::int64_t band = core::round_up(core::divide_up(32 << 10, all.row_step), 32);
    core::parallel_for(core::divide_up(all.rows, band), threads_, [&](std::int64_t i, int) {
      const std::int64_t rows = std::min(band, all.rows - (i * band));
      copy_padded(problem_.y.row_range(i * band, rows), all.row_range(i * band, rows));
    });
    return all;
  }

  void sample(const sparse::block& block, const const_matrix& y, int lookahead, std::byte* room) {
    const sparse::segment piece{0, static_cast<std::uint16_t>(block.entries), 0};
    const auto sums = matrix::dense(room, part_type(sum_type_), block.entries, 1);
    const matrix out = problem_.out.row_range(block.first_entry, block.entries);
    sample_task task{.segments = block.piece == sparse::block::whole_rows
                                     ? &a_.segments[block.first_row]
                                     : &piece,
                     .rows = block.rows,
                     .columns = &a_.column_indices[block.first_entry],
                     .x = problem_.x.row_range(block.first_row, block.rows),
                     .y = y,
                     .wide_row = room + sums_bytes_,
                     .out = room,
                     .lookahead = lookahead};
    const matrix x{room + sums_bytes_, sum_type_,         block.rows, width_,
                   row_bytes_,         size_of(sum_type_)};
    if (!is_complex(sum_type_)) {
      if (!reads_x_) {
        copy_padded(task.x, x);
        task.x = x;
      }
      sampler_.sample(task);
      copy(kernels_, sums, out);
      return;
    }
    // A part of the product is a real dot product, with x conjugated or with its parts exchanged.
    const const_matrix given = task.x;
    task.x = x.parts();
    matrix conjugated = x;
    conjugated.conjugate = true;
    copy_padded(given, conjugated);
    sampler_.sample(task);
    copy(kernels_, sums, out.part_at(0));
    (sum_type_ == dtype::cf32 ? times_i<float> : times_i<double>)(x, out.conjugate);
    sampler_.sample(task);
    copy(kernels_, sums, out.part_at(1));
  }

  template <class Real>
  static void times_i(const matrix& z, bool negate) {
    const Real sign = negate ? -1 : 1;
    for (std::int64_t row = 0; row < z.rows; ++row) {
      for (auto& each : std::span(reinterpret_cast<complex<Real>*>(z.at(row, 0)), z.columns)) {
        each = {-sign * each.imag(), sign * each.real()};
      }
    }
  }

  const core::sddmm_problem& problem_;
  const sparse::plan& a_;
  const kernel_set& kernels_;
  dtype sum_type_;
  const sparse_kernels& sampler_;
  std::int64_t width_;
  dtype y_type_;
  bool reads_x_;  ///< Where it lies. Otherwise each block's rows are copied.
  int threads_;
  std::int64_t row_bytes_;
  std::int64_t sums_bytes_;
  std::int64_t thread_room_;
  core::buffer<std::byte> per_thread_;
  core::buffer<std::byte> packed_;
};

}  // namespace

void sddmm(const core::sddmm_problem& problem) {
  const kernel_set& kernels = active_kernels();
  if (problem.a.entries > 0) sampling(problem, kernels).run();
}

}  // namespace mezzo::cpu
