#include "sparse_forced.hpp"

namespace conformance {
namespace {

constexpr std::array narrow_sum_types{dtype::f16, dtype::bf16, dtype::f32};

bool ran_in(const matmul_report& ran, string_view layout_name) {
  return ran.kernel.find(" in " + std::string(layout_name) + ",") != std::string::npos;
}

}  // namespace

std::vector<forced> kernels() {
  std::vector<forced> all;
  for (const string_view name : built_layouts) {
    const bool wide = forced{name}.is_wide();
    for (const dtype b : float_types) all.push_back({name, wide ? 16 : 1, b});
    for (const int width : wide ? std::vector{37, 64, 131} : std::vector{2, 4, 7, 8, 16}) {
      all.push_back({name, width, any_of(float_types)});
      if (!all.back().has_kernel(all.back().sums())) all.back().b = any_of(narrow_sum_types);
    }
  }
  std::erase_if(all, [](const forced& each) { return !each.has_kernel(each.sums()); });
  return all;
}

void require_in(const matmul_report& ran, string_view layout_name) {
  require(ran_in(ran, layout_name), "'", ran.kernel, "' is not in ", layout_name);
}

void require_ran(const forced& use, const sparse_matrix& a, dtype c, const matmul_report& ran) {
  const bool needs_columns = use.name == "diagonals" || use.name == "windows";
  const bool promised = a.nnz() > 0 && (!needs_columns || a.columns() >= 32) &&
                        use.has_kernel(result_type(result_type(use.sums(), a.dtype()), c));
  require(ran_in(ran, use.name) || (!promised && ran_in(ran, "rows")), a.rows(), "x", a.columns(),
          " ", name(a.dtype()), " times ", use.width, " columns of ", name(use.b), " ran '",
          ran.kernel, "', not ", use.name);
}

matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a,
                               product_case with) {
  with.width = use.width;
  with.b = use.b;
  matmul_report ran = require_exact(stored, a, with);
  require_ran(use, stored, with.c, ran);
  return ran;
}

matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a) {
  return require_exact_in(use, stored, a, {.c = any_of(std::array{use.b, use.sums()})});
}

dense small_operand(const forced& use, std::int64_t rows) {
  dense b(use.b, rows, use.width, layout::tight);
  b.fill([](auto...) { return static_cast<double>(random_integer(-9, 9)); });
  return b;
}

dense exact_product(const triples& a, const dense& b, dtype type) {
  const std::vector<double> sums = reference_product(a, b);
  dense wanted(type, a.rows, b.columns());
  wanted.fill([&](auto i, auto j) { return sums[(i * b.columns()) + j]; });
  return wanted;
}

bool is_affordable(const triples& a, const forced& use) {
  return a.columns * use.width < 300'000 || (use.width == 16 && use.b == dtype::f16);
}

}  // namespace conformance
