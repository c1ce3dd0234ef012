// Sparse × dense against the reference.
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

const check every_width("sparse: every width", [] {
  const triples a = with_row_lengths({0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 0, 14}, 14);
  for (const dtype type : float_types) {
    const dtype sum = type == dtype::f64 ? type : dtype::f32;
    for (std::int64_t width = 0; width <= 330; ++width) {
      require_exact(a, {.width = width, .b = type, .c = type});
      require_exact(a, {.width = width, .b = type, .c = sum, .c_layout = layout::padded});
    }
    for (const std::int64_t width : {1023, 1024, 1025, 1087, 1088, 2100}) {
      require_exact(a, {.width = width, .b = type, .c = type});
    }
  }
});

const check every_type("sparse: every three types", [] {
  const triples a = ragged(13, 21, 16);
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  for (const dtype a_type : types) {
    for (const dtype b_type : types) {
      for (const dtype c_type : types) {
        if ((is_complex(a_type) || is_complex(b_type)) && !is_complex(c_type)) continue;
        for (const std::int64_t width : {1, 3, 37, 150}) {
          for (const double beta : {0, -2}) {
            require_exact(a, {.width = width, .a = a_type, .b = b_type, .c = c_type, .beta = beta});
          }
        }
      }
    }
  }
});

const check every_layout("sparse: every two layouts", [] {
  const triples a = ragged(41, 35, 9);
  for (const layout b_layout : layouts) {
    for (const layout c_layout : layouts) {
      for (const std::int64_t width : {1, 2, 19, 141}) {
        for (const dtype type : float_types) {
          require_exact(a, {.width = width,
                            .b = type,
                            .c = any_of(float_types),
                            .b_layout = b_layout,
                            .c_layout = c_layout,
                            .beta = static_cast<double>(random_integer(0, 1)),
                            .how = any_of(forms)});
        }
      }
    }
  }
});

const check bytes("sparse: 8-bit floats", [] {
  // The kernel reads a B that is seldom used as it is, and may widen one that is often used first.
  for (const triples& a : {ragged(11, 60, 12), ragged(70, 9, 9)}) {
    for (const dtype type : byte_types) {
      for (std::int64_t width = 0; width <= 200; ++width) {
        require_exact(a, {.width = width, .a = type, .b = type, .c = dtype::f32});
        require_exact(a, {.width = width, .b = type, .c_layout = layout::padded});
      }
      for (const layout order : layouts) {
        require_exact(a, {.width = 70, .b = type, .c = type, .b_layout = order, .c_layout = order});
      }
      require_exact(with_hubs(), {.width = 45, .a = type, .b = type, .how = any_of(forms)});
    }
  }
});

const check every_byte("sparse: every 8-bit value passes through", [] {
  triples identity{4, 4};
  for (std::int64_t i = 0; i < 4; ++i) identity.add(i, i, 1);
  for (const dtype type : byte_types) {
    const dense b(type, 4, 64);
    std::iota(static_cast<std::uint8_t*>(b.view().data()),
              static_cast<std::uint8_t*>(b.view().data()) + 256, 0);
    for (const dtype result : {type, dtype::f16, dtype::f32}) {
      const dense c(result, 4, 64);
      tested::matmul(identity.stored_as(type), b.view(), c.view());
      dense wanted(result, 4, 64);
      wanted.fill([&](auto i, auto j) { return 0.0 + b.get(i, j); });
      require_same(c, wanted, name(type), " to ", name(result));
    }
  }
});

const check scalars("sparse: alpha and beta", [] {
  for (const triples& a : {ragged(600, 20, 5), with_hubs()}) {
    for (const double alpha : {1.0, -0.5, 3.0}) {
      for (const double beta : {0.0, 1.0, 0.25}) {
        for (const std::int64_t width : {1, 5, 70}) {
          require_exact(a, {.width = width, .c = dtype::bf16, .alpha = alpha, .beta = beta});
          require_exact(a, {.width = width, .c = dtype::f32, .alpha = alpha, .beta = beta});
        }
      }
    }
  }
});

const check alpha_zero("sparse: with alpha zero the operands are not read", [] {
  const triples a = with_hubs();
  for (const std::int64_t width : {1, 7, 300}) {
    const dense nans(dtype::f16, a.columns, width);
    for (const double beta : {0, 3}) {
      dense c(dtype::f16, a.rows, width, layout::padded);
      if (beta != 0) c.fill([](auto i, auto j) { return static_cast<double>(i + j); });
      dense wanted(dtype::f16, a.rows, width);
      wanted.fill([&](auto i, auto j) { return beta * static_cast<double>(i + j); });
      tested::matmul(a.stored_as(dtype::f16), nans.view(), c.view(), {.alpha = 0, .beta = beta});
      require_same(c, wanted, width, " columns, beta ", beta);
      c.require_guards_intact();
    }
  }
});

