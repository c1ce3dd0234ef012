#include <cmath>
#include <limits>

#include "support.hpp"

namespace mezzo::test {
namespace {

using integers = std::vector<std::int64_t>;
using reals = std::vector<double>;

sparse_matrix csr(const dims& shape, const reals& values, const integers& columns,
                  const integers& offsets) {
  return sparse_matrix(csr_view{shape, values, columns, offsets});
}

/// An unscaled 1x1 matrix that is the sum of `values`.
sparse_matrix sum_of(const const_view& values, std::optional<dtype> type) {
  const integers zeros(values.size());
  return sparse_matrix(coo_view{{1, 1}, values, zeros, zeros},
                       {.dtype = type, .scaling = scaling::none});
}

template <class Index>
class index_types : public testing::Test {};
using indices =
    testing::Types<std::int8_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t>;
TYPED_TEST_SUITE(index_types, indices, );

TYPED_TEST(index_types, give_the_same_matrix) {
  const reals values{1, 2, 3};
  const std::vector<TypeParam> rows{0, 0, 1};
  const std::vector<TypeParam> columns{2, 0, 1};
  const std::vector<TypeParam> offsets{0, 2, 3};
  const reals wanted{2, 0, 1, 0, 3, 0};
  EXPECT_EQ(values_of(sparse_matrix(csr_view{{2, 3}, values, columns, offsets})), wanted);
  EXPECT_EQ(values_of(sparse_matrix(coo_view{{2, 3}, values, rows, columns})), wanted);
}

TEST(sparse_matrix, copies_its_input) {
  reals values{5};
  const sparse_matrix a = sum_of(values, dtype::f64);
  values[0] = 6;
  EXPECT_EQ(values_of(a), reals{5});
}

TEST(sparse_matrix, sums_duplicates_before_narrowing) {
  EXPECT_EQ(values_of(sum_of(std::vector<f16>(3000, 1), dtype::f16)), reals{3000});
  EXPECT_EQ(values_of(sum_of(reals{1e6, 0.5, -1e6}, dtype::f16)), reals{0.5});
  EXPECT_EQ(values_of(sum_of(std::vector<std::int8_t>{100, 100}, dtype::f16)), reals{200});
}

TEST(sparse_matrix, rounds_each_value_once) {
  EXPECT_EQ(values_of(sum_of(reals{1 + 0x1p-11 + 0x1p-40}, dtype::f16)), reals{1 + 0x1p-10});
  EXPECT_EQ(values_of(sum_of(integers{(0x101LL << 54) + 1}, dtype::bf16)), reals{0x1.02p62});
}

TEST(sparse_matrix, chooses_a_type_that_holds_its_values) {
  EXPECT_EQ(sum_of(std::vector<bf16>{1}, {}).dtype(), dtype::bf16);
  EXPECT_EQ(sum_of(std::vector<std::int16_t>{1}, {}).dtype(), dtype::f32);
  EXPECT_EQ(sum_of(std::vector<int>{1}, {}).dtype(), dtype::f64);
}

TEST(sparse_matrix, refuses_finite_values_that_overflow) {
  EXPECT_EQ(values_of(sum_of(reals{65519}, dtype::f16)), reals{65504});
  EXPECT_TRUE(refuses([] { sum_of(reals{65520}, dtype::f16); }, "65520 at row 0, column 0"));
  EXPECT_TRUE(refuses([] { sum_of(reals{-4e4, -4e4}, dtype::f16); }, "the value -80000"));
  EXPECT_TRUE(refuses([] { sum_of(reals{1e39}, dtype::bf16); }, "too large for bf16"));
  EXPECT_TRUE(refuses([] { sum_of(reals{1e39}, dtype::f32); }, "too large for f32"));
  EXPECT_TRUE(refuses([] { sum_of(reals{1e308, 1e308}, dtype::f64); }, "too large for f64"));
}

TEST(sparse_matrix, keeps_infinity_and_nan) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(values_of(sum_of(reals{1, -infinity}, dtype::f16)), reals{-infinity});
  EXPECT_TRUE(std::isnan(values_of(sum_of(reals{std::nan("")}, dtype::bf16))[0]));
}

TEST(sparse_matrix, counts_underflows) {
  EXPECT_EQ(sum_of(reals{1e-9}, dtype::f16).underflows(), 1);
  EXPECT_EQ(sum_of(reals{1e-7}, dtype::f16).underflows(), 0);
  EXPECT_EQ(sum_of(reals{1, -1}, dtype::f16).underflows(), 0);
}

TEST(sparse_matrix, refuses_bad_offsets) {
  const auto with = [](const integers& offsets) {
    return [=] { csr({2, 2}, {1, 1}, {0, 1}, offsets); };
  };
  EXPECT_TRUE(refuses(with({0, 2}), "need 3 entries but have 2"));
  EXPECT_TRUE(refuses(with({1, 1, 2}), "start at 1 but must start at 0"));
  EXPECT_TRUE(refuses(with({0, 2, 1}), "decrease from 2 to 1 at position 2"));
  EXPECT_TRUE(refuses(with({0, 1, 1}), "end at 1 but there are 2 values"));
  EXPECT_TRUE(refuses(with({0, 3, 2}), "row offset 1 is 3 but there are 2 values"));
  EXPECT_TRUE(refuses(with({0, -1, 2}), "row offset 1 is -1"));
}

TEST(sparse_matrix, refuses_bad_indices) {
  for (const std::int64_t index : {-1LL, 3LL, 1LL << 32}) {
    const std::string text = std::to_string(index);
    EXPECT_TRUE(refuses([&] { csr({1, 3}, {1}, {index}, {0, 1}); }, "column index " + text));
    const integers bad{index};
    const integers good{0};
    EXPECT_TRUE(
        refuses([&] { sparse_matrix(coo_view{{3, 9}, good, bad, good}); }, "row index " + text));
  }
  EXPECT_TRUE(refuses([] { csr({1, 3}, {1, 2}, {0}, {0, 2}); }, "2 values but 1 column indices"));
  const reals zero{0};
  EXPECT_TRUE(refuses([&] { sparse_matrix(coo_view{{1, 1}, zero, zero, zero}); },
                      "must be integers, not f64", error_kind::type));
}

TEST(sparse_matrix, refuses_bad_shapes_and_types) {
  EXPECT_TRUE(refuses([] { csr({3}, {}, {}, {0}); }, "must have two dimensions"));
  EXPECT_TRUE(refuses([] { csr({0, -1}, {}, {}, {0}); }, "the shape is 0x-1"));
  EXPECT_TRUE(refuses([] { csr({0, 1LL << 32}, {}, {}, {0}); }, "from 0 to 4294967295"));
  EXPECT_TRUE(refuses([] { sum_of(reals{1}, dtype::i32); }, "dtype is i32", error_kind::type));
}

TEST(sparse_matrix, reaches_columns_beyond_31_bits) {
  constexpr std::int64_t columns = sparse_matrix::max_size;
  const sparse_matrix a = csr({1, columns}, {3}, {columns - 1}, {0, 1});
  EXPECT_EQ(a.columns(), columns);
  EXPECT_EQ(transposed(a).rows(), columns);
}

TEST(sparse_matrix, takes_six_bytes_an_entry_for_each_orientation_in_use) {
  constexpr std::int64_t side = 2000;
  constexpr std::int64_t entries = 50 * side;
  integers rows;
  integers columns;
  for (std::int64_t e = 0; e < 2 * entries; ++e) {  // Each entry twice.
    rows.push_back(e % side);
    columns.push_back((e + (e % entries / side)) % side);
  }
  const sparse_matrix given(coo_view{{side, side}, reals(2 * entries, 1), rows, columns},
                            {.dtype = dtype::f16, .layout = "rows"});
  const sparse_matrix a = coalesce(given);
  EXPECT_EQ(a.nnz(), entries);
  // The order costs four bytes for each entry given, and a bit to mark the repeats.
  EXPECT_EQ(given.nbytes() - a.nbytes(), (4 * given.num_entries()) + (given.num_entries() / 8));
  EXPECT_EQ(values_of(matmul(a, reals(side, 1))), reals(side, 100));
  const std::int64_t one = a.nbytes();
  EXPECT_GE(one, 6 * entries);
  EXPECT_LE(one, (6 * entries) + (8 * side));

  const sparse_matrix flipped = transposed(a);
  EXPECT_EQ(a.nbytes(), one);
  for (int use = 0; use < 2; ++use) {
    EXPECT_EQ(values_of(matmul(flipped, reals(side, 1))), reals(side, 100));
    EXPECT_EQ(a.nbytes(), 2 * one);
  }
}

}  // namespace
}  // namespace mezzo::test
