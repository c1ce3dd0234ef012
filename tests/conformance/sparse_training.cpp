// Reductions other than sums, SDDMM, and new values.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

using mezzo::aggregation;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// One element of the product, and its winner.
std::pair<double, std::int64_t> reduce_row(const std::vector<stored_term>& row, const dense& b,
                                           std::int64_t j, aggregation reduce, dtype sums) {
  double result = 0;
  std::int64_t winner = -1;
  for (const auto& [column, e, value] : row) {
    const double term = value.real() * b.get(column, j);
    const bool beats = reduce == aggregation::max ? term > result : term < result;
    if (reduce == aggregation::mean) {
      result += term;
    } else if (winner < 0 || beats || (std::isnan(term) && !std::isnan(result))) {
      result = term;
      winner = e;
    }
  }
  const double length = std::max(static_cast<double>(row.size()), 1.0);
  return {reduce == aggregation::mean ? round_to(sums, result / length) : result, winner};
}

void require_reduction(const mezzo::sparse_matrix& a, aggregation reduce,
                       const product_case& with) {
  // Small integers make ties common. Infinities times stored zeros make NaNs.
  dense b(with.b, a.columns(), with.width, with.b_layout);
  b.fill([&](auto, auto j) {
    const bool special = j % 3 == 2 && random_integer(0, 30) == 0;
    return special ? any_of(std::array{infinity, -infinity, std::nan("")})
                   : static_cast<double>(random_integer(-4, 4));
  });
  dense c(with.c, a.rows(), with.width, with.c_layout);
  if (with.beta != 0.0) c.fill([](auto...) { return 3; });
  const dense winners(dtype::i64, a.rows(), with.width, with.c_layout);
  mezzo::matmul_options options{.alpha = with.alpha, .beta = with.beta, .reduce = reduce};
  if (reduce != aggregation::mean && with.how != form::dense_first)
    options.winners = winners.view();
  if (with.how == form::dense_first) {
    tested::matmul(transposed(b.view()), transposed(a), transposed(c.view()), options);
  } else {
    tested::matmul(a, b.view(), c.view(), options);
  }

  const auto rows = terms_by_row(a);
  const dtype sums = result_type(result_type(a.dtype(), dtype::f32), result_type(with.b, with.c));
  dense wanted(with.c, a.rows(), with.width);
  wanted.fill([&](std::int64_t i, std::int64_t j) {
    const auto [value, winner] = reduce_row(rows[i], b, j, reduce, sums);
    require(!options.winners || winners.get(i, j) == static_cast<double>(winner), "the winner at (",
            i, ", ", j, ") is ", winners.get(i, j), ", not ", winner);
    const double scaled = with.alpha.real() * value;
    return with.beta == 0.0 ? scaled : round_to(sums, scaled + (with.beta.real() * 3));
  });
  require_same(c, wanted, name(reduce), " of ", with.width, " columns of ", name(with.b));
  c.require_guards_intact();
  winners.require_guards_intact();
}

const check reductions("reduce: mean, max and min, with their winners", [] {
  for (const aggregation reduce : {aggregation::mean, aggregation::max, aggregation::min}) {
    for (std::int64_t width = 1; width < 300; width += 1 + (width / 3)) {
      const triples values = ragged(40, 50, 12);
      const form how = any_of(forms);
      const dtype type = any_of(float_types);
      require_reduction(how == form::direct ? values.stored_as(type)
                                            : transposed(values.transposed().stored_as(type)),
                        reduce,
                        {.width = width,
                         .b = width % 4 == 0 ? any_of(byte_types) : any_of(float_types),
                         .c = any_of(float_types),
                         .b_layout = any_of(layouts),
                         .c_layout = any_of(layouts),
                         .alpha = any_of(std::array{1.0, -2.0}),
                         .beta = any_of(std::array{0.0, 0.0, 1.0}),
                         .how = how});
    }
    for (const std::int64_t width : {1, 6, 21}) {
      require_reduction(with_hubs().stored_as(dtype::f16), reduce, {.width = width});
      require_reduction(ragged(40, 50, 12).stored_as(dtype::f16), reduce, {.width = width});
      require_reduction(with_hubs().stored_as(dtype::f16), reduce,
                        {.width = width, .how = form::dense_first});
    }
  }
});

