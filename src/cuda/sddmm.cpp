// SDDMM. Both operands are read in one type, from scratch if they do not lie as the kernel needs.
#include "cuda/elementwise.hpp"
#include "cuda/operations.hpp"
#include "sparse/plan.hpp"
#include "sparse/resident.hpp"

namespace mezzo::cuda {

void sddmm(const session& on, const core::sddmm_problem& problem) {
  const auto& [a, plan, given_x, given_y, out, sum_type, overflow] = problem;
  if (a.entries == 0) return;
  const std::int64_t width = given_x.columns;
  if (width == 0) return scale(on, {.y = {out}, .by = {result_type(sum_type, out.type), 1, 0}});

  const dtype type = sparse::type_to_sample(problem);
  const int pack = kernels::pack_size(size_of(part_type(type)));
  const auto x_rows = in_packs(given_x, type, pack);
  const auto y_rows = in_packs(given_y, type, pack);
  const auto [x, y] = sparse::pack_both(x_rows, y_rows, width, on, copier(on));

  const std::int64_t packs = x.parts().columns / pack;
  // Eight lanes read a whole cache line. More would only add shuffles.
  const int group_bits = packs > 4 ? 3 : 2;
  check_launch(kernels::sample(grid_for(on, plan->runs.size << group_bits),
                               {.runs = plan->runs.data(),
                                .run_count = plan->runs.size,
                                .columns = plan->column_indices.data(),
                                .x = x.data,
                                .y = y.data,
                                .x_step = x.row_step,
                                .y_step = y.row_step,
                                .packs = packs,
                                .part = part_type(type),
                                .complex = is_complex(type),
                                .group_bits = group_bits,
                                .complex_out = is_complex(out.type),
                                .out = operand_of({out}, is_complex(out.type)),
                                .overflow = overflow}));
}

}  // namespace mezzo::cuda
