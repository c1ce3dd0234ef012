// Forces the CPU's layouts by name, and checks that the one named ran.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sparse_structures.hpp"

namespace conformance {

using mezzo::matmul_report;
using mezzo::sparse_matrix;
using std::string_view;

inline constexpr std::array<string_view, 5> built_layouts{"diagonals", "windows", "slices",
                                                          "panels", "tiles"};

/// A layout, and a product to ask of it.
struct forced {
  string_view name;
  std::int64_t width = 1;
  dtype b = dtype::f16;

  [[nodiscard]] dtype sums() const { return result_type(b, dtype::f32); }
  [[nodiscard]] bool is_wide() const { return name == "panels" || name == "tiles"; }

  /// Where a kernel is promised, for a real matrix. A layout may have others.
  [[nodiscard]] bool has_kernel(dtype sum_type) const {
    if (size_of(b) == 1) return false;
    if (is_wide()) return width >= 16;
    if (is_complex(sum_type)) return false;
    const bool doubles = sum_type == dtype::f64;
    if (name == "slices") return width <= (doubles ? 8 : 16);
    if (name == "diagonals") return width <= (doubles ? 1 : 8);
    return mezzo::instruction_set() == "avx512" && !doubles && width <= 8;
  }

  [[nodiscard]] sparse_matrix store(const triples& a, dtype type = dtype::f16) const {
    return a.stored_with(
        {.dtype = type, .repeats = mezzo::repeats::keep, .layout = std::string(name)});
  }
};

/// For each layout, products that reach its kernels: every type at its narrowest, and some type at
/// each of a few other widths.
std::vector<forced> kernels();

void require_in(const matmul_report& ran, string_view layout_name);

/// The layout ran if it has a kernel, and otherwise it or the rows did.
void require_ran(const forced& use, const sparse_matrix& a, dtype c, const matmul_report& ran);

/// `with` gives all but the width and the type of B.
matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a,
                               product_case with);

/// Into B's type or the sums', since a kernel may store those in different ways.
matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a);

dense small_operand(const forced& use, std::int64_t rows);

dense exact_product(const triples& a, const dense& b, dtype type);

/// Multiplies into a result like `wanted`, and demands its bits.
template <class... Parts>
void require_result(const forced& use, const sparse_matrix& a, const dense& b, const dense& wanted,
                    mezzo::matmul_options options, const Parts&... description) {
  const dense c(wanted.view().dtype(), a.rows(), use.width);
  matmul_report ran;
  options.report = &ran;
  matmul(a, b.view(), c.view(), options);
  require_ran(use, a, c.view().dtype(), ran);
  require_same(c, wanted, a.rows(), "x", a.columns(), " times ", use.width, " columns (",
               ran.kernel, "), ", description...);
}

/// Filling B takes most of a test's time, so the widest matrices meet only the narrower operands.
bool is_affordable(const triples& a, const forced& use);

}  // namespace conformance
