// Scales, new values, and taking a matrix apart.
#include <cmath>
#include <limits>

#include "support.hpp"

namespace mezzo::test {
namespace {

using integers = std::vector<std::int64_t>;
using reals = std::vector<double>;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Every place has an entry.
sparse_matrix full(std::int64_t columns, const reals& values,
                   const sparse_options& options = {.dtype = dtype::f16}) {
  integers rows;
  integers others;
  for (std::int64_t e = 0; e < std::ssize(values); ++e) {
    rows.push_back(e / columns);
    others.push_back(e % columns);
  }
  return sparse_matrix(coo_view{{std::ssize(values) / columns, columns}, values, rows, others},
                       options);
}

TEST(scaling, leaves_ordinary_values_alone) {
  EXPECT_FALSE(full(2, {65504, 1, 1e-4, 0}).scaled());
  EXPECT_FALSE(full(2, {0x1p-24, 0, 0, 0x1.8p-20}).scaled());  // Subnormal, but exact.
  EXPECT_FALSE(full(2, {infinity, 1, std::nan(""), 1}).scaled());
  const sparse_matrix harmless = full(2, {1, 1e-12, 1e-9, 1});
  EXPECT_FALSE(harmless.scaled());
  EXPECT_EQ(harmless.underflows(), 2);
  EXPECT_EQ(harmless.degraded(), 0);
  EXPECT_EQ(values_of(harmless.row_scales()), (reals{1, 1}));
}

TEST(scaling, rescues_an_overflow_a_row_or_a_column) {
  for (const reals& values : {reals{65520, 1, 1, 1}, {1, 1, 1e-6, 1e-6}, {1, 1e-6, 1, 1e-6}}) {
    const sparse_matrix a = full(2, values);
    EXPECT_TRUE(a.scaled());
    EXPECT_EQ(a.degraded(), 0);
    for (std::size_t e = 0; const double got : values_of(a))
      EXPECT_NEAR(got / values[e++], 1, 0x1p-11);
  }
}

TEST(scaling, puts_each_rows_largest_entry_at_the_top) {
  const sparse_matrix a = full(2, {1e9, 3e8, 1e-12, 5e-12});
  EXPECT_EQ(values_of(a.row_scales()), (reals{0x1p14, 0x1p-53}));
  EXPECT_EQ(values_of(a.column_scales()), (reals{1, 1}));
  EXPECT_EQ(values_of(transposed(a).column_scales()), values_of(a.row_scales()));
}

TEST(scaling, lowers_no_row_that_fits_a_type_of_wide_range) {
  const reals values{0x1p100, 0x1p-70, 0, 0x1p-70, 0x1p100, 0, 0, 0, 0x1p-160};
  for (const dtype type : {dtype::bf16, dtype::f32}) {
    const sparse_matrix a = full(3, values, {.dtype = type});
    EXPECT_TRUE(a.scaled());
    EXPECT_EQ(values_of(a), values);
  }
}

TEST(scaling, weighs_a_complex_loss_by_its_modulus) {
  // Each part loses 0.8 of a roundoff of the row. Together they lose more than one.
  const complexes values{0x1p-14, {0x1.99p-26, 0x1.99p-26}, 0, 1};
  const integers rows{0, 0, 1, 1};
  const integers columns{0, 1, 0, 1};
  const sparse_options plain{.dtype = dtype::cf16, .scaling = scaling::none};
  EXPECT_EQ(sparse_matrix(coo_view{{2, 2}, values, rows, columns}, plain).degraded(), 1);
}

TEST(scaling, reaches_the_ends_of_f64) {
  const reals values{0x1.8p1023, 0, 0, 0x1p-1030};
  EXPECT_EQ(values_of(to_csr(full(2, values)).values), values);
  EXPECT_TRUE(refuses([] { full(1, {std::numeric_limits<double>::max()}); }, "store it as f64"));
}

TEST(scaling, keeps_infinity_and_nan) {
  const reals got = values_of(to_csr(full(2, {-infinity, 0x1p40, std::nan(""), 0})).values);
  EXPECT_EQ(got[0], -infinity);
  EXPECT_EQ(got[1], 0x1p40);
  EXPECT_TRUE(std::isnan(got[2]));
  EXPECT_TRUE(
      refuses([] { full(1, {infinity}, {.dtype = dtype::f8e4m3fn}); }, "a type that has infinity"));
}

TEST(scaling, counts_the_lines_that_underflow_harms) {
  const sparse_options plain{.dtype = dtype::f16, .scaling = scaling::none};
  EXPECT_EQ(full(2, {1, 1, 1e-9, 1e-9}, plain).degraded(), 1);
  EXPECT_EQ(full(2, {1, 1e-9, 1e-9, 1e-9}, plain).degraded(), 2);
  reals hub(5000, 1e-9);  // Only its last piece redeems the row.
  hub.back() = 1;
  EXPECT_EQ(full(5000, hub, plain).degraded(), 4999);
}

TEST(scaling, makes_the_matrix_count_as_f32) {
  const std::vector<f16> x{1};
  EXPECT_EQ(matmul(full(1, {1e9}), x).dtype(), dtype::f32);
  EXPECT_EQ(matmul(x, full(1, {1e9}, {.dtype = dtype::cf16})).dtype(), dtype::cf32);
  EXPECT_EQ(matmul(full(1, {1}), x).dtype(), dtype::f16);
}

TEST(scaling, takes_the_callers_scales) {
  const reals rows{0x1p30, 0x1p-30};
  const std::vector<int> columns{1, 4};
  const reals values{0x1p30, 0x1p33, 0x1p-31, 0x1p-28};
  const sparse_matrix a =
      full(2, values, {.dtype = dtype::f16, .row_scales = rows, .column_scales = columns});
  EXPECT_EQ(values_of(a), values);
  EXPECT_EQ(values_of(a.row_scales()), rows);
  EXPECT_EQ(values_of(a.with_values(reals{1, 1, 0, 0}).column_scales()), (reals{1, 4}));
  EXPECT_FALSE(a.with_values(reals{1, 1, 0, 0}, {.scaling = scaling::automatic}).scaled());
  EXPECT_TRUE(
      refuses([&] { std::ignore = a.with_values(reals{1, 1, 1, 1}); }, "give larger scales"));
}

TEST(scaling, refuses_bad_scales) {
  for (const double bad : {3.0, 0.0, -2.0, infinity, std::nan("")}) {
    const reals scales{1, bad};
    EXPECT_TRUE(refuses([&] { full(2, {1, 1}, {.column_scales = scales}); }, "column scale 1 is "));
  }
  const reals two{1, 1};
  EXPECT_TRUE(refuses([&] { full(2, {1, 1}, {.row_scales = two}); }, "1 rows but 2 row scales"));
}

TEST(with_values, leaves_the_original_and_inherits_its_scaling) {
  const sparse_matrix a = full(2, {1, 2, 3, 4});
  EXPECT_EQ(values_of(a.with_values(reals{5, 6, 7, 8})), (reals{5, 6, 7, 8}));
  EXPECT_EQ(values_of(transposed(transposed(a).with_values(reals{5, 6, 7, 8}))),
            (reals{5, 6, 7, 8}));
  EXPECT_EQ(values_of(a), (reals{1, 2, 3, 4}));
  const reals large{1, 1, 0x1p20, 1};
  EXPECT_EQ(values_of(a.with_values(large)), large);
  EXPECT_EQ(a.with_values(large, {.dtype = dtype::bf16}).dtype(), dtype::bf16);
  const sparse_matrix plain =
      full(2, {1, 2, 3, 4}, {.dtype = dtype::f16, .scaling = scaling::none});
  EXPECT_TRUE(refuses([&] { std::ignore = plain.with_values(large); },
                      "with_values: the value 1048576 at row 1, column 0"));
}

TEST(with_values, weighs_underflow_against_whole_columns) {
  const sparse_matrix a = full(2, reals(8, 1));
  for (std::size_t large = 1; large < 8; large += 2) {
    reals values{1, 1e-9, 1, 1e-9, 1, 1e-9, 1, 1e-9};
    EXPECT_TRUE(a.with_values(values).scaled());
    values[large] = 1;
    EXPECT_FALSE(a.with_values(values).scaled());
  }
}

TEST(with_values, refuses_bad_values) {
  const sparse_matrix a = full(2, {1, 2});
  EXPECT_TRUE(
      refuses([&] { std::ignore = a.with_values(reals{1}); }, "1 values but the matrix has 2"));
  EXPECT_TRUE(refuses([&] { std::ignore = a.with_values(complexes{1, 2}); }, "drop the imaginary",
                      error_kind::type));
}

TEST(with_values, keeps_four_bytes_an_entry_for_the_transpose) {
  const reals ones(10'000, 1);
  const sparse_matrix a = full(100, ones);
  EXPECT_EQ(values_of(a), ones);  // Which builds its layout.
  const std::int64_t one_way = a.nbytes();
  const sparse_matrix b = a.with_values(ones);
  EXPECT_EQ(b.nbytes(), one_way);
  EXPECT_EQ(values_of(transposed(b)), ones);
  EXPECT_EQ(b.nbytes(), (2 * one_way) + (4 * a.nnz()));
}

TEST(to_csr, gives_any_orientation_once_it_is_coalesced) {
  const complexes values{{1, 2}, {3, 4}, {5, 6}};
  const integers rows{1, 0, 0};
  const integers columns{0, 2, 0};
  const sparse_matrix a(coo_view{{2, 3}, values, rows, columns}, {.dtype = dtype::cf16});
  EXPECT_TRUE(refuses([&] { std::ignore = to_csr(a); }, "coalesce"));
  const csr_matrix parts = to_csr(coalesce(adjoint(a)));
  EXPECT_EQ(parts.shape, (dims{3, 2}));
  EXPECT_EQ(parts.values.dtype(), dtype::cf16);
  EXPECT_EQ(complex_values_of(parts.values), (complexes{{5, -6}, {1, -2}, {3, -4}}));
  EXPECT_EQ(values_of(parts.column_indices), (reals{0, 1, 0}));
  EXPECT_EQ(values_of(parts.row_offsets), (reals{0, 2, 2, 3}));
  EXPECT_TRUE(refuses([&] { std::ignore = to_csr(coalesce(a), dtype::f32); }, "drop the imaginary",
                      error_kind::type));
}

TEST(reduce, refuses_what_has_no_meaning) {
  const sparse_matrix a = full(2, {1, 2, 3, 4});
  const reals x{1, 1};
  integers found(2);
  const auto with = [&](const matmul_options& options) {
    return [&a, &x, options] { std::ignore = matmul(a, x, options); };
  };
  EXPECT_TRUE(refuses(with({.dtype = dtype::cf32, .reduce = aggregation::max}), "no order",
                      error_kind::type));
  EXPECT_TRUE(refuses(with({.winners = found}), "only max and min have winners"));
  EXPECT_TRUE(
      refuses(with({.alpha = 0, .reduce = aggregation::min, .winners = found}), "alpha is 0"));
  EXPECT_TRUE(refuses(with({.reduce = aggregation::min, .winners = view(found.data(), {1})}),
                      "winners is 1"));
  EXPECT_TRUE(
      refuses([&] { std::ignore = matmul(x, a, {.reduce = aggregation::max, .winners = found}); },
              "on the left"));
  EXPECT_TRUE(refuses([&] { std::ignore = matmul(x, x, {.reduce = aggregation::max}); },
                      "reduce applies only"));
  EXPECT_TRUE(refuses([&] { std::ignore = matmul(x, x, {.reproducible = true}); },
                      "reproducible applies only"));
}

TEST(sddmm, refuses_bad_arguments) {
  const sparse_matrix a = full(2, {1, 2});
  reals memory(8);
  const view x(memory.data(), {1, 3});
  const view y(memory.data(), {2, 3});
  EXPECT_TRUE(refuses([&] { std::ignore = sddmm(a, y, y); },
                      "x must be a matrix of 1 rows, but it is 2x3"));
  EXPECT_TRUE(
      refuses([&] { std::ignore = sddmm(a, x, view(memory.data(), {2, 2})); }, "equally long"));
  EXPECT_TRUE(refuses([&] { sddmm(a, x, y, view(memory.data() + 4, {2})); }, "overlaps y"));
  EXPECT_TRUE(refuses([&] { sddmm(a, x, y, view(memory.data() + 7, {1})); }, "the product is 2"));
}

}  // namespace
}  // namespace mezzo::test
