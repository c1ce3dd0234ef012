// Sparse × dense, in panels of columns that fit the scratch memory. The order of a sum depends on
// the pattern alone.
#include <algorithm>

#include "core/fail.hpp"
#include "opencl/operands.hpp"
#include "opencl/operations.hpp"
#include "sparse/operands.hpp"
#include "sparse/plan.hpp"

namespace mezzo::opencl {
namespace {

class product {
 public:
  product(const session& on, const core::spmm_problem& problem)
      : on_(on),
        problem_(problem),
        plan_(problem.resident->plan),
        values_(problem.resident->values),
        b_type_(sparse::type_to_gather(problem)),
        wide_(has_doubles(problem.by.type)),
        lanes_(on.device().lanes(wide_)),
        vectors_(on.device().is_cpu ? 8 : 1),
        partials_(problem, lanes_),
        panel_(panel_columns()) {}

  [[nodiscard]] std::string description() const {
    return core::concat("opencl ", b_type_, " gather, ", part_type(problem_.by.type), " sums",
                        b_rows(panel_).room(1) > 0 ? ", packed" : "",
                        prefetches() ? ", prefetching" : "",
                        panel_ < problem_.c.columns ? ", in panels" : "");
  }

  void run() const {
    const kernel& gatherer = on_.find(gather_recipe(), "gather");
    const kernel* joiner =
        plan_.passes.empty()
            ? nullptr
            : &on_.find({"join.cl", wide_, {{"FAN_IN", sparse::join::fan_in}}}, "join");
    const std::int64_t last = problem_.c.columns % panel_;
    const sparse::product_scratch room(on_, problem_, std::max(b_room(panel_), b_room(last)),
                                       partials_, panel_);
    const std::byte* values = values_in_order(room.values);
    for (std::int64_t first = 0; first < problem_.c.columns; first += panel_) {
      const std::int64_t columns = std::min(panel_, problem_.c.columns - first);
      const results out{layout_of(first, columns), problem_.c.at(0, first),
                        problem_.winners ? problem_.winners->at(0, first) : nullptr, room.partials,
                        room.winners};
      gather(gatherer, values, b_rows(columns).of(first, columns, room.b, copier(on_)), out);
      if (joiner != nullptr) join(*joiner, out);
    }
  }

 private:
  struct results {
    kernels::row_results layout;
    std::byte* c;
    std::byte* winners;
    std::byte* partials;
    std::byte* partial_winners;
  };

  /// Rows that are shorter than a vector are read beyond their end, and so from a copy.
  [[nodiscard]] sparse::packed_rows b_rows(std::int64_t columns) const {
    return {problem_.b, b_type_, parts_in(b_type_), columns * parts_in(b_type_) >= lanes_};
  }
  [[nodiscard]] std::int64_t b_room(std::int64_t columns) const {
    const std::int64_t bytes = b_rows(columns).room(columns);
    return bytes == 0 ? 0 : bytes + (lanes_ * size_of(b_type_));
  }

  /// As many vectors as the scratch holds, and at least one.
  [[nodiscard]] std::int64_t panel_columns() const {
    const std::int64_t unit = lanes_ / parts_in(b_type_);
    const std::int64_t bytes = b_room(unit) + partials_.bytes(unit);
    if (bytes == 0) return problem_.c.columns;
    return std::min(problem_.c.columns,
                    std::max<std::int64_t>(on_.scratch_budget() / bytes, 1) * unit);
  }

  /// If B is too large for a core's own cache, and is read in no order or in parts of rows.
  [[nodiscard]] bool prefetches() const {
    constexpr std::int64_t private_cache = 512 << 10;
    const bool in_parts = panel_ * parts_in(b_type_) > vectors_ * lanes_;
    return on_.device().is_cpu && (problem_.a.scatter > 0.05 || in_parts) &&
           problem_.b.rows * panel_ * size_of(b_type_) > private_cache;
  }

  [[nodiscard]] recipe gather_recipe() const {
    const dtype stored = part_type(b_type_);
    constexpr std::int64_t never = 1 << sparse::run::length_bits;
    const sparse::order order = problem_.reproducible && !problem_.selects()
                                    ? sparse::reproducible_order
                                    : sparse::order{sparse::reproducible_order.run, never, never};
    return {"gather.cl",
            wide_,
            {{"VECTORS", vectors_},
             {"STORED", static_cast<std::int64_t>(stored)},
             {"STORED_BYTES", size_of(stored)},
             {"PARTS", parts_in(values_.type)},
             {"SELECTS", problem_.selects()},
             {"EXTREMES", values_.has_extremes()},
             {"TWO_FROM", order.two_from},
             {"FOUR_FROM", order.four_from}}};
  }

