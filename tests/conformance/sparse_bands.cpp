// Matrices whose rows resemble their neighbours, which the CPU takes in bands.
#include <limits>
#include <string>

#include "sparse_case.hpp"

namespace conformance {
namespace {

/// Near rows share most of their columns. Every 23rd is empty, and the last few are scattered.
triples alike(std::int64_t rows, std::int64_t longest) {
  const std::int64_t columns = rows + longest;
  triples a{rows, columns};
  for (std::int64_t row = 0; row < rows; ++row) {
    const bool scattered = row > rows - (rows / 5);
    for (std::int64_t k = 0; k < longest && row % 23 != 10; ++k) {
      if (random_integer(0, 19) == 0 || (scattered && k > 0)) continue;
      const std::int64_t column = scattered ? random_integer(0, columns - 1) : (row / 2) + k;
      a.add(row, column, static_cast<double>(random_integer(-9, 9)));
    }
  }
  return a;
}

void require_bands(const mezzo::matmul_report& ran) {
  require(!on_host() || ran.kernel.find("in bands") != std::string::npos, "'", ran.kernel,
          "' is not in bands");
}

const check widths("sparse: bands of every width", where::on_the_host, [] {
  const triples a = alike(14, 25);
  for (std::int64_t width = 1; width <= 270; ++width) {
    for (const dtype c : {dtype::f16, dtype::f32}) {
      const auto ran = require_exact(a, {.width = width, .c = c, .c_layout = layout::padded});
      if (width >= 64) require_bands(ran);
    }
  }
});

const check variations("sparse: bands with any types, layouts and scalars", [] {
  for (int trial = 0; trial < 30; ++trial) {
    const dtype b = any_of(std::array{dtype::f16, dtype::cf16});
    require_bands(require_exact(alike(random_integer(30, 200), 30),
                                {.width = random_integer(64, 200),
                                 .a = any_of(std::array{dtype::f16, dtype::f32, dtype::f8e5m2}),
                                 .b = b,
                                 .c = any_of(std::array{b, result_type(b, dtype::f32)}),
                                 .b_layout = any_of(layouts),
                                 .c_layout = any_of(layouts),
                                 .alpha = any_of(std::array{1.0, -0.5}),
                                 .beta = any_of(std::array{0.0, 2.0}),
                                 .how = any_of(forms)}));
  }
});

const check longest("sparse: bands of the longest rows, beside hubs", [] {
  const triples a = with_row_lengths({2000, 2048, 2048, 2048, 2048, 2100, 2047, 2048}, 2100);
  require_bands(require_exact(a, {.width = 70, .c = dtype::f32}));
  require_bands(require_exact(a.transposed(), {.width = 70, .c = dtype::f32}));
});

const check streams("sparse: bands that are streamed", where::on_the_host, [] {
  const triples a = alike(19000, 16);
  for (const dtype c : {dtype::f16, dtype::f32}) {
    const auto ran = require_exact(a, {.width = c == dtype::f16 ? 224 : 144, .c = c});
    require_bands(ran);
    require(ran.kernel.find("streaming") != std::string::npos, ran.kernel, " does not stream");
  }
});

/// The other rows of a band are not multiplied by zero.
const check specials("sparse: in a band, infinity reaches only its own rows", [] {
  const triples a = alike(60, 25);
  dense b(dtype::f16, a.columns, 64);
  b.fill([](auto i, auto j) { return i == j ? std::numeric_limits<double>::infinity() : 1.0; });
  const std::vector<double> sums = reference_product(a, b);
  dense wanted(dtype::f32, a.rows, 64);
  wanted.fill([&](auto i, auto j) { return sums[(i * 64) + j]; });
  const dense c(dtype::f32, a.rows, 64);
  mezzo::matmul_report ran;
  tested::matmul(a.stored_as(dtype::f16), b.view(), c.view(), {.report = &ran});
  require_bands(ran);
  require_same(c, wanted, "the product");
});

const check scaled_mean("sparse: bands take scales and the mean", where::on_the_host, [] {
  triples a = alike(90, 25);
  std::vector<float> lengths(a.rows);
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    a.values[e] *= a.row_indices[e] % 2 == 0 ? 0x1p40 : 0x1p-40;
    ++lengths[a.row_indices[e]];
  }
  dense b(dtype::f16, a.columns, 100);
  b.fill([](auto...) { return static_cast<double>(random_integer(-9, 9)); });
  const std::vector<double> sums = reference_product(a, b);
  dense wanted(dtype::f32, a.rows, 100);
  wanted.fill([&](auto i, auto j) { return sums[(i * 100) + j] / std::max(lengths[i], 1.0F); });
  const dense c(dtype::f32, a.rows, 100);
  mezzo::matmul_report ran;
  tested::matmul(a.stored_as(dtype::f16), b.view(), c.view(),
                 {.reduce = mezzo::aggregation::mean, .report = &ran});
  require_bands(ran);
  require_same(c, wanted, "the mean");
});

const check same_bits("sparse: the bits of bands do not depend on threads or layout", [] {
  const triples a = with_real_values(alike(700, 25), false);
  const mezzo::sparse_matrix stored = a.stored_as(dtype::f16);
  const mezzo::sparse_matrix flipped = transposed(a.transposed().stored_as(dtype::f16));
  for (const std::int64_t width : {64, 137}) {
    dense b(dtype::f16, a.columns, width);
    b.fill([](auto...) { return random_real(); });
    const dense first(dtype::f32, a.rows, width);
    tested::matmul(stored, b.view(), first.view());
    for (const layout order : {layout::offset, layout::column_major, layout::reversed}) {
      mezzo::set_num_threads(static_cast<int>(random_integer(1, 5)));
      const dense moved(dtype::f16, a.columns, width, order);
      tested::convert(b.view(), moved.view());
      const dense again(dtype::f32, a.rows, width, order);
      tested::matmul(order == layout::offset ? flipped : stored, moved.view(), again.view());
      require_same(again, first, width, " columns, ", order);
    }
  }
});

}  // namespace
}  // namespace conformance
