// Operands of over 2^31 elements. They need 10 GB, so only `./dev release` runs these.
#include <algorithm>
#include <cstring>

#include <mezzo/detail/io_support.hpp>

#include "unit/support.hpp"

namespace mezzo::test {
namespace {

constexpr std::int64_t width = 64;
constexpr std::int64_t height = (std::int64_t{1} << 25) + 3;

class Large : public testing::Test {
 protected:
  void SetUp() override {
    if (detail::memory_limit() < std::int64_t{10} << 30) GTEST_SKIP() << "it needs 10 GB";
  }

  /// Zeros, but for a 2 first and a 3 last.
  static array ends_marked(dtype type) {
    array x(type, {height, width});
    std::memset(x.data(), 0, x.nbytes());
    convert(std::vector{2}, sliced(flat(x), 0, {0, 1}));
    convert(std::vector{3}, sliced(flat(x), 0, {x.size() - 1, 1}));
    return x;
  }

  static view flat(array& x) { return {x.data(), x.dtype(), {x.size()}}; }
  static double last_of(array& x) { return values_of(sliced(flat(x), 0, {x.size() - 1, 1}))[0]; }
};

TEST_F(Large, VectorsAreConvertedAndReduced) {
  array narrow = ends_marked(dtype::f8e4m3fn);
  array x = convert(narrow, dtype::f16);
  EXPECT_EQ(dot(flat(x), flat(narrow)), 13);
  EXPECT_EQ(iamax(flat(x)), x.size() - 1);
  axpy(2, narrow, x);
  EXPECT_EQ(asum(flat(x)), 15);
  EXPECT_EQ(last_of(x), 9);
}

TEST_F(Large, DenseProductsReachTheLastRow) {
  const array x = ends_marked(dtype::f16);
  const std::vector<f16> ones(width, 1);
  array sums = matmul(x, ones);
  EXPECT_EQ(last_of(sums), 3);
  array back = matmul(sums, x);
  EXPECT_EQ(last_of(back), 9);
  array outer =
      matmul(const_view(sums.data(), dtype::f16, {height, 1}), const_view(ones.data(), {1, width}));
  EXPECT_EQ(asum(flat(outer)), 5 * width);
  EXPECT_EQ(last_of(outer), 3);
}

TEST_F(Large, SparseProductsReadAndWriteTheLastRow) {
  array x = ends_marked(dtype::f16);
  const std::vector<std::int64_t> rows{0, height - 1, height - 1};
  const std::vector<std::int64_t> columns{0, 0, height - 1};
  const sparse_matrix a(coo_view{{height, height}, std::vector<f16>{1, 10, 100}, rows, columns});
  array y = matmul(a, x);
  EXPECT_EQ(asum(flat(y)), 322);
  EXPECT_EQ(last_of(y), 300);
  matmul(transposed(x), a, transposed(y), {.beta = 1, .reproducible = true});
  EXPECT_EQ(last_of(y), 600);
  EXPECT_EQ(values_of(sddmm(a, x, x)), (std::vector<double>{4, 0, 9}));
}

}  // namespace
}  // namespace mezzo::test
