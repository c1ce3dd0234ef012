// Written against Mezzo 0.2.0.
#include <complex>
#include <cstdint>
#include <iostream>
#include <limits>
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
  check(std::numeric_limits<mezzo::f8e3m4>::max() == 15.5 && mezzo::f8e8m0fnu(4).bits() == 129);
  const std::vector<mezzo::ci8> samples{{3, 4}};
  const mezzo::const_view signal(samples.data(), {1, 1});
  const mezzo::array power = mezzo::matmul(signal, adjoint(signal));
  check(power.elements<std::complex<float>>()[0] == 25.0F);
}

void products() {
  const std::vector<float> values{1, 2, 5};
  const std::vector<int> rows{0, 1, 0};
  const std::vector<int> columns{2, 0, 2};
  const mezzo::sparse_matrix a{
      mezzo::coo_view{{2, 3}, values, rows, columns},
      {.dtype = dtype::f16, .repeats = mezzo::repeats::keep, .layout = "rows"}};
  check(a.num_entries() == 3 && !a.is_coalesced() && coalesce(a).nnz() == 2);
  check(values_of(to_coo(a).values) == numbers{1, 2, 5});
  check(layout_for(optimize(a, {.columns = 1}), 1, dtype::f32) == "rows");
  check(values_of(sum(submatrix(a, {.indices = rows}), 1)) == numbers{6, 2, 6});
  check(values_of(to_dense(rescaled(a, {.all = 2}))) == numbers{0, 0, 12, 4, 0, 0});

  const std::vector<float> x{1, 10, 100};
  const std::vector<float> bias{1, -3};
  const mezzo::array y = mezzo::matmul(a, x, {.bias = bias, .activation = mezzo::activation::relu});
  check(values_of(y) == numbers{601, 0});
  const std::vector<float> zeros(3);
  check(values_of(mezzo::softmax(a, zeros)) == numbers{0.5, 1, 0.5});
  const mezzo::const_view v(x.data(), {3, 1});
  const mezzo::const_view queries(zeros.data(), {2, 1});
  check(values_of(mezzo::attention(a, queries, v, v)) == numbers{100, 1});

  const mezzo::row_sparse_matrix gradient = mezzo::matmul_row_sparse(transposed(a), bias);
  check(values_of(gradient.rows) == numbers{0, 2});
  check(values_of(mezzo::matmul(a, gradient)) == numbers{36, -12});

  const std::vector<float> w{6, -3, 0.5};
  const mezzo::quantized_array q =
      mezzo::quantize(mezzo::const_view(w.data(), {1, 3}), mezzo::scheme::mxfp4);
  check(values_of(mezzo::dequantize(q)) == numbers{6, -3, 0.5});
  check(values_of(mezzo::matmul(x, transposed(q.view()))) == numbers{26});
}

}  // namespace

int main() try {
  number_types();
  products();
  std::cout << (passed ? "passed\n" : "failed\n");
} catch (...) {
  return 1;
}
