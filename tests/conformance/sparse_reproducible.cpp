// Reproducible products give the scalar model's bits.
#include <algorithm>
#include <cmath>
#include <vector>

#include "sparse_case.hpp"
#include "sparse_model.hpp"

namespace conformance {
namespace {

using mezzo::aggregation;

/// Rows end on and beside the boundaries between counts of partial sums, and between runs.
triples awkward_rows() {
  return with_row_lengths({0, 1, 2, 15, 16, 17, 63, 64, 65, 66, 67, 128, 129, 150, 256, 450}, 450);
}
triples long_rows() { return with_row_lengths({2047, 2048, 2049, 0, 4097, 10300}, 10300); }

void require_model(const mezzo::sparse_matrix& a, const product_case& with,
                   aggregation reduce = aggregation::sum) {
  const auto random_number = [](auto...) { return number(random_real(), random_real()); };
  dense b(with.b, a.columns(), with.width, with.b_layout);
  if (with.conjugate_b) b.conjugate();
  b.fill(random_number);
  dense c(with.c, a.rows(), with.width, with.c_layout);
  if (with.beta != 0.0) c.fill(random_number);
  dense wanted(with.c, a.rows(), with.width);
  wanted.fill([&](auto i, auto j) { return c.at(i, j); });

  mezzo::matmul_report ran;
  const mezzo::matmul_options options{.alpha = with.alpha,
                                      .beta = with.beta,
                                      .reproducible = true,
                                      .reduce = reduce,
                                      .report = &ran};
  model_product(a, with.conjugate_a, b, wanted, options);
  const mezzo::sparse_matrix left = with.conjugate_a ? conjugated(a) : a;
  if (with.how == form::dense_first) {
    tested::matmul(transposed(b.view()), transposed(left), transposed(c.view()), options);
  } else {
    tested::matmul(left, b.view(), c.view(), options);
  }
  require_same(c, wanted, name(a.dtype()), " times ", with.width, " columns of ", with.b_layout,
               " ", name(with.b), " to ", with.c_layout, " ", name(with.c), ", alpha ", with.alpha,
               ", beta ", with.beta, ", ", name(reduce), " (", ran.kernel, ")");
  c.require_guards_intact();
}

// Products of 16-bit numbers are exact in f32, so only wider ones show a step that is not fused.
const check every_width("reproducible: every width gives the model's bits", [] {
  for (const dtype type : {dtype::f32, dtype::f64, dtype::cf32}) {
    const auto a = with_real_values(awkward_rows(), is_complex(type)).stored_as(type);
    for (std::int64_t width = 1; width < 200; width += 1 + (width / 6)) {
      require_model(a, {.width = width, .b = type, .c = type});
    }
  }
});

const check every_type("reproducible: every dtype, layout and orientation", [] {
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  for (const dtype a : types) {
    for (const dtype b : types) {
      const bool complex = is_complex(a) || is_complex(b);
      const triples values = with_real_values(awkward_rows(), is_complex(a));
      const form how = any_of(forms);
      const auto scalar = [&] {
        return any_of(std::array<number, 3>{1, random_real(), {0.3, complex ? 0.7 : 0}});
      };
      require_model(
          how == form::direct ? values.stored_as(a) : transposed(values.transposed().stored_as(a)),
          {.width = random_integer(1, 40),
           .b = b,
           .c = complex ? any_of(complex_types) : any_of(float_types),
           .b_layout = any_of(layouts),
           .c_layout = any_of(layouts),
           .alpha = scalar(),
           .beta = random_integer(0, 1) == 0 ? 0 : scalar(),
           .how = how,
           .conjugate_a = random_integer(0, 1) == 0,
           .conjugate_b = random_integer(0, 1) == 0},
          random_integer(0, 2) == 0 ? aggregation::mean : aggregation::sum);
    }
  }
});

const check hubs("reproducible: long rows, on any number of threads", [] {
  for (int threads = 1; const dtype type : {dtype::f32, dtype::f64, dtype::cf32}) {
    mezzo::set_num_threads(threads++);
    const auto a = with_real_values(long_rows(), is_complex(type)).stored_as(type);
    require_model(a, {.width = 1, .b = type, .c = type});
    require_model(a, {.width = 17, .b = type, .c = type, .alpha = 0.3}, aggregation::mean);
  }
});

const check scales("reproducible: scaled matrices, even beyond the range of f32", [] {
  for (const double decades : {8, 30}) {
    for (const dtype type : {dtype::f16, dtype::f8e4m3fn, dtype::cf16}) {
      const auto a = with_wild_values(awkward_rows(), decades, is_complex(type)).stored_as(type);
      require(a.scaled(), "it is not scaled");
      for (const dtype b : {dtype::cf32, dtype::cf64, dtype::f32, dtype::f16}) {
        const dtype c = result_type(result_type(type, b), dtype::f32);
        require_model(a, {.width = random_integer(1, 140), .b = b, .c = c});
        require_model(transposed(a), {.width = random_integer(1, 20), .b = b, .c = c});
      }
    }
  }
  require_model(with_wild_values(long_rows(), 30, false).stored_as(dtype::f16),
                {.width = 9, .b = dtype::f32, .c = dtype::f32});
});

const check zeros("reproducible: with alpha zero, zeros get the signs of alpha * 0 + beta * c", [] {
  const mezzo::sparse_matrix a = with_row_lengths({1, 1}, 1).stored_as(dtype::f16);
  for (const float alpha : {0.0F, -0.0F}) {
    for (const float beta : {0.0F, 1.0F, -1.0F}) {
      const std::vector old{0.0F, -0.0F};
      std::vector c = old;
      tested::matmul(a, std::vector{1.0F}, c, {.alpha = alpha, .beta = beta, .reproducible = true});
      for (const int i : {0, 1}) {
        const float wanted = beta == 0 ? alpha : alpha + (beta * old[i]);
        require(c[i] == 0 && std::signbit(c[i]) == std::signbit(wanted), alpha, " and ", beta,
                " give ", c[i], " from ", old[i]);
      }
    }
  }
});

}  // namespace
}  // namespace conformance
