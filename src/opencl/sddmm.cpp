// SDDMM. Both operands are read in one type, from scratch if they do not lie as the kernel needs.
#include "opencl/operands.hpp"
#include "opencl/operations.hpp"
#include "sparse/operands.hpp"
#include "sparse/plan.hpp"

namespace mezzo::opencl {

void sddmm(const session& on, const core::sddmm_problem& problem) {
  const auto& [a, plan, given_x, given_y, out, sum_type, overflow] = problem;
  if (a.entries == 0) return;
  const dtype type = sparse::type_to_sample(problem);
  const std::int64_t lanes = on.device().lanes(has_doubles(sum_type));
  const std::int64_t width = given_x.columns;
  const bool whole_vectors = width * parts_in(type) % lanes == 0;
  const sparse::packed_rows x_rows(given_x, type, lanes, whole_vectors);
  const sparse::packed_rows y_rows(given_y, type, lanes, whole_vectors);
  const auto [x, y] = sparse::pack_both(x_rows, y_rows, width, on, copier(on));

  const std::int64_t share = on.device().share_of(plan->runs.size, 16);
  on.run(on.find({"sample.cl", has_doubles(sum_type)}, "sample"),
         core::divide_up(plan->runs.size, share),
         {plan->runs.data(), plan->column_indices.data(), start_of(x), start_of(y), out.data,
          overflow.word},
         kernels::sample_arguments{.runs = plan->runs.size,
                                   .share = share,
                                   .x_step = x.row_step,
                                   .y_step = y.row_step,
                                   .numbers = x.columns * parts_in(type),
                                   .part = static_cast<std::int64_t>(part_type(type)),
                                   .in_pairs = is_complex(type),
                                   .out = operand_of(out.transposed()),
                                   .out_parts = parts_in(out.type),
                                   .overflow = flag_of(overflow)});
}

}  // namespace mezzo::opencl