void require_samples(const mezzo::sparse_matrix& a, const product_case& with) {
  const auto small_integer = [](auto...) {
    return number(static_cast<double>(random_integer(-7, 7)),
                  static_cast<double>(random_integer(-7, 7)));
  };
  dense x(with.a, a.rows(), with.width, any_of(layouts));
  dense y(with.b, a.columns(), with.width, with.b_layout);
  dense out(with.c, a.nnz(), 1, with.c_layout);
  if (with.conjugate_a) x.conjugate();
  if (with.conjugate_b) y.conjugate();
  if (with.conjugate_c) out.conjugate();
  x.fill(small_integer);
  y.fill(small_integer);
  const mezzo::view vector(out.view().data(), with.c, {a.nnz()}, {out.view().strides()[0]});
  tested::sddmm(a, x.view(), y.view(), with.conjugate_c ? conjugated(vector) : vector);

  const auto rows = terms_by_row(a);
  dense wanted(with.c, a.nnz(), 1);
  for (std::int64_t i = 0; i < a.rows(); ++i) {
    for (const stored_term& term : rows[i]) {
      const std::int64_t e = term.entry;
      number sum;
      for (std::int64_t k = 0; k < with.width; ++k) sum += x.at(i, k) * y.at(term.column, k);
      wanted.set(e, 0, sum);
      require(out.at(e, 0) == wanted.at(e, 0), name(with.a), " and ", with.b_layout, " ",
              name(with.b), " at width ", with.width, ": entry ", e, " is ", out.at(e, 0), ", not ",
              sum);
    }
  }
  out.require_guards_intact();
}

const check sample_widths("sddmm: every width, hubs, and both orientations", [] {
  const mezzo::sparse_matrix a = ragged(30, 40, 11).stored_as(dtype::f16);
  for (std::int64_t width = 0; width < 600; width += 1 + (width / 5)) {
    const dtype type = any_of(float_types);
    require_samples(width % 2 == 0 ? a : transposed(a),
                    {.width = width, .a = type, .b = type, .c = type});
  }
  require_samples(with_hubs().stored_as(dtype::f32), {.width = 9, .c = dtype::f32});
  require_samples(ragged(200, 4000, 40).stored_as(dtype::f16), {.width = 72});
  require_samples(ragged(3, 0, 0).stored_as(dtype::f16), {});
});

const check sample_types("sddmm: every pair of dtypes, in any layout", [] {
  const mezzo::sparse_matrix a = ragged(20, 25, 9).stored_as(dtype::f16);
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  for (const dtype x : types) {
    for (const dtype y : types) {
      const bool complex = is_complex(x) || is_complex(y) || random_integer(0, 4) == 0;
      require_samples(a, {.width = random_integer(1, 40),
                          .a = x,
                          .b = y,
                          .c = complex ? any_of(complex_types) : any_of(float_types),
                          .b_layout = any_of(layouts),
                          .c_layout = any_of(layouts),
                          .conjugate_a = random_integer(0, 1) == 0,
                          .conjugate_b = random_integer(0, 1) == 0,
                          .conjugate_c = random_integer(0, 1) == 0});
    }
  }
});

const check sample_infinity("sddmm: an infinity in a ragged end is counted once", [] {
  triples one{1, 1};
  one.add(0, 0, 0);
  for (std::int64_t width = 1; width < 40; ++width) {
    const std::vector<float> x(width, 1);
    const std::vector<float> y(width, std::numeric_limits<float>::infinity());
    const mezzo::array out =
        tested::sddmm(one.stored_as(dtype::f16), {x.data(), {1, width}}, {y.data(), {1, width}});
    require(out.elements<float>()[0] == infinity, "width ", width, " gives ",
            out.elements<float>()[0]);
  }
});

void require_same_products(const mezzo::sparse_matrix& a, const mezzo::sparse_matrix& b) {
  for (const auto& [got, wanted] : {std::pair(a, b), std::pair(transposed(a), transposed(b))}) {
    dense x(dtype::f32, got.columns(), 5);
    x.fill([](auto...) { return random_real(); });
    const dense first(dtype::f32, got.rows(), 5);
    const dense second(dtype::f32, got.rows(), 5);
    tested::matmul(got, x.view(), first.view());
    tested::matmul(wanted, x.view(), second.view());
    require_same(first, second, name(a.dtype()), a.scaled() ? ", scaled" : "");
  }
}

const check new_values("with_values: it equals a matrix built afresh, both ways", [] {
  for (const dtype type : {dtype::f16, dtype::f8e4m3fn, dtype::f64}) {
    for (const triples& pattern : {ragged(300, 200, 9), with_hubs()}) {
      const mezzo::sparse_matrix first = pattern.stored_as(type);
      for (const double decades : {0, 9, 0}) {
        const triples next = with_wild_values(pattern, decades, false);
        require_same_products(first.with_values(next.values), next.stored_as(type));
        if (!first.with_values(next.values).scaled()) {
          require_same_products(transposed(first).with_values(next.values),
                                transposed(next.stored_as(type)));
        }
      }
      require_same_products(first, pattern.stored_as(type));
    }
  }
});

}  // namespace
}  // namespace conformance
