#include "api/convert_checks.hpp"

#include <cmath>
#include <concepts>
#include <limits>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/integers.hpp"
#include "core/parallel.hpp"

namespace mezzo::api {
namespace {

bool has_nan(dtype type) {
  return visit(type, []<class T>(std::type_identity<T>) {
    return std::numeric_limits<part_of<T>>::has_quiet_NaN;
  });
}

template <class From>
void check_each(const core::convert_problem& problem) {
  const dtype type = problem.to.type;
  const detail::integer_range range = core::range_of(type);
  // With these random bits, stochastic rounding goes as far as it can.
  const detail::rounder how{problem.options.rounding, false, ~0U};
  core::interrupt_pacer pacer;
  for (std::int64_t i = 0; i < problem.from.rows; ++i) {
    for (std::int64_t j = 0; j < problem.from.columns; ++j, pacer.add()) {
      const auto value =
          core::exact_widening(*reinterpret_cast<const From*>(problem.from.at(i, j)));
      const bool is_nan = std::isnan(value);
      if (is_integer(type) ? range.round(value, how).fits : !is_nan) continue;
      core::fail("convert: element ", problem.position(i, j), " (in row-major order, from 0) is ",
                 value, ", which ", type, " cannot hold; saturate would ",
                 is_nan ? "make it zero" : "clamp it");
    }
  }
}

}  // namespace

bool may_not_fit(dtype from, dtype to) {
  if (from == to || from == dtype::boolean || to == dtype::boolean) return false;
  return is_integer(to) || (has_nan(from) && !has_nan(to));
}

void check_fits(const core::convert_problem& problem) {
  const core::default_float_mode mode;
  visit(problem.from.type, [&]<class From>(std::type_identity<From>) {
    if constexpr (real_number<From>) check_each<From>(problem);
  });
}

}  // namespace mezzo::api
