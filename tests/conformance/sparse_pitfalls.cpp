// Faults that users have met in other sparse libraries.
#include <algorithm>
#include <string>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

using integers = std::vector<int>;

void require_product(const mezzo::sparse_matrix& a, const std::vector<float>& x,
                     const std::vector<double>& wanted) {
  require(std::ranges::equal(tested::matmul(a, x, {.dtype = dtype::f32}).elements<float>(), wanted),
          "the ", name(a.dtype()), " product is wrong");
}

// Sums in f16 would stall at 2048, and in bf16 at 256.
const check hub_of_ones("pitfall: a hub row does not stall", [] {
  static constexpr std::int64_t length = 5120;
  triples row{1, length};
  for (std::int64_t j = 0; j < length; ++j) row.add(0, j, 1);
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    for (const auto& a : {row.stored_as(type), transposed(row.transposed().stored_as(type))}) {
      for (const std::int64_t width : {1, 16, 130}) {
        dense ones(type, length, width);
        ones.fill([](auto...) { return 1; });
        dense wanted(type, 1, width);
        wanted.fill([](auto...) { return length; });
        const dense c(type, 1, width);
        tested::matmul(a, ones.view(), c.view());
        require_same(c, wanted, name(type));
      }
    }
  }
});

// In f32, 8192² + 1 - 8192² is 0 or 1 according to the order, so atomics would show.
const check repeatable_transpose("pitfall: a transposed product is the same every run", [] {
  constexpr std::int64_t tiles = 6000;
  triples a{3 * tiles, 2};
  for (std::int64_t i = 0; i < a.rows; ++i) {
    const double value = std::array{8192, 1, -8192}.at(i % 3);
    a.add(i, 0, value);
    if (i < 3) a.add(i, 1, value);
  }
  for (const std::int64_t width : {1, 16}) {
    dense x(dtype::f16, a.rows, width);
    x.fill([](auto i, auto) { return i % 3 == 1 ? 1 : 8192; });
    const mezzo::sparse_matrix stored = a.stored_as(dtype::f16);
    const dense first(dtype::f32, 2, width);
    tested::matmul(transposed(stored), x.view(), first.view());
    require(first.get(1, 0) == 0 || first.get(1, 0) == 1, "one tile gives ", first.get(1, 0));
    for (int run = 0; run < 20; ++run) {
      mezzo::set_num_threads(1 + (run % 4));
      const dense again(dtype::f32, 2, width);
      tested::matmul(transposed(stored), x.view(), again.view());
      require_same(again, first, "run ", run);
    }
    const dense exact(dtype::f64, 2, width);
    tested::matmul(transposed(stored), x.view(), exact.view());
    require(exact.get(0, 0) == tiles && exact.get(1, 0) == 1, "the f64 result is not exact");
  }
});

const check duplicates("pitfall: duplicate columns are summed", [] {
  const integers values{2, 3, 4};
  const integers columns{1, 1, 1};
  const integers offsets{0, 3};
  for (const dtype type : float_types) {
    const mezzo::sparse_matrix a(mezzo::csr_view{{1, 2}, values, columns, offsets},
                                 {.dtype = type});
    require(a.nnz() == 1, "there are ", a.nnz(), " entries");
    require_product(a, {10, 100}, {900});
  }
});

const check any_order("pitfall: entries come in any order", [] {
  triples coo{2, 2};
  coo.add(0, 1, 7);
  coo.add(1, 0, 3);
  coo.add(0, 0, 2);
  const integers values{7, 2, 3};
  const integers columns{1, 0, 0};
  const integers offsets{0, 2, 3};
  for (const dtype type : float_types) {
    const mezzo::sparse_matrix csr(mezzo::csr_view{{2, 2}, values, columns, offsets},
                                   {.dtype = type});
    require_product(csr, {1, 10}, {72, 3});
    require_product(coo.stored_as(type), {1, 10}, {72, 3});
  }
});

const check short_offsets("pitfall: too few row offsets are refused", [] {
  const integers values{1, 1};
  const integers columns{0, 3};
  const integers offsets{0, 1, 2};
  const std::string message = refusal(
      [&] { const mezzo::sparse_matrix a(mezzo::csr_view{{3, 4}, values, columns, offsets}); });
  require(message.find("need 4 entries") != std::string::npos, message);
});

}  // namespace
}  // namespace conformance
