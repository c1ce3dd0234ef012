#include "cuda/staged_product.hpp"

#include <algorithm>
#include <utility>

#include "core/fail.hpp"
#include "cuda/elementwise.hpp"

namespace mezzo::cuda {
namespace {

using core::const_matrix;
using core::matrix;

// Tensor cores prefer tile sides that are multiples of this, and i8 products require it.
constexpr std::int64_t unit = 16;

std::int64_t padded(std::int64_t size) { return core::round_up(size, unit); }

/// The narrowest real type of cuBLAS's that holds both operands.
dtype common_part(const core::gemm_problem& problem) {
  const dtype a = part_type(problem.a.type);
  const dtype b = part_type(problem.b.type);
  if (problem.a.type == dtype::i8) return a;
  if (has_doubles(problem.by.type)) return dtype::f64;
  return size_of(a) == 1 && size_of(b) == 1 ? dtype::f16 : result_type(a, b);
}

/// Whether to compute cᵀ = bᵀ aᵀ: so that a lone complex operand is b, or else so that c has dense
/// rows.
bool should_transpose(const core::gemm_problem& problem) {
  if (is_complex(problem.a.type) != is_complex(problem.b.type)) return is_complex(problem.a.type);
  return !problem.c.has_dense_rows();
}

/// Describes a row-major batch in `buffer`, with its rows and columns padded.
batch padded_batch(std::byte* buffer, dtype type, std::int64_t rows, std::int64_t columns) {
  const matrix whole = matrix::dense(buffer, type, padded(rows), padded(columns));
  return {whole.block(0, rows, 0, columns), whole.rows * whole.row_step};
}

/// Copies x to `buffer`, as `type`. A broadcast batch (step zero) is copied once.
const_batch copied(const session& on, const const_batch& x, std::int64_t members, dtype type,
                   bool by_columns, std::byte* buffer) {
  const const_matrix source = by_columns ? x.first.transposed() : x.first;
  batch target = padded_batch(buffer, type, source.rows, source.columns);
  if (x.step == 0) members = 1;
  if (type == dtype::i8) on.memory().clear(buffer, members * target.step);
  copy(on, {source, x.step}, target, members);
  if (type == dtype::i8) {
    target.first.rows = padded(source.rows);
    target.first.columns = padded(source.columns);
  }
  return {by_columns ? target.first.transposed() : target.first.parts(),
          x.step == 0 ? 0 : target.step};
}

}  // namespace

staged_product::staged_product(const core::gemm_problem& problem, std::int64_t scratch_budget)
    : problem_(problem),
      transposed_(should_transpose(problem)),
      axis_(problem.batch_rank > 0 ? problem.batch[0] : core::batch_axis{1, 0, 0, 0}),
      part_(common_part(problem)),
      sum_type_(part_ == dtype::i8 ? dtype::i32 : result_type(part_, dtype::f32)) {
  const auto [a, b, c] = oriented({problem.a, problem.b, problem.c});
  if (transposed_) std::swap(axis_.a_step, axis_.b_step);
  complex_a_ = is_complex(a.type);
  complex_b_ = is_complex(b.type);
  if (complex_b_) sum_type_ = complex_type(sum_type_);
  copies_a_ = !can_read(a, axis_.a_step);
  copies_b_ = complex_a_ || !can_read(b, axis_.b_step);

  // Tiles on a triangle's diagonal are computed whole, so they are kept small.
  constexpr std::int64_t longest = 1 << 24;
  const std::int64_t widest = problem.part ? 2048 : longest;
  tile_ = {std::min(c.rows, widest), std::min(c.columns, widest), std::min(a.columns, longest), 1};
  while (bytes_for(tile_) > scratch_budget) {
    std::int64_t* side = tile_.m > tile_.n ? &tile_.m : &tile_.n;
    if ((copies_a_ || copies_b_) && tile_.k > *side) side = &tile_.k;
    if (*side <= unit) break;
    *side = padded(*side / 2);
  }
  tile_.members =
      std::clamp<std::int64_t>(scratch_budget / bytes_for(tile_), 1, std::min(axis_.size, longest));
}

core::gemm_operands staged_product::oriented(const core::gemm_operands& given) const {
  if (!transposed_) return given;
  return {given.b.transposed(), given.a.transposed(), given.c.transposed()};
}

bool staged_product::can_read(const const_matrix& x, std::int64_t step) const {
  if (part_type(x.type) != part_ || part_ == dtype::i8 || x.conjugate) return false;
  return (!is_complex(x.type) || x.has_dense_rows()) && blas_matrix::of({x.parts(), step});
}

staged_product::buffer_sizes staged_product::buffer_sizes_for(const tile& size) const {
  const std::int64_t a_parts = complex_a_ ? 2 : 1;
  const std::int64_t b_parts = a_parts * (complex_b_ ? 2 : 1);
  const std::int64_t depth = padded(size.k) * size_of(part_) * size.members;
  return {copies_a_ ? padded(size.m) * depth * a_parts : 0,
          copies_b_ ? padded(size.n) * depth * b_parts : 0,
          padded(size.m) * padded(size.n) * size_of(sum_type_) * size.members};
}

std::int64_t staged_product::bytes_for(const tile& size) const {
  const buffer_sizes each = buffer_sizes_for(size);
  return each.a + each.b + each.c;
}

std::int64_t staged_product::scratch_bytes() const { return bytes_for(tile_); }

std::string staged_product::description() const {
  return core::concat("cuBLAS in ", part_, ", staged in tiles of ",
                      dims{tile_.m, tile_.n, tile_.k});
}

const_batch staged_product::left(const session& on, const const_batch& a, std::int64_t members,
                                 std::byte* buffer) const {
  if (!copies_a_) return {a.first.parts(), a.step};
  // A real tile keeps its row- or column-major order, which is quickest to copy.
  const bool by_columns = !complex_a_ && part_ != dtype::i8 && !a.first.has_dense_rows();
  return copied(on, a, members, complex_a_ ? complex_type(part_) : part_, by_columns, buffer);
}

const_batch staged_product::right(const session& on, const const_batch& b, std::int64_t members,
                                  std::byte* buffer) const {
  if (!copies_b_) return {b.first.parts(), b.step};
  const dtype type = complex_b_ ? complex_type(part_) : part_;
  if (!complex_a_) {
    const bool by_columns = !complex_b_ && (part_ == dtype::i8 || !b.first.has_dense_rows());
    return copied(on, b, members, type, by_columns, buffer);
  }
  if (b.step == 0) members = 1;
  const auto [both, step] = padded_batch(buffer, type, 2 * b.first.rows, b.first.columns);
  matrix plain = both.row_range(0, b.first.rows);
  plain.row_step *= 2;
  matrix turned = plain;
  turned.data += both.row_step;
  copy(on, b, {plain, step}, members);
  copy(on, {plain.part_at(0), step}, {turned.part_at(1), step}, members);
  update(on, {{plain.part_at(1), step},
              {turned.part_at(0), step},
              {part_type(sum_type_), -1, 0},
              members});
  return {both.parts(), b.step == 0 ? 0 : step};
}

void staged_product::run_tile(const blas_session& with, const core::gemm_operands& part,
                              std::int64_t members, std::int64_t diagonal,
                              std::byte* scratch) const {
  const auto& [a, b, c] = part;
  const buffer_sizes sizes = buffer_sizes_for(tile_);
  const batch wide = padded_batch(scratch + sizes.a + sizes.b, sum_type_, c.rows, c.columns);
  for (std::int64_t p = 0; p < a.columns; p += tile_.k) {
    const std::int64_t depth = std::min(tile_.k, a.columns - p);
    const const_batch x = left(with.on, {a.column_range(p, depth), axis_.a_step}, members, scratch);
    const const_batch y =
        right(with.on, {b.row_range(p, depth), axis_.b_step}, members, scratch + sizes.a);
    const matrix sums = wide.first.parts().block(0, x.first.rows, 0, y.first.columns);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): each of the three was made to suit.
    blas_product product = blas_product::of(x, y, {sums, wide.step}, members).value();
    product.beta = p > 0 ? 1 : 0;
    product.compute = problem_.compute;
    with.run(product);
  }
  std::optional<triangle> side = problem_.part;
  if (side && transposed_) side = side == triangle::lower ? triangle::upper : triangle::lower;
  update(with.on, {wide,
                   {c, axis_.c_step},
                   problem_.by,
                   members,
                   side,
                   diagonal,
                   problem_.real_diagonal,
                   problem_.overflow});
}

void staged_product::run(const blas_session& with, core::gemm_operands first,
                         std::byte* scratch) const {
  const auto [a, b, c] = oriented(first);
  const bool lower = (problem_.part == triangle::lower) != transposed_;
  for (std::int64_t member = 0; member < axis_.size; member += tile_.members) {
    for (std::int64_t i = 0; i < c.rows; i += tile_.m) {
      for (std::int64_t j = 0; j < c.columns; j += tile_.n) {
        const std::int64_t m = std::min(tile_.m, c.rows - i);
        const std::int64_t n = std::min(tile_.n, c.columns - j);
        if (problem_.part && (lower ? j >= i + m : i >= j + n)) continue;
        core::gemm_operands part{a.row_range(i, m), b.column_range(j, n), c.block(i, m, j, n)};
        part.a.data += member * axis_.a_step;
        part.b.data += member * axis_.b_step;
        part.c.data += member * axis_.c_step;
        run_tile(with, part, std::min(tile_.members, axis_.size - member), i - j, scratch);
      }
    }
  }
}

}  // namespace mezzo::cuda
