// What is particular to complex products.
#include <cmath>
#include <limits>

#include "sparse_case.hpp"

namespace conformance {
namespace {

bool heads() { return random_integer(0, 1) == 1; }

const check every_width("sparse, complex: every width", [] {
  const triples a = with_row_lengths({0, 1, 2, 3, 4, 5, 7, 8, 9, 0, 14}, 14);
  for (const dtype type : complex_types) {
    const dtype sum = type == dtype::cf64 ? type : dtype::cf32;
    for (const dtype a_type : {type, part_type(type)}) {
      for (std::int64_t width = 0; width <= 140; ++width) {
        require_exact(a,
                      {.width = width, .a = a_type, .b = type, .c = type, .conjugate_a = heads()});
        require_exact(
            a, {.width = width, .a = a_type, .b = type, .c = sum, .c_layout = layout::padded});
      }
      require_exact(a, {.width = 1050, .a = a_type, .b = type, .c = type});
    }
  }
});

const check conjugates("sparse, complex: layouts, conjugates and adjoints", [] {
  const triples a = ragged(19, 35, 9);
  for (const layout b_layout : layouts) {
    for (const layout c_layout : layouts) {
      for (const std::int64_t width : {1, 2, 19, 75}) {
        for (int which = 0; which < 8; ++which) {
          require_exact(a, {.width = width,
                            .a = any_of(complex_types),
                            .b = any_of(complex_types),
                            .c = any_of(complex_types),
                            .b_layout = b_layout,
                            .c_layout = c_layout,
                            .beta = heads() ? 1 : 0,
                            .how = any_of(forms),
                            .conjugate_a = (which & 1) != 0,
                            .conjugate_b = (which & 2) != 0,
                            .conjugate_c = (which & 4) != 0});
        }
      }
    }
  }
});

const check scalars("sparse, complex: alpha, beta and hub rows", [] {
  for (const triples& a : {ragged(300, 20, 5), with_hubs()}) {
    for (const number alpha : {number(0), number(1), number(-0.5), number(0, 1), number(2, -1)}) {
      for (const number beta : {number(0), number(0.25), number(-1, 3)}) {
        for (const std::int64_t width : {1, 3, 40}) {
          require_exact(a, {.width = width,
                            .a = heads() ? dtype::cf16 : dtype::f16,
                            .b = heads() ? dtype::cbf16 : dtype::bf16,
                            .c = dtype::cf32,
                            .alpha = alpha,
                            .beta = beta,
                            .how = any_of(forms),
                            .conjugate_a = heads()});
        }
      }
    }
  }
});

const check strategies("sparse, complex: packing, prefetching and streaming", [] {
  for (const dtype type : complex_types) {
    const auto require_ran = [&](const triples& a, std::int64_t width, layout order, auto word) {
      const std::string kernel = require_exact(a, {.width = width,
                                                   .a = type,
                                                   .b = type,
                                                   .c = type,
                                                   .b_layout = order,
                                                   .a_layout = "rows"})
                                     .kernel;
      require(kernel.find(word) != std::string::npos || !on_host(), "'", kernel, "' is not ", word);
    };
    require_ran(ragged(500, 100, 30), 100, layout::offset, "packed");
    require_ran(ragged(300, 4000, 60), 75, layout::tight, "prefetching");
    require_ran(ragged(33000, 50, 2), 256 / size_of(type), layout::tight, "streaming");
  }
});

const check real_factors("sparse, complex: a real factor keeps the parts apart", [] {
  triples a{1, 1};
  a.add(0, 0, 2);
  const double infinity = std::numeric_limits<double>::infinity();
  for (const dtype type : complex_types) {
    for (const std::int64_t width : {1, 2, 40}) {
      dense b(type, 1, width);
      b.fill([&](auto...) { return number(infinity, 1); });
      dense c(type, 1, width);
      c.fill([](auto...) { return number(0, 1); });
      tested::matmul(a.stored_as(dtype::f16), b.view(), c.view(), {.alpha = 3, .beta = 1});
      require(c.at(0, width - 1) == number(infinity, 7), name(type), " gives ", c.at(0, width - 1));
    }
  }
});

const check same_bits("sparse, complex: the bits do not depend on threads or layout", [] {
  std::vector<std::int64_t> lengths(120, 37);
  lengths[7] = 2300;
  for (const dtype a_type : {dtype::f16, dtype::cf16}) {
    triples a = with_row_lengths(lengths, 2300);
    for (double& value : a.values) {
      value = random_real();
      if (is_complex(a_type)) a.imaginary.push_back(random_real());
    }
    const mezzo::sparse_matrix stored = a.stored_as(a_type);
    for (const dtype type : {dtype::cbf16, dtype::cf32}) {
      for (const std::int64_t width : {1, 6, 19, 35, 70, 137}) {
        dense b(type, a.columns, width);
        b.fill([](auto...) { return number{random_real(), random_real()}; });
        const dense first(dtype::cf32, a.rows, width);
        tested::matmul(stored, b.view(), first.view(), {.alpha = 0.3});
        mezzo::set_num_threads(static_cast<int>(random_integer(1, 5)));
        dense moved(type, a.columns, width, layout::column_major);
        moved.conjugate();
        tested::convert(b.view(), moved.view());
        const dense again(dtype::cf32, a.rows, width, layout::reversed);
        tested::matmul(stored, moved.view(), again.view(), {.alpha = 0.3});
        require_same(again, first, name(a_type), " times ", width, " columns of ", name(type));
      }
    }
  }
});

}  // namespace
}  // namespace conformance
