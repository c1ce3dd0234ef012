#include "cpu/sparse/planner.hpp"

#include <array>
#include <span>

#include "cpu/sparse/layouts/rows/layout.hpp"

namespace mezzo::cpu {
namespace {

/// The first is the one that can run anything. Of the others, the first that pays is chosen.
constexpr std::array layouts{
    &rows_layout,
};

/// Only the row kernel has the reproducible order, winners, complex values and extreme scales.
bool can_run(const layout& candidate, const product_kind& product) {
  return !product.reproducible && !product.selects() && !is_complex(product.a.type()) &&
         !product.a.has_extremes() && size_of(part_type(product.read_type)) > 1 &&
         product.a.nnz() > 0 && product.columns > 0 && candidate.can_run(product);
}

dtype type_to_read(const core::spmm_signature& product, isa set) {
  const dtype given = product.b_type;
  const dtype sums = product.sum_type;
  const bool in_order = product.reproducible && !product.selects();
  if (core::has_doubles(sums) || (in_order && set == isa::portable)) return sums;
  if (has_one_column(product)) return size_of(given) == 2 && !is_complex(sums) ? given : sums;
  if (is_complex(sums)) return complex_type(given);
  // An 8-bit float takes several instructions to widen, so one that is read often is widened once.
  const bool read_often = product.a.nnz() >= 8 * product.a.columns();
  return given == dtype::f8e4m3fn && read_often ? dtype::f16 : given;
}

}  // namespace

product_kind::product_kind(const core::spmm_signature& product, const kernel_set& kernels)
    : core::spmm_signature(product), set(kernels), read_type(type_to_read(product, kernels.id)) {}

std::vector<std::string_view> layout_names() {
  std::vector<std::string_view> names;
  names.reserve(layouts.size());
  for (const layout* each : layouts) names.push_back(each->name);
  return names;
}

const layout& choose_layout(const product_kind& product) {
  const std::string_view named = product.a.layout;
  for (const layout* each : std::span(layouts).subspan(1)) {
    if (!named.empty() && each->name != named) continue;
    if (can_run(*each, product) && (!named.empty() || each->rate(product) == fitness::pays))
      return *each;
  }
  return rows_layout;
}

std::vector<std::string_view> candidates_for(const product_kind& product) {
  const layout& chosen = choose_layout(product);
  std::vector names{chosen.name};
  for (const layout* each : layouts) {
    const bool plausible =
        each == &rows_layout || (can_run(*each, product) && each->rate(product) != fitness::poor);
    if (plausible && each != &chosen) names.push_back(each->name);
  }
  return names;
}

}  // namespace mezzo::cpu