const check empty("sparse: empty rows and matrices", [] {
  for (const triples& a : {triples{0, 0}, triples{0, 5}, triples{5, 0}, triples{1300, 4}}) {
    for (const form how : forms) {
      for (const std::int64_t width : {0, 1, 3, 40}) {
        for (const double beta : {0, 2})
          require_exact(a, {.width = width, .beta = beta, .how = how});
      }
    }
  }
});

const check hubs("sparse: hub rows", [] {
  const triples a = with_hubs();
  for (const dtype type : float_types) {
    for (const std::int64_t width : {1, 2, 16, 45, 150}) {
      const form how = any_of(forms);
      require_exact(a, {.width = width, .a = type, .b = type, .c = type, .how = how});
    }
  }
  require_exact(a, {.width = 200, .b_layout = layout::column_major, .c_layout = layout::spaced});
  require_exact(with_row_lengths({2100, 2}, 2100), {.width = 1100, .c = dtype::f32});
});

const check transposes("sparse: non-square transposes", [] {
  for (const triples& a : {ragged(3, 700, 600), ragged(1500, 7, 7), with_hubs().transposed()}) {
    for (const form how : forms) {
      for (const std::int64_t width : {1, 24}) require_exact(a, {.width = width, .how = how});
    }
  }
});

const check vectors("sparse: vectors", [] {
  const triples a = ragged(30, 17, 10);
  const mezzo::sparse_matrix stored = a.stored_as(dtype::f16);
  dense x(dtype::bf16, 17, 1, layout::padded);
  x.fill([](auto i, auto) { return static_cast<double>(i - 8); });
  const mezzo::const_view as_vector(x.view().data(), dtype::bf16, {17}, {x.view().strides()[0]});
  const std::vector<double> wanted = reference_product(a, x);
  for (const auto& y :
       {tested::matmul(stored, as_vector), tested::matmul(as_vector, transposed(stored))}) {
    require(y.shape() == mezzo::dims{30} && y.dtype() == dtype::f32, "the shape or type is wrong");
    require(std::ranges::equal(y.elements<float>(), wanted), "the values are wrong");
  }
});

const check broadcast("sparse: a dense operand with zero strides", [] {
  const triples a = ragged(9, 12, 8);
  const float three = 3;
  dense b(dtype::f32, 12, 40);
  b.fill([](auto...) { return 3; });
  const mezzo::array c =
      tested::matmul(a.stored_as(dtype::f16), mezzo::const_view(&three, {12, 40}, {0, 0}));
  require(std::ranges::equal(c.elements<float>(), reference_product(a, b)), "the values are wrong");
});

const check strategies("sparse: packing, prefetching and streaming", [] {
  const auto require_ran = [](const mezzo::matmul_report& ran, const std::string& word) {
    if (!on_host()) return;
    require(ran.kernel.find(word) != std::string::npos, "'", ran.kernel, "' is not ", word);
    require(ran.threads > 1, "it ran on one thread");
  };
  const triples reused = ragged(500, 100, 30);
  const triples wide = ragged(300, 70000, 20);
  const triples tall = ragged(33000, 50, 2);
  for (const dtype type : float_types) {
    const std::int64_t line = 64 / size_of(type);
    require_ran(
        require_exact(reused,
                      {.width = 200, .b = type, .b_layout = layout::offset, .a_layout = "rows"}),
        "packed");
    require_ran(require_exact(ragged(300, 4000, 60), {.width = 150, .b = type, .a_layout = "rows"}),
                "prefetching");
    require_ran(require_exact(tall, {.width = 4 * line, .b = type, .c = type}), "streaming");
  }
  require_ran(require_exact(tall, {.width = 80, .b = dtype::bf16, .c = dtype::f32, .alpha = 2}),
              "streaming");
  require_exact(wide, {.width = 16});
  // Scattered rows of a large B are packed in narrower panels, with a remainder.
  require_ran(require_exact(ragged(12000, 9000, 30), {.width = 200}), "packed");
});

const check rounding("sparse: results round to nearest even", [] {
  // Every f16 or bf16 value, scaled so that most need rounding and some overflow or underflow.
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    for (const std::int64_t width : {16, 128}) {
      const std::int64_t rows = 65536 / width;
      dense b(type, rows, width);
      auto* bits = static_cast<std::uint16_t*>(b.view().data());
      for (int i = 0; i < 65536; ++i) bits[i] = static_cast<std::uint16_t>(i);
      for (const double factor : {1.0, 1.5, -0.75, 1.0 + 0x1p-11}) {
        triples a{rows, rows};
        for (std::int64_t i = 0; i < rows; ++i) a.add(i, i, factor);
        const dense c(type, rows, width);
        tested::matmul(a.stored_as(dtype::f32), b.view(), c.view());
        dense wanted(type, rows, width);
        wanted.fill(
            [&](auto i, auto j) { return round_to(dtype::f32, 0.0 + (factor * b.get(i, j))); });
        require_same(c, wanted, name(type), " times ", factor);
      }
    }
  }
});

