#include "product_checks.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <span>
#include <string>

#include <mezzo/convert.hpp>
#include <mezzo/io.hpp>

#include "narrowing.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

/// The next type with more range. For bf16 that is f64, since f32 has no more.
dtype with_more_range(dtype type) {
  const dtype part = part_type(type) == dtype::f16 ? dtype::f32 : dtype::f64;
  return is_complex(type) ? complex_type(part) : part;
}

[[noreturn]] void refuse_result(std::string_view fault, dtype type) {
  const dtype wider = with_more_range(type);
  refuse("matmul: the result {} {}, so nothing was written; {}", fault, name(type),
         wider == type
             ? fmt::format("scale the data, or add --out-dtype {} to accept that", name(type))
             : fmt::format("add --out-dtype {}", name(wider)));
}

bool rounds_to_zero(double size, dtype type) {
  return tally_of(convert(const_view(&size, dtype::f64, {1}), type)).all_zero();
}

/// The type holds every integer of a smaller magnitude.
double exact_integers_below(dtype type) {
  return visit(type, []<class T>(std::type_identity<T>) {
    return std::ldexp(1.0, std::numeric_limits<part_of<T>>::digits);
  });
}

}  // namespace

void check_dense_survives(const product_request& request, const operand_facts& facts) {
  if (facts.zeroed > 0 && facts.values.all_zero() && !request.arguments.allow_underflow) {
    refuse_vanished(facts.file, "", facts.type, "scale the data; or ");
  }
}

bool may_have_lost_lines(const product_request& request, const operand_facts& facts) {
  return facts.degraded > 0 && !facts.scaled && !request.arguments.allow_underflow;
}

line_marks mark_lines(const coo_matrix& triples, dtype type) {
  const coo_matrix merged = to_coo(to_csr(triples));
  return {merged, convert(merged.values, type)};
}

void check_lines_survive(const operand_facts& facts, const line_marks& marks,
                         std::int64_t first_row) {
  const auto check = [&](std::string_view kind, const auto& lines, std::int64_t first) {
    if (const auto line = first_vanished(lines)) {
      refuse_vanished(facts.file, fmt::format(" in {} {} (counted from 0)", kind, first + *line),
                      facts.type, "let --scaling be auto; or ");
    }
  };
  check("row", marks.rows, first_row);
  if (facts.transposed != facts.on_right) check("column", marks.columns, 0);
}

bool may_have_rounded_integers(const product_request& request, const operand_facts& facts,
                               dtype given, std::int64_t terms) {
  if (!is_integer(given) || request.arguments.round_integers) return false;
  return facts.scaled ||
         facts.values.largest * static_cast<double>(terms) >= exact_integers_below(facts.type);
}

void check_integers_survive(const operand_facts& facts, const coo_matrix& triples,
                            const std::optional<scale_pair>& scales, std::int64_t first_row) {
  const coo_matrix merged = with_error_context(facts.file, [&] { return to_coo(to_csr(triples)); });
  const dtype wide = result_type(facts.type, dtype::f64);
  array stored = convert(merged.values, wide);
  const auto scale = [&](int sign) {
    if (!scales) return;
    for_each_scaled(stored, merged, *scales,
                    [&](double& x, int by) { x = std::ldexp(x, sign * by); });
  };
  scale(-1);
  stored = convert(convert(stored, facts.type), wide);
  scale(1);
  const std::optional<change> found = first_change(merged.values, stored, false);
  if (!found) return;
  refuse_rounded_integer(
      facts.file, facts.type,
      fmt::format("change {} at row {}, column {} (counted from 0)", found->words,
                  first_row + index_at(merged.row_indices, found->position),
                  index_at(merged.column_indices, found->position)));
}

void refuse_overflow(dtype type) { refuse_result("overflows", type); }

void check_result(const product_request& request, const operand_facts& a, const operand_facts& b,
                  dtype type, const tally& result, const std::function<tally(dtype)>& multiply_as) {
  if (request.options.dtype || is_integer(type)) return;
  if (result.not_finite > 0 && a.values.not_finite == 0 && b.values.not_finite == 0) {
    refuse_overflow(type);
  }
  if (!result.all_zero() || a.values.largest == 0 || b.values.largest == 0 ||
      request.arguments.allow_underflow) {
    return;
  }
  const dtype wider = with_more_range(type);
  bool vanished = a.values.largest * b.values.largest == 0;
  if (!vanished && wider != type) {
    // Wider sums may leave a trace of terms that cancelled, which the narrow type could have held.
    const double largest = multiply_as(wider).largest;
    vanished = largest > 0 && rounds_to_zero(largest, type);
  }
  if (vanished) refuse_result("is not zero, but all of it is too small for", type);
}

}  // namespace mezzo::cli
