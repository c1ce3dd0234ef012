#include <mezzo/matmul_options.hpp>

#include <algorithm>
#include <array>

#include "core/fail.hpp"

namespace mezzo {
namespace {

using names = std::array<std::string_view, 4>;

constexpr names compute_names{"exact", "tf32", "half", "fast_fp8"};
constexpr names aggregation_names{"sum", "mean", "max", "min"};

std::string_view name_in(const names& all, std::string_view option, std::size_t code) {
  if (code >= all.size()) core::fail(option, ": ", code, " is not one of the enumerators");
  return all[code];
}

std::ptrdiff_t code_in(const names& all, std::string_view option, std::string_view text) {
  const auto* found = std::ranges::find(all, text);
  if (found != all.end()) return found - all.begin();
  core::fail(option, " is '", text, "' but must be ", all[0], ", ", all[1], ", ", all[2], " or ",
             all[3]);
}

}  // namespace

std::string_view name(compute mode) {
  return name_in(compute_names, "compute", static_cast<std::size_t>(mode));
}

compute parse_compute(std::string_view text) {
  return static_cast<compute>(code_in(compute_names, "compute", text));
}

std::string_view name(aggregation mode) {
  return name_in(aggregation_names, "reduce", static_cast<std::size_t>(mode));
}

aggregation parse_aggregation(std::string_view text) {
  return static_cast<aggregation>(code_in(aggregation_names, "reduce", text));
}

}  // namespace mezzo
