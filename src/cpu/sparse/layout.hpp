// What the planner and the scheduler know of a layout. Each is a folder of layouts/, and a row of
// the table in planner.cpp.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/backend.hpp"
#include "cpu/kernel_set.hpp"
#include "cpu/sparse/blocks.hpp"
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
};

/// What a layout's kernel asks of the scheduler.
struct layout_needs {
  /// Unless it is zero, B's rows must follow each other with no gap, padded to so many columns.
  std::int64_t exact_width = 0;
  /// If it is zero, the kernel takes any columns and any `row_output`, as the row kernel does.
  /// Otherwise it takes at most so many, and writes plain sums to scratch rows that are so wide.
  std::int64_t scratch_width = 0;
  std::int64_t spare_rows = 0;  ///< Of scratch, after the block's own.
  std::int64_t reads_of_b = 0;  ///< How many rows of B the whole product gathers.
};

struct block_task {
  isa set;
  std::int64_t number;  ///< Of the block, which is never a piece.
  core::const_matrix b;
  row_output out;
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

enum class fitness : std::uint8_t { poor, worth_timing, pays };

struct layout {
  std::string_view name;
  /// Whether it has a kernel for the types and the width.
  bool (*can_run)(const product_kind& product);
  /// From the matrix's structure. It takes little time, and builds nothing large.
  fitness (*rate)(const product_kind& product);
  /// Builds it on first use. The result is null for the row layout.
  const packed_matrix* (*build)(const product_kind& product);
};

}  // namespace mezzo::cpu
