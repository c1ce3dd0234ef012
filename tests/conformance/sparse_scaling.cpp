// Matrices that do not fit their type without scales.
#include <cmath>
#include <limits>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

/// Each element is within twice the type's roundoff of that element of |A|·|x|.
void require_bound(const triples& exact, const mezzo::sparse_matrix& a, std::int64_t width) {
  const double bound = visit(a.dtype(), []<class T>(std::type_identity<T>) {
    return static_cast<double>(std::numeric_limits<mezzo::part_of<T>>::epsilon());
  });
  dense x(dtype::f32, exact.columns, width);
  x.fill([](auto...) { return std::copysign(random_integer(64, 255), random_real()) / 128; });
  const dense y(result_type(a.dtype(), dtype::f32), exact.rows, width);
  tested::matmul(a, x.view(), y.view());
  for (std::int64_t j = 0; j < width; ++j) {
    std::vector<number> wanted(exact.rows);
    std::vector<double> sizes(exact.rows);
    for (std::size_t e = 0; e < exact.values.size(); ++e) {
      const number value(exact.values[e], exact.imaginary.empty() ? 0 : exact.imaginary[e]);
      const number term = value * x.get(exact.column_indices[e], j);
      wanted[exact.row_indices[e]] += term;
      sizes[exact.row_indices[e]] += std::abs(term);
    }
    for (std::int64_t i = 0; i < exact.rows; ++i) {
      if (sizes[i] < 1e-30 || sizes[i] > 1e30) continue;
      require(std::abs(y.at(i, j) - wanted[i]) <= bound * sizes[i], name(a.dtype()), ": row ", i,
              " is ", y.at(i, j), ", not ", wanted[i]);
    }
  }
}

const check wild("scaling: wild rows and columns keep the bound, both ways", [] {
  for (const dtype type : {dtype::f16, dtype::cf16, dtype::f8e4m3fn, dtype::f8e5m2, dtype::bf16}) {
    for (const double decades : {4, 12, 28}) {
      for (const triples& pattern : {ragged(300, 200, 4), ragged(60, 300, 90), with_hubs()}) {
        const triples exact = with_wild_values(pattern, decades, is_complex(type));
        const mezzo::sparse_matrix a = exact.stored_as(type);
        require(a.degraded() == 0, name(type), " has ", a.degraded(), " degraded lines");
        require_bound(exact, a, any_of(std::array{1, 5, 17}));
        require_bound(exact.transposed(), transposed(a), any_of(std::array{1, 5}));
      }
    }
  }
});

const check graded("scaling: a band whose scales drift from end to end", [] {
  constexpr std::int64_t size = 400;
  triples exact{size, size};
  for (std::int64_t i = 0; i < size; ++i) {
    for (std::int64_t j = std::max<std::int64_t>(i - 1, 0); j < std::min(i + 2, size); ++j) {
      exact.add(i, j, random_real() * std::exp2((40 * std::sin(i / 3.0)) + (j / 5.0) - 40));
    }
  }
  for (const dtype type : {dtype::f16, dtype::f8e4m3fn}) {
    const mezzo::sparse_matrix a = exact.stored_as(type);
    require_bound(exact, a, 1);
    require_bound(exact.transposed(), transposed(a), 1);
  }
});

// The entry that dominates the second column is negligible in its row, and the reverse.
const check hidden("scaling: an entry is kept for its column's sake", [] {
  triples exact{2, 2};
  exact.add(0, 0, 1.1e20);
  exact.add(0, 1, 1.3e3);
  exact.add(1, 1, 1.7e-9);
  require_bound(exact.transposed(), transposed(exact.stored_as(dtype::f16)), 1);
});

const check lost_rows("pitfall: one scale does not hide a lost row", [] {
  triples diagonal{2, 2};
  diagonal.add(0, 0, 1e9);
  diagonal.add(1, 1, 1e-12);
  const mezzo::array y = tested::matmul(diagonal.stored_as(dtype::f16), std::vector<float>{1, 1});
  for (int i = 0; i < 2; ++i) {
    const double got = y.elements<float>()[i];
    require(std::abs((got / diagonal.values[i]) - 1) <= 0x1p-11, "row ", i, " is ", got);
  }
});

const check intermediates("scaling: nothing overflows or flushes unless the product does", [] {
  const std::array<std::array<int, 2>, 8> exponents{{{-30, 126},
                                                     {100, -140},
                                                     {120, 5},
                                                     {-120, -20},
                                                     {-200, 120},
                                                     {200, -120},
                                                     {-140, 0},
                                                     {128, -1}}};
  for (const auto& both : exponents) {
    const int of_a = both[0];
    const int of_x = both[1];
    for (const std::int64_t width : {1, 3, 16, 150}) {
      triples one{2, 2};
      one.add(0, 0, std::ldexp(1.5, of_a));
      one.add(1, 1, 3);
      dense x(dtype::f32, 2, width);
      x.fill([&](auto i, auto) { return i == 0 ? std::ldexp(1.0, of_x) : 1; });
      dense wanted(dtype::f32, 2, width);
      wanted.fill([&](auto i, auto) { return i == 0 ? std::ldexp(1.5, of_a + of_x) : 3; });
      for (const auto reduce : {mezzo::aggregation::sum, mezzo::aggregation::max}) {
        const dense y(dtype::f32, 2, width);
        tested::matmul(one.stored_as(dtype::f16), x.view(), y.view(), {.reduce = reduce});
        require_same(y, wanted, "2^", of_a, " times 2^", of_x);
      }
    }
  }
});

const check as_f32("scaling: a product has the bits of the same values stored as f32", [] {
  const triples given = with_wild_values(ragged(700, 90, 40), 8, false);
  for (const std::string_view named : mezzo::sparse_layouts()) {
    const std::string layout_name(named);
    const mezzo::sparse_matrix a = given.stored_with({.dtype = dtype::f16, .layout = layout_name});
    const mezzo::sparse_matrix wide(to_coo(a), {.dtype = dtype::f32, .layout = layout_name});
    require(a.scaled() && !wide.scaled(), "the wrong one is scaled");
    for (const dtype type : float_types) {
      for (const std::int64_t width : {1, 4, 16, 70}) {
        dense x(type, a.columns(), width);
        x.fill([](auto...) { return random_real(); });
        const dense got(result_type(type, dtype::f32), a.rows(), width);
        const dense wanted(result_type(type, dtype::f32), a.rows(), width);
        tested::matmul(a, x.view(), got.view());
        tested::matmul(wide, x.view(), wanted.view());
        require_same(got, wanted, name(type), " at width ", width, " in ", named);
      }
    }
    if (!on_host()) break;  // Other devices have one layout.
  }
});

}  // namespace
}  // namespace conformance
