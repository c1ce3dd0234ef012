// What the planner and the scheduler know of a layout. Each is a folder of layouts/, and a row of
// the table in planner.cpp.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "core/backend.hpp"
#include "cpu/kernel_set.hpp"
#include "cpu/sparse/blocks.hpp"
#include "cpu/sparse/lockstep/planes.hpp"
#include "cpu/sparse/output.hpp"
#include "sparse/operand.hpp"

namespace mezzo::cpu {

/// All that a choice of layout may depend on.
struct product_kind : core::spmm_signature {
  product_kind(const core::spmm_signature& product, const kernel_set& kernels);

  const kernel_set& set;
  dtype read_type;  ///< In which the kernels read B.

  /// The real numbers in a row of B. Real values multiply the parts of a complex one alike.
  [[nodiscard]] std::int64_t numbers() const { return columns * core::parts_in(sum_type); }
  [[nodiscard]] bool is_narrow(std::int64_t most_columns) const {
    return columns <= most_columns && !is_complex(sum_type);
  }
  /// The width to which a narrow layout pads B.
  [[nodiscard]] std::int64_t padded_columns() const {
    return columns == 1 ? 1 : columns <= 4 ? 4 : columns <= 8 ? 8 : 16;
  }
};

/// What a layout's kernel asks of the scheduler.
struct layout_needs {
  /// If it is zero, the kernel takes any columns and any `row_output` but a mean. Otherwise B's
  /// rows follow each other with no gap, padded to so many columns, and it writes such rows of
  /// plain sums.
  std::int64_t exact_width = 0;
  bool planes = false;          ///< It reads B from `block_task::planes`.
  std::int64_t spare_rows = 0;  ///< It may write so many after the block's own, with `exact_width`.
  std::int64_t task_columns =
      0;                        ///< Unless it is zero, threads share a block in ranges of so many.
  std::int64_t room = 0;        ///< Bytes of scratch for each thread.
  std::int64_t reads_of_b = 0;  ///< How many rows of B the whole product gathers.
  std::int64_t terms_at_once = 1;  ///< It takes about so many in the time that a gather takes one.
};

struct block_task {
  isa set;
  const block& part;    ///< Never a piece.
  std::int64_t number;  ///< Of that block.
  core::const_matrix b;
  column_planes planes;
  row_output out;
  std::byte* room;  ///< On a cache line.
  int lookahead;
};

/// A matrix's values in a layout that copies them. The pieces of long rows are left to the row
/// kernel.
class packed_matrix {
 public:
  virtual ~packed_matrix() = default;

  [[nodiscard]] virtual const partition& blocks() const = 0;
  [[nodiscard]] virtual layout_needs needs(const product_kind& product) const = 0;
  virtual void multiply(const block_task& task) const = 0;
};

/// The cost of a layout that the planner must neither choose nor time.
inline constexpr double unfit = std::numeric_limits<double>::infinity();

struct layout {
  std::string_view name;
  /// Whether it has a kernel for the types and the width.
  bool (*can_run)(const product_kind& product);
  /// The time that it is expected to take, where the row layout takes 1. It is estimated from the
  /// matrix's structure in little time, and nothing large is built.
  double (*cost)(const product_kind& product);
  /// Builds it on first use. The result is null for the row layout.
  const packed_matrix* (*build)(const product_kind& product);
  /// Null, or whether its padding leaves it small enough. This may take a pass over the matrix, so
  /// only a layout that would be chosen is asked.
  bool (*fits)(const product_kind& product) = nullptr;
};

}  // namespace mezzo::cpu