const check special_values("sparse: infinity and NaN reach only their own results", [] {
  triples a{4, 3};
  a.add(0, 0, 2);
  a.add(1, 1, 0);  // A stored zero times infinity is NaN, as in SciPy.
  a.add(2, 1, -1);
  a.add(3, 2, std::bit_cast<float>(0x7fffffff));  // Rounding must not carry this NaN away.
  for (const dtype type : float_types) {
    for (const std::int64_t width : {1, 5, 8, 16, 21, 32, 130}) {
      dense b(type, 3, width);
      b.fill([](auto i, auto j) { return i == 1 && j % 3 == 0 ? infinity : 1.0; });
      const std::vector<double> sums = reference_product(a, b);
      dense wanted(type, 4, width);
      wanted.fill([&](auto i, auto j) { return sums[(i * width) + j]; });
      const dense c(type, 4, width);
      tested::matmul(a.stored_as(dtype::f32), b.view(), c.view());
      require_same(c, wanted, name(type), ", ", width, " columns");
      const double nan = a.values.back();
      tested::matmul(a.stored_as(dtype::f16), b.view(), c.view(), {.alpha = nan});
      wanted.fill([&](auto...) { return nan; });
      require_same(c, wanted, name(type), ", ", width, " columns, with a NaN for alpha");
    }
  }
});

const check wide_sums("sparse: any f64 makes the sums f64", [] {
  triples a{1, 3};
  a.add(0, 0, 0x1p15);
  a.add(0, 1, 0x1p-10);
  a.add(0, 2, -0x1p15);
  for (int wide = 0; wide < 3; ++wide) {
    const auto type = [&](int operand) { return operand == wide ? dtype::f64 : dtype::f16; };
    for (const std::int64_t width : {1, 9, 80}) {
      dense b(type(1), 3, width);
      b.fill([](auto i, auto) { return i == 1 ? 1 : 1024; });
      const dense c(type(2), 1, width);
      tested::matmul(a.stored_as(type(0)), b.view(), c.view());
      require(c.get(0, width - 1) == 0x1p-10, "operand ", wide, " gives ", c.get(0, width - 1));
    }
  }
});

const check error_bound("sparse: real values are within the error bound", [] {
  triples a = with_row_lengths({1, 6, 90, 5000, 700}, 5000);
  for (const dtype type : float_types) {
    for (double& value : a.values) value = round_to(type, random_real());
    triples sizes = a;
    for (double& value : sizes.values) value = std::abs(value);
    for (const std::int64_t width : {1, 18, 100}) {
      dense b(type, a.columns, width);
      b.fill([](auto...) { return random_real(); });
      const dense c(type, a.rows, width);
      tested::matmul(a.stored_as(type), b.view(), c.view());
      const std::vector<double> exact = reference_product(a, b);
      b.fill([&](auto i, auto j) { return std::abs(b.get(i, j)); });
      const std::vector<double> total = reference_product(sizes, b);
      for (std::int64_t e = 0; e < std::ssize(exact); ++e) {
        // A sum of n products errs by at most nu / (1 - nu) of their total size. The reference
        // errs likewise, in f64.
        const auto n = static_cast<double>(std::ranges::count(a.row_indices, e / width));
        const double nu = n * ((type == dtype::f64 ? 0x1p-53 : 0x1p-24) + 0x1p-53);
        const double bound = total[e] * nu / (1 - nu);
        const double got = c.get(e / width, e % width);
        require(got >= round_to(type, exact[e] - bound) && got <= round_to(type, exact[e] + bound),
                name(type), ": ", got, " is too far from ", exact[e]);
      }
    }
  }
});

const check same_bits("sparse: the bits do not depend on threads or layout", [] {
  std::vector<std::int64_t> lengths(120, 37);
  lengths[7] = 2300;
  triples a = with_row_lengths(lengths, 2300);
  for (double& value : a.values) value = random_real();
  for (const dtype type : {dtype::bf16, dtype::f32, dtype::f64}) {
    const mezzo::sparse_matrix stored = a.stored_as(type);
    const dtype wide = type == dtype::f64 ? type : dtype::f32;
    for (const std::int64_t width : {1, 6, 35, 70, 137, 210}) {
      dense b(type, a.columns, width);
      b.fill([](auto...) { return random_real(); });
      const dense first(wide, a.rows, width);
      tested::matmul(stored, b.view(), first.view(), {.alpha = 0.3});
      for (const layout order : {layout::offset, layout::column_major, layout::reversed}) {
        mezzo::set_num_threads(static_cast<int>(random_integer(1, 5)));
        const dense moved(type, a.columns, width, order);
        tested::convert(b.view(), moved.view());
        const dense again(wide, a.rows, width, order);
        tested::matmul(stored, moved.view(), again.view(), {.alpha = 0.3});
        require_same(again, first, name(type), ", ", width, " columns, ", order);
      }
    }
  }
});

}  // namespace
}  // namespace conformance
