// The form in which a device's sparse kernels read their dense operands, and keep partial sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/backend.hpp"
#include "core/memory.hpp"
#include "core/scratch_layout.hpp"
#include "sparse/resident.hpp"

namespace mezzo::sparse {

/// B is read in its own type if a kernel can sum that.
inline dtype type_to_gather(const core::spmm_problem& problem) {
  const dtype sums = problem.by.type;
  if (core::has_doubles(sums) || problem.resident->values.has_extremes()) return sums;
  return is_complex(sums) ? complex_type(problem.b.type) : problem.b.type;
}

/// Both of SDDMM's operands are read in this type.
inline dtype type_to_sample(const core::sddmm_problem& problem) {
  if (core::has_doubles(problem.sum_type)) return problem.sum_type;
  const dtype x = problem.x.type;
  return x == problem.y.type ? x : result_type(x, problem.y.type);
}

/// Dense rows of one type: an operand as it lies, or else a copy that is padded with zeros to whole
/// packs.
class packed_rows {
 public:
  /// A pack has `numbers`. `readable` tells whether the layout meets the kernel's other needs.
  packed_rows(const core::const_matrix& given, dtype type, std::int64_t numbers, bool readable)
      : given_(given),
        type_(type),
        pack_columns_(numbers / core::parts_in(type)),
        suits_(readable && given.type == type && !given.conjugate && given.has_dense_rows()) {}

  /// The scratch that `of` needs for this many columns; none if they will do as they lie.
  [[nodiscard]] std::int64_t room(std::int64_t columns) const {
    return suits_ ? 0 : given_.rows * padded(columns) * size_of(type_);
  }

  /// Some columns, which start on a whole pack. `copy(from, to)` pads.
  template <class Copy>
  core::const_matrix of(std::int64_t first, std::int64_t columns, std::byte* scratch,
                        const Copy& copy) const {
    const core::const_matrix wanted = given_.column_range(first, columns);
    if (suits_) return wanted;
    const auto packed = core::matrix::dense(scratch, type_, given_.rows, padded(columns));
    copy(wanted, packed);
    return packed;
  }

 private:
  [[nodiscard]] std::int64_t padded(std::int64_t columns) const {
    return core::round_up(columns, pack_columns_);
  }

  core::const_matrix given_;
  dtype type_;
  std::int64_t pack_columns_;
  bool suits_;
};

/// Both of SDDMM's operands, whole. Any copies go in the session's scratch.
template <class Session, class Copy>
std::pair<core::const_matrix, core::const_matrix> pack_both(const packed_rows& x,
                                                            const packed_rows& y,
                                                            std::int64_t width, const Session& on,
                                                            const Copy& copy) {
  core::scratch_layout layout;
  const auto x_at = layout.add(x.room(width));
  const auto y_at = layout.add(y.room(width));
  std::byte* scratch = on.scratch(layout.bytes());
  return {x.of(0, width, scratch + x_at, copy), y.of(0, width, scratch + y_at, copy)};
}

/// The scratch in which the runs of long rows leave their sums and winners, for a panel of so many
/// columns. Each run's are padded to whole packs of `numbers`.
class partial_sums {
 public:
  partial_sums(const core::spmm_problem& problem, std::int64_t numbers)
      : problem_(problem), pack_(numbers) {}

  /// From one run's to the next, in numbers.
  [[nodiscard]] std::int64_t step(std::int64_t columns) const {
    return core::round_up(columns * core::parts_in(problem_.by.type), pack_);
  }
  [[nodiscard]] std::int64_t sum_bytes(std::int64_t columns) const {
    return count(columns) * size_of(part_type(problem_.by.type));
  }
  [[nodiscard]] std::int64_t winner_bytes(std::int64_t columns) const {
    return problem_.winners ? count(columns) * size_of(dtype::i64) : 0;
  }
  [[nodiscard]] std::int64_t bytes(std::int64_t columns) const {
    return sum_bytes(columns) + winner_bytes(columns);
  }

 private:
  [[nodiscard]] std::int64_t count(std::int64_t columns) const {
    return problem_.resident->plan.slots * step(columns);
  }

  const core::spmm_problem& problem_;
  std::int64_t pack_;
};

/// A product's scratch, for panels of so many columns.
struct product_scratch {
  template <class Session>
  product_scratch(const Session& on, const core::spmm_problem& problem, std::int64_t b_bytes,
                  const partial_sums& sums, std::int64_t columns) {
    const resident_matrix& a = *problem.resident;
    core::scratch_layout layout;
    const auto values_at = layout.add(a.sources != nullptr ? a.values.stored.size : 0);
    const auto b_at = layout.add(b_bytes);
    const auto partials_at = layout.add(sums.sum_bytes(columns));
    const auto winners_at = layout.add(sums.winner_bytes(columns));
    std::byte* const start = on.scratch(layout.bytes());
    values = start + values_at;
    b = start + b_at;
    partials = start + partials_at;
    winners = start + winners_at;
  }

  std::byte* values;  ///< For those that must be put in the plan's order.
  std::byte* b;
  std::byte* partials;
  std::byte* winners;
};

}  // namespace mezzo::sparse
