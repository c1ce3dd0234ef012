// Written against Mezzo 0.1.0.
#include <cstdint>
#include <iostream>
#include <vector>

#include <mezzo/mezzo.hpp>

namespace {

using mezzo::dtype;
using numbers = std::vector<double>;

bool passed = true;

void check(bool holds, std::uint_least32_t line = __builtin_LINE()) {
  if (!holds) std::cout << "line " << line << " failed\n";
  passed = passed && holds;
}

numbers values_of(const mezzo::const_view& x) {
  const mezzo::array wide = mezzo::convert(x, dtype::f64);
  return {wide.elements<double>().begin(), wide.elements<double>().end()};
}

void number_types() {
  const mezzo::f16 h = 0.1F;
  check(h.bits() == 0x2e66 && mezzo::f16::from_bits(0x3c00) == 1);
  check(abs(mezzo::complex<mezzo::bf16>{3, 4}) == 5);
  check(mezzo::convert<mezzo::f8e4m3fn>(470.0, {.saturate = true}) == 448);
  const mezzo::vec<mezzo::f16, 3> p{1, 2, 3};
  check(sizeof p == 8 && (p + p)[2] == 6);
  check(mezzo::parse_dtype("half") == mezzo::dtype_of<mezzo::f16> && name(dtype::cbf16) == "cbf16");
}

void products() {
  const std::vector<float> values{1, 2, 3};
  const std::vector<int> columns{0, 2, 1};
  const std::vector<int> offsets{0, 2, 3};
  const mezzo::sparse_matrix a{mezzo::csr_view{{2, 3}, values, columns, offsets},
                               {.dtype = dtype::f16, .scaling = mezzo::scaling::none}};
  check(a.rows() == 2 && a.nnz() == 3 && !a.scaled() && a.device() == mezzo::parse_device("cpu"));

  std::vector<mezzo::f16> x{1, 10, 100};
  const mezzo::array y = mezzo::matmul(a, x, {.reproducible = true});
  check(y.dtype() == dtype::f16 && values_of(y) == numbers{201, 30});
  check(values_of(mezzo::matmul(a, x, {.reduce = mezzo::aggregation::max})) == numbers{200, 30});
  check(values_of(mezzo::matmul(a.with_values(x), x)) == numbers{1001, 1000});
  const mezzo::const_view column(x.data(), {3, 1});
  check(values_of(mezzo::sddmm(a, sliced(column, 0, {0, 2}), column)) == numbers{1, 100, 100});
  check(values_of(mezzo::matmul(transposed(column), column, {.dtype = dtype::f32}))[0] == 10101);
  check(mezzo::dot(x, x) == 10101 && mezzo::iamax(x) == 2);
  mezzo::matmul(transposed(a), y, x, {.alpha = 2, .beta = 1});
  check(values_of(x) == numbers{403, 190, 904});

  mezzo::write("a.safetensors", a);
  check(values_of(mezzo::read_sparse("a.safetensors").values) == numbers{1, 2, 3});
  check(mezzo::inspect(values).formats[0].plain.overflows == 0);
  try {
    check(mezzo::matmul(a, y).size() < 0);
  } catch (const mezzo::error& e) {
    check(e.kind() == mezzo::error_kind::value);
  }
}

}  // namespace

int main() try {
  number_types();
  products();
  std::cout << (passed ? "passed\n" : "failed\n");
} catch (...) {
  return 1;
}
