// Chooses among the formats that products take. An exact one wins, the narrowest first. Otherwise
// it is the first 16-bit form that loses no more than its precision must. Eight bits always cost
// some percent, which only the user can judge, so they are recommended only when they are exact.
#include <mezzo/inspect.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "inspect/narrow_format.hpp"
#include "inspect/wording.hpp"

namespace mezzo {
namespace {

/// A few values near zero vanish from any large array of weights, and do no harm.
constexpr std::int64_t values_for_each_underflow = 1000;

/// In f16, bcsstk17 has an error of 2e-4, and the solution of a system with it can be 220% off.
constexpr std::string_view for_products_only =
    " This advice is for products: a solve can multiply the error by the condition number, so it "
    "needs the original values, or iterative refinement against them.";

struct candidate {
  dtype part;
  bool scaled;
};

constexpr auto exact_order = std::to_array<candidate>(
    {{dtype::f8e4m3fn, false}, {dtype::f8e5m2, false}, {dtype::f16, false}, {dtype::bf16, false}});

/// A sparse matrix applies its own scales, but a dense array's are left to the user.
constexpr auto sparse_order = std::to_array<candidate>(
    {{dtype::f16, false}, {dtype::f16, true}, {dtype::bf16, false}, {dtype::bf16, true}});
constexpr auto dense_order = std::to_array<candidate>(
    {{dtype::f16, false}, {dtype::bf16, false}, {dtype::f16, true}, {dtype::bf16, true}});

/// What one candidate does to all of the tensors.
struct outcome {
  dtype type = dtype::f16;
  bool scaled = false;
  int scale_exponent = 0;
  bool exact = true;
  bool healthy = true;
  std::int64_t bytes = 0;
  std::int64_t underflows = 0;
  double worst_error = 0;
};

bool is_healthy(const inspection& tensor, const format_fit& fit, const storage_cost& cost) {
  // If a sparse matrix would be scaled automatically, its unscaled form is never recommended.
  if (tensor.sparse) return cost.degraded == 0 && (!fit.scaled || &cost != &fit.plain);
  const std::int64_t nonzero = tensor.values.count - tensor.values.zeros;
  return cost.error <= analysis::format_of(fit.dtype).roundoff &&
         cost.underflows <= nonzero / values_for_each_underflow;
}

outcome assess(std::span<const inspection> tensors, candidate choice) {
  outcome total{.type = choice.part, .scaled = choice.scaled};
  for (const inspection& tensor : tensors) {
    const auto fit = std::ranges::find(tensor.formats, choice.part,
                                       [](const format_fit& f) { return part_type(f.dtype); });
    if (fit == tensor.formats.end()) {
      return {.exact = false, .healthy = false, .worst_error = HUGE_VAL};
    }
    const storage_cost& cost = choice.scaled && fit->scaled ? *fit->scaled : fit->plain;
    total.type = fit->dtype;
    total.scale_exponent = fit->scale_exponent;
    // The census saw such integers as the nearest f64.
    const double error = is_integer(tensor.dtype) && tensor.values.largest >= 0x1p53
                             ? std::max(cost.error, 0x1p-53)
                             : cost.error;
    total.exact = total.exact && error == 0 && cost.underflows == 0;
    total.healthy = total.healthy && is_healthy(tensor, *fit, cost);
    total.bytes += cost.bytes;
    total.underflows += cost.underflows;
    total.worst_error = std::max(total.worst_error, error);
  }
  return total;
}

/// Integers may be ids or counts, which a small rounding error would turn into different ones.
bool has_integers(std::span<const inspection> tensors) {
  return std::ranges::any_of(tensors, [](const inspection& t) { return is_integer(t.dtype); });
}

std::optional<outcome> choose(std::span<const inspection> tensors) {
  for (const candidate each : exact_order) {
    if (const outcome found = assess(tensors, each); found.exact) return found;
  }
  if (has_integers(tensors)) return std::nullopt;
  for (const candidate each : tensors[0].sparse ? sparse_order : dense_order) {
    if (const outcome found = assess(tensors, each); found.healthy) return found;
  }
  return std::nullopt;
}

std::string form_of(const outcome& chosen, std::span<const inspection> tensors) {
  if (!chosen.scaled) return std::string(name(chosen.type));
  if (tensors[0].sparse) return core::concat(chosen.type, " with scales");
  if (tensors.size() > 1) return core::concat(chosen.type, " with a scale for each tensor");
  return core::concat(chosen.type, " after dividing by 2^", chosen.scale_exponent);
}

std::string error_of(const outcome& chosen, std::span<const inspection> tensors) {
  return core::concat(tensors.size() > 1 ? "at most " : "",
                      analysis::error_text(chosen.worst_error));
}

recommendation keep(std::span<const inspection> tensors, std::string_view reason) {
  const dtype first = tensors[0].dtype;
  const bool one_type =
      std::ranges::count(tensors, first, &inspection::dtype) == std::ssize(tensors);
  return {.sentence = core::concat("Keep ", one_type ? name(first) : "the present types", ": ",
                                   reason, ".")};
}

std::string why_no_smaller(std::span<const inspection> tensors) {
  if (std::ranges::all_of(tensors,
                          [](const auto& t) { return size_of(part_type(t.dtype)) == 1; })) {
    return "products take nothing smaller";
  }
  const outcome best =
      std::min(assess(tensors, {dtype::f8e4m3fn, true}), assess(tensors, {dtype::f8e5m2, true}),
               [](auto& a, auto& b) { return a.worst_error < b.worst_error; });
  if (std::isinf(best.worst_error)) return "nothing smaller holds it";
  return core::concat("the next step down, ", best.type, " with any scales that it needs, ",
                      "would have an error of ", error_of(best, tensors));
}

}  // namespace

recommendation recommend(std::span<const inspection> tensors) {
  std::int64_t values = 0;
  std::int64_t bytes = 0;
  for (const inspection& tensor : tensors) {
    values += tensor.values.count;
    bytes += tensor.bytes;
  }
  if (values == 0) return {.sentence = "Keep it as it is: there are no values to narrow."};
  const std::optional<outcome> chosen = choose(tensors);
  if (!chosen) {
    return keep(tensors, has_integers(tensors)
                             ? "every narrow format would change some values"
                             : "no narrow format holds its range, even with scales");
  }
  const auto gains = [&](const inspection& tensor) {
    // Products take no integers, so an integer tensor gains from any float type that is no larger.
    const std::int64_t saved = size_of(part_type(tensor.dtype)) - size_of(part_type(chosen->type));
    return saved > 0 || (saved == 0 && is_integer(tensor.dtype));
  };
  if (std::ranges::none_of(tensors, gains)) return keep(tensors, why_no_smaller(tensors));
  const auto percent =
      std::llround(100 * static_cast<double>(chosen->bytes) / static_cast<double>(bytes));
  if (tensors.size() > 1 && percent >= 100)
    return keep(tensors, "no one type that suits them all would save room");

  std::string effect = "it holds every value exactly, for products and solves alike";
  if (!chosen->exact) {
    effect = core::concat(
        "nothing overflows, ",
        chosen->underflows == 0
            ? "nothing vanishes"
            : analysis::counted(chosen->underflows, "tiny value vanishes", "tiny values vanish"),
        " and the error is ", error_of(*chosen, tensors));
  }
  return {chosen->type, chosen->scaled,
          core::concat("Use ", form_of(*chosen, tensors), ": ", effect, ", in ",
                       percent == 100 ? "as many bytes." : core::concat(percent, "% of the bytes."),
                       chosen->exact ? "" : for_products_only)};
}

}  // namespace mezzo
