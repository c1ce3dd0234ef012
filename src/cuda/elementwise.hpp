// Work on each element by itself: the BLAS's updates, conversion, and the copies that products
// need.
#pragma once

#include <cstdint>
#include <optional>

#include "core/backend.hpp"
#include "cuda/operands.hpp"

namespace mezzo::cuda {

/// y = alpha * x + beta * y, for product types and i32.
struct batch_update {
  const_batch x = {};  ///< It counts as zero where it has fewer columns than y.
  batch y;
  core::scalars by;
  std::int64_t members = 1;
  std::optional<triangle> part = std::nullopt;
  std::int64_t diagonal = 0;  ///< Column minus row, on the diagonal of the whole matrix.
  bool real_diagonal = false;
};

void update(const session& on, batch_update work);

/// The same with zeros for x.
void scale(const session& on, batch_update work);

/// Rounds to nearest. As above, x may have fewer columns, unless it is i8.
void copy(const session& on, const const_batch& x, const batch& y, std::int64_t members = 1);

void rotate(const session& on, core::rotate_problem problem);
void exchange(const session& on, core::swap_problem problem);
void convert(const session& on, const core::convert_problem& problem);

/// Rows as the sparse kernels read them: in one type, dense, in whole and aligned packs, and under
/// 2^32 bytes apart unless they are longer than that.
class packed_rows {
 public:
  /// A pack has `numbers`.
  packed_rows(const core::const_matrix& given, dtype type, int numbers);

  /// The scratch that `of` needs for this many columns; none if they will do as they lie.
  [[nodiscard]] std::int64_t room(std::int64_t columns) const;

  /// Some columns, which start on a whole pack.
  core::const_matrix of(const session& on, std::int64_t first, std::int64_t columns,
                        std::byte* scratch) const;

 private:
  [[nodiscard]] std::int64_t padded(std::int64_t columns) const {
    return core::round_up(columns, pack_columns_);
  }

  core::const_matrix given_;
  dtype type_;
  std::int64_t pack_columns_;
  bool suits_;
};

}  // namespace mezzo::cuda
