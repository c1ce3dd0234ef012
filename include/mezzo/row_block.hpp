// For storing and multiplying a sparse matrix in blocks of rows, each in a process of its own.
// mezzo::mpi is built on these, and another transport can be.
#pragma once

#include <cstdint>
#include <span>

#include <mezzo/export.hpp>
#include <mezzo/view.hpp>

namespace mezzo {

/// A block's link to the other blocks of its matrix. A sparse_matrix that is made with one gets the
/// scales, and the counts `underflows` and `degraded`, that the whole matrix would. The blocks must
/// be made at the same time, and all make the same calls of `combine` until one of them throws.
///
/// A block needs only the columns that it uses or owns, in their order.
class MEZZO_API row_block {
 public:
  enum class combination : std::uint8_t { sum, max };

  virtual ~row_block() = default;

  /// Over all blocks. Only whole numbers are summed, so the order does not matter.
  [[nodiscard]] virtual double combine(double number, combination how) const = 0;

  /// The same for each of this block's columns, over the blocks that have it.
  virtual void combine(std::span<double> columns, combination how) const = 0;

  /// Just one block owns each column of the whole.
  [[nodiscard]] virtual bool owns(std::int64_t column) const = 0;

  /// Where they lie in the whole, for messages.
  [[nodiscard]] virtual std::int64_t whole_row(std::int64_t row) const = 0;
  [[nodiscard]] virtual std::int64_t whole_column(std::int64_t column) const = 0;
};

namespace detail {

/// Throws as `matmul` would unless b can be read, c can be written and they share no memory. A
/// product that is made in several steps can thus be refused before the first.
MEZZO_API void check_memory(const const_view& b, const view& c);

}  // namespace detail
}  // namespace mezzo