  const std::byte* values_in_order(std::byte* room) const {
    const auto* sources = problem_.resident->sources;
    if (sources == nullptr || sources->size == 0) return values_.stored.data();
    const walk over(on_.device(), sources->size, parts_in(values_.type), 2);
    on_.run(on_.find({"move.cl"}, "permute"), over.items,
            {values_.stored.data(), sources->data(), room},
            kernels::permute_arguments{over.size, size_of(part_type(values_.type))});
    return room;
  }

  [[nodiscard]] kernels::row_results layout_of(std::int64_t first, std::int64_t columns) const {
    const auto& winners = problem_.winners;
    return {.to = destination_of(problem_.c.column_range(first, columns), problem_.by),
            .numbers = columns * parts_in(b_type_),
            .in_pairs = is_complex(b_type_),
            .selects = problem_.selects(),
            .negates = problem_.reduce == aggregation::min,
            .averages = problem_.reduce == aggregation::mean,
            .in_order = problem_.reproducible,
            .partial_step = partials_.step(columns),
            .has_winners = winners.has_value(),
            .winners_row_step = winners ? winners->row_step : 0,
            .winners_column_step = winners ? winners->column_step : 0,
            .overflow = flag_of(problem_.overflow)};
  }

  void gather(const kernel& gatherer, const std::byte* values, const core::const_matrix& b,
              const results& out) const {
    const std::int64_t tiles = core::divide_up(out.layout.numbers, vectors_ * lanes_);
    const std::int64_t share = on_.device().share_of(plan_.runs.size, 8);
    const std::int64_t numbers = problem_.a.entries * parts_in(values_.type);
    on_.run(gatherer, core::divide_up(plan_.runs.size, share) * tiles,
            {plan_.runs.data(), plan_.column_indices.data(), values, values_.factors.data(),
             values_.row_exponents.data(), values_.column_exponents.data(), start_of(b), out.c,
             out.winners, out.partials, out.partial_winners, problem_.overflow.word},
            kernels::gather_arguments{.runs = plan_.runs.size,
                                      .share = share,
                                      .tiles = tiles,
                                      .values = operand_of(core::const_matrix::dense(
                                          values, part_type(values_.type), 1, numbers)),
                                      .value_numbers = numbers,
                                      .has_factors = values_.factors.size > 0,
                                      .conjugate_values = problem_.conjugate_a,
                                      .b_row_step = b.row_step,
                                      .prefetches = prefetches(),
                                      .plain = is_plain(out.layout.to) &&
                                               problem_.reduce == aggregation::sum &&
                                               problem_.by.beta == 0.0,
                                      .out = out.layout});
  }

  void join(const kernel& joiner, const results& out) const {
    std::int64_t apart = 1;
    for (const sparse::resident<sparse::join>& pass : plan_.passes) {
      const walk over(on_.device(), pass.size, out.layout.numbers, lanes_);
      on_.run(joiner, over.items,
              {pass.data(), out.c, out.winners, out.partials, out.partial_winners,
               problem_.overflow.word},
              kernels::join_arguments{over.size, apart, out.layout});
      apart *= sparse::join::fan_in;
    }
  }

  const session& on_;
  const core::spmm_problem& problem_;
  const sparse::resident_plan& plan_;
  const sparse::resident_values& values_;
  dtype b_type_;
  bool wide_;
  std::int64_t lanes_;
  std::int64_t vectors_;  ///< Of each row, that a work-item takes.
  sparse::partial_sums partials_;
  std::int64_t panel_;  ///< In columns.
};

}  // namespace

void spmm(const session& on, const core::spmm_problem& problem) {
  const core::matrix& c = problem.c;
  if (c.rows == 0 || c.columns == 0 || problem.by.alpha == 0.0) {
    if (problem.report != nullptr) *problem.report = {"opencl, no product"};
    return update(on, {c.column_range(0, 0), c, problem.by});
  }
  const product work(on, problem);
  if (problem.report != nullptr) *problem.report = {work.description()};
  work.run();
}

}  // namespace mezzo::opencl
