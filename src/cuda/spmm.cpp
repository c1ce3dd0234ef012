// Sparse × dense: chooses how lanes share the work, and runs it in panels of columns that fit the
// scratch memory. The order of a sum depends on the pattern, the types and the width alone.
#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "cuda/elementwise.hpp"
#include "cuda/operations.hpp"
#include "sparse/resident.hpp"

namespace mezzo::cuda {
namespace {

struct lanes {
  bool one_number;
  int pack;  ///< Numbers for each lane.
  int across_bits;
  int group_bits;

  [[nodiscard]] std::int64_t tile() const { return std::int64_t{pack} << across_bits; }
};

lanes lanes_for(const core::spmm_problem& problem, dtype b_type) {
  const std::int64_t numbers = problem.c.columns * parts_in(b_type);
  const int whole = kernels::pack_size(size_of(part_type(b_type)));
  // So few columns are not worth padding to a pack.
  const bool one_number = 2 * numbers <= whole && !is_complex(b_type) && !problem.selects() &&
                          !problem.resident->values.has_extremes();
  const int pack = one_number ? 1 : whole;
  const auto to_span =
      static_cast<int>(std::bit_width<std::uint64_t>(core::divide_up(numbers, pack) - 1));
  constexpr int warp_bits = 5;
  if (problem.reproducible && !problem.selects()) {
    constexpr int team_bits = 2;
    const int across = std::min(to_span, warp_bits - team_bits);
    return {one_number, pack, across, across + team_bits};
  }
  // Eight lanes read a whole 32-byte sector of column indices.
  constexpr int fewest_bits = 3;
  const int across = std::min(to_span, warp_bits);
  return {one_number, pack, across, std::max(across, fewest_bits)};
}

class product {
 public:
  product(const session& on, const core::spmm_problem& problem)
      : on_(on),
        problem_(problem),
        plan_(problem.resident->plan),
        values_(problem.resident->values),
        b_type_(sparse::type_to_gather(problem)),
        lanes_(lanes_for(problem, b_type_)),
        b_(in_packs(problem.b, b_type_, lanes_.pack)),
        partials_(problem, lanes_.pack),
        panel_(panel_columns()) {}

  [[nodiscard]] std::string description() const {
    return core::concat("cuda ", b_type_, " gather, ", part_type(problem_.by.type), " sums, ",
                        1 << lanes_.group_bits, " lanes a row", b_.room(1) > 0 ? ", packed" : "",
                        panel_ < problem_.c.columns ? ", in panels" : "");
  }

  void run() const {
    const sparse::product_scratch room(on_, problem_, b_.room(panel_), partials_, panel_);
    const std::byte* values = values_in_order(room.values);
    for (std::int64_t first = 0; first < problem_.c.columns; first += panel_) {
      const std::int64_t columns = std::min(panel_, problem_.c.columns - first);
      kernels::row_results out = results(first, columns);
      out.partials = room.partials;
      out.partial_winners = reinterpret_cast<std::int64_t*>(room.winners);
      gather(values, b_.of(first, columns, room.b, copier(on_)), out);
      join(out);
    }
  }

 private:
  /// As many tiles as the scratch holds, and at least one.
  [[nodiscard]] std::int64_t panel_columns() const {
    const std::int64_t tile = lanes_.tile() / parts_in(b_type_);
    const std::int64_t bytes = b_.room(tile) + partials_.bytes(tile);
    const std::int64_t tiles = bytes == 0 ? max_grid_height : on_.scratch_budget() / bytes;
    return std::min(problem_.c.columns, std::clamp<std::int64_t>(tiles, 1, max_grid_height) * tile);
  }

  const std::byte* values_in_order(std::byte* room) const {
    const auto* sources = problem_.resident->sources;
    if (sources == nullptr || sources->size == 0) return values_.stored.data();
    check_launch(kernels::permute(grid_for(on_, sources->size),
                                  {values_.stored.data(), room, sources->data(), sources->size,
                                   static_cast<int>(size_of(values_.type))}));
    return room;
  }

  [[nodiscard]] kernels::row_results results(std::int64_t first, std::int64_t columns) const {
    const core::matrix c = problem_.c.column_range(first, columns);
    const core::scalars& by = problem_.by;
    kernels::row_results out{};
    out.to = destination_of({c}, by);
    out.plain = (lanes_.one_number ? c.has_dense_rows() : has_whole_packs(c)) && !c.conjugate &&
                by.beta == 0.0 && by.alpha.imag() == 0;
    out.numbers = static_cast<int>(columns * parts_in(c.type));
    out.reduce = {problem_.selects(), problem_.reduce == aggregation::mean,
                  problem_.reduce == aggregation::min ? -1.0F : 1.0F};
    out.partial_step = static_cast<int>(partials_.step(columns));
    out.complex = is_complex(c.type);
    out.overflow = problem_.overflow;
    if (const auto& winners = problem_.winners) {
      out.winners = winners->at(0, first);
      out.winners_row_step = winners->row_step;
      out.winners_column_step = winners->column_step;
    }
    return out;
  }

  void gather(const std::byte* values, const core::const_matrix& b,
              const kernels::row_results& out) const {
    check_launch(kernels::gather(grid_for(on_, plan_.runs.size << lanes_.group_bits,
                                          core::divide_up(out.numbers, lanes_.tile())),
                                 {.runs = plan_.runs.data(),
                                  .run_count = plan_.runs.size,
                                  .columns = plan_.column_indices.data(),
                                  .values = values,
                                  .factors = values_.factors.data(),
                                  .row_exponents = values_.row_exponents.data(),
                                  .column_exponents = values_.column_exponents.data(),
                                  .value_part = part_type(values_.type),
                                  .value_bytes = static_cast<int>(size_of(part_type(values_.type))),
                                  .complex_values = is_complex(values_.type),
                                  .conjugate_values = problem_.conjugate_a,
                                  .in_order = problem_.reproducible && !problem_.selects(),
                                  .b = b.data,
                                  .b_row_step = static_cast<std::uint32_t>(b.row_step),
                                  .b_part = part_type(b_type_),
                                  .one_number = lanes_.one_number,
                                  .across_bits = lanes_.across_bits,
                                  .group_bits = lanes_.group_bits,
                                  .out = out}));
  }

  void join(kernels::row_results out) const {
    // It writes pairs, which need more alignment than single numbers do.
    out.plain = out.plain && out.to.y.whole_packs;
    std::int64_t apart = 1;
    for (const sparse::resident<sparse::join>& pass : plan_.passes) {
      check_launch(kernels::join(grid_for(on_, pass.size * core::divide_up(out.numbers, 2)),
                                 {pass.data(), pass.size, apart, out},
                                 has_doubles(problem_.by.type)));
      apart *= sparse::join::fan_in;
    }
  }

  const session& on_;
  const core::spmm_problem& problem_;
  const sparse::resident_plan& plan_;
  const sparse::resident_values& values_;
  dtype b_type_;
  lanes lanes_;
  sparse::packed_rows b_;
  sparse::partial_sums partials_;
  std::int64_t panel_;  ///< In columns.
};

}  // namespace

void spmm(const session& on, const core::spmm_problem& problem) {
  const core::matrix& c = problem.c;
  if (c.rows == 0 || c.columns == 0 || problem.by.alpha == 0.0) {
    if (problem.report != nullptr) *problem.report = {"cuda, no product"};
    return scale(on, {.y = {c}, .by = problem.by});
  }
  const product work(on, problem);
  if (problem.report != nullptr) *problem.report = {work.description()};
  work.run();
}

}  // namespace mezzo::cuda
