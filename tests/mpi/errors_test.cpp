// The last rank makes each mistake, and every rank must hear of it.
#include <stdexcept>
#include <tuple>

#include "support.hpp"

namespace mezzo::test {
namespace {

std::string from_last(const std::string& kind, const std::string& message) {
  return kind + (ranks() > 1 ? " rank " + std::to_string(ranks() - 1) + ": " : " ") + message;
}

class Errors : public testing::Test {
 protected:
  /// The matrix still works, and nothing has been written.
  void TearDown() override {
    EXPECT_EQ(c, std::vector<float>(20, -7));
    matmul(transposed(a), x, y);
    EXPECT_EQ(dot(MPI_COMM_WORLD, b, c), 2 * ((30 * ranks()) - 2));
  }

  static std::string making(const triples& wrong, const sparse_options& options = {},
                            const distribution& how = {}) {
    return refusal([&] {
      if (is_last()) {
        distributed_sparse_matrix(MPI_COMM_WORLD, wrong, options, how);
      } else {
        distributed_sparse_matrix(MPI_COMM_WORLD, own_block(),
                                  {.dtype = options.dtype, .scaling = options.scaling});
      }
    });
  }

  std::string multiplying(const const_view& dense, const view& out,
                          const matmul_options& options = {}) {
    return refusal([&] { is_last() ? matmul(a, dense, out, options) : matmul(a, x, y); });
  }

  static triples own_block() {
    const std::int64_t rows = std::int64_t{10} * ranks();
    return chain(rows).block(even_share(rows));
  }

  std::string size = std::to_string(10 * ranks());
  distributed_sparse_matrix a{MPI_COMM_WORLD, own_block(), {.dtype = dtype::f16}};
  std::vector<float> b = std::vector<float>(20, 1);
  std::vector<float> c = std::vector<float>(20, -7);
  view x{b.data(), {10, 2}};
  view y{c.data(), {10, 2}};
};

TEST_F(Errors, OfOverflowOnOneRankAreTheSameOnAll) {
  std::vector<f16> large(10, 1);
  if (is_last()) large[4] = large[5] = 40000;
  for (const device where : devices()) {
    const distributed_sparse_matrix there(MPI_COMM_WORLD, own_block(),
                                          {.dtype = dtype::f16, .device = where});
    const array operand = to(large, where);
    EXPECT_THROW(std::ignore = matmul(there, operand), overflow_error);
    EXPECT_EQ(refusal([&] { std::ignore = matmul(operand, there); }),
              "value matmul: the " + size +
                  "-element result overflows f16, its default type; ask for f32");
    EXPECT_NO_THROW(std::ignore = to(matmul(there, operand, {.dtype = dtype::f16}), {}));
    EXPECT_NO_THROW(std::ignore = matmul(there, to(std::vector<f16>(10, 1), where)));
  }
  const std::vector<float> parts{1.5e19F, ranks() == 1 ? 1.5e19F : 0};
  EXPECT_THROW(std::ignore = dot(MPI_COMM_WORLD, parts, parts), error);
}

TEST_F(Errors, InABlockReachEveryRank) {
  const auto with = [](std::int64_t row, std::int64_t column, double value) {
    triples block = own_block();
    block.rows[0] = row;
    block.columns[0] = column;
    block.values[0] = value;
    return block;
  };
  EXPECT_EQ(
      making(with(0, -1, 1)),
      from_last("value",
                "distributed_sparse_matrix: the column indices must be at least 0 and below " +
                    size + ", but number 0 is -1"));
  EXPECT_EQ(
      making(with(10, 0, 1)),
      from_last(
          "value",
          "sparse_matrix: entry 0 has row index 10 but the matrix has 10 rows, counted from 0"));
  const std::string too_large =
      making(with(9, 3, 1e9), {.dtype = dtype::f16, .scaling = scaling::none});
  EXPECT_TRUE(too_large.starts_with(from_last("value", "sparse_matrix: the value 1e+09 at row " +
                                                           std::to_string((10 * ranks()) - 1) +
                                                           ", column 3 ")))
      << too_large;
  const std::vector<double> scales{1, 1, 3, 1, 1, 1, 1, 1, 1, 1};
  EXPECT_EQ(
      making(own_block(), {.scaling = scaling::none, .column_scales = scales}),
      from_last("value", "sparse_matrix: column scale 2 is 3 but must be a positive power of two"));
  EXPECT_EQ(making(own_block(), {}, {.scratch_bytes = -1}),
            from_last("value",
                      "distributed_sparse_matrix: scratch_bytes is -1 but must not be negative"));
  EXPECT_NE(making(own_block(), {.device = device{device_kind::cuda, 99}}), "nothing was thrown");
}

TEST_F(Errors, OnEveryRankNameNone) {
  EXPECT_EQ(
      refusal(
          [] { distributed_sparse_matrix(MPI_COMM_WORLD, own_block(), {}, {.own_columns = 0}); }),
      "value distributed_sparse_matrix: the ranks' own_columns add up to 0 but the matrix has " +
          size + " columns");
  EXPECT_EQ(refusal([] { distributed_sparse_matrix(MPI_COMM_NULL, own_block()); }),
            "value distributed_sparse_matrix: the communicator is MPI_COMM_NULL");
}

TEST_F(Errors, InAProductReachEveryRank) {
  EXPECT_EQ(
      multiplying(sliced(x, 0, {0, 9}), y),
      from_last("value", "matmul: b is 9x2 but must have this rank's 10 of the " + size + " rows"));
  EXPECT_EQ(
      multiplying(x, transposed(y)),
      from_last("value", "matmul: this rank's part of the product is 10x2 but the output is 2x10"));
  EXPECT_EQ(multiplying(y, y), from_last("value", "matmul: the output overlaps b"));
  EXPECT_EQ(multiplying(const_view(nullptr, dtype::f32, {10, 2}), y),
            from_last("value", "matmul: b has the shape 10x2 but a null pointer"));
  EXPECT_EQ(multiplying(x, y, {.dtype = dtype::f16}),
            from_last("type", "matmul: dtype is f16 but the output is f32"));
  EXPECT_EQ(multiplying(x, y, {.reduce = aggregation::max, .winners = y}),
            from_last("value", "matmul: a distributed product has no winners"));
}

TEST_F(Errors, OfDisagreementAreFound) {
  if (ranks() == 1) GTEST_SKIP() << "it needs two ranks";
  const auto differs = [](const std::string& operation, const std::string& what,
                          const std::string& own, const std::string& first) {
    return from_last("value", operation + ": " + what + " is " + own + ", but on rank 0 " + what +
                                  " is " + first);
  };
  EXPECT_EQ(multiplying(const_view(b.data(), dtype::f16, {10, 2}), y),
            differs("matmul", "b", "f16", "f32"));
  EXPECT_EQ(multiplying(sliced(x, 1, {0, 1}), sliced(y, 1, {0, 1})),
            differs("matmul", "the width", "1", "2"));
  EXPECT_EQ(multiplying(x, y, {.alpha = 2}), differs("matmul", "alpha", "2", "1"));
  EXPECT_EQ(refusal([&] { matmul(is_last() ? transposed(a) : a, x, y); }),
            differs("matmul", "the sparse matrix", "transposed", "not transposed"));
  EXPECT_EQ(refusal([&] {
              std::ignore = is_last() ? nrm2(MPI_COMM_WORLD, b) : dot(MPI_COMM_WORLD, b, b);
            }),
            differs("nrm2", "the call", "nrm2", "dot"));
  EXPECT_EQ(making(own_block(), {.row_scales = sliced(const_view(b), 0, {0, 10})}),
            "value rank 0: distributed_sparse_matrix: another rank gives scales, so this one's "
            "cannot be automatic");
  EXPECT_EQ(making({{10, 5}}),
            differs("distributed_sparse_matrix", "the number of columns", "5", size));
  EXPECT_EQ(making(own_block(), {}, {.own_columns = 10}),
            differs("distributed_sparse_matrix", "own_columns", "given", "not given"));
  EXPECT_EQ(refusal([] {
              distributed_sparse_matrix(MPI_COMM_WORLD, own_block(),
                                        {.dtype = is_last() ? dtype::f16 : dtype::f32});
            }),
            from_last("value", "distributed_sparse_matrix: dtype is f16, but on rank 0 it is f32"));
}

TEST_F(Errors, InAReductionOrTheCallersStepReachEveryRank) {
  EXPECT_EQ(refusal([&] { std::ignore = dot(MPI_COMM_WORLD, b, is_last() ? const_view() : b); }),
            from_last("value", "dot: x is 20 but y is 0"));
  EXPECT_EQ(refusal([] {
              collectively(MPI_COMM_WORLD, [] {
                if (is_last()) throw std::runtime_error("no such file");
              });
            }),
            from_last("value", "no such file"));
  EXPECT_EQ(refusal([] {
              collectively(MPI_COMM_WORLD, [] {
                if (is_last()) collectively(MPI_COMM_SELF, [] { throw std::bad_alloc(); });
              });
            }),
            from_last("memory", "out of memory"));
}

TEST(Allocations, FailInTurnOnOneRank) {
  dice from(5);
  triples entries = banded(from, {60, 60}, 3, 8);
  entries.add(0, 59, 1e9);
  entries.add(1, 58, 1e-9);
  const triples block = entries.block(even_share(60));
  const array b = random_array(from, dtype::f16, {block.shape[0], 3});
  int failures = 0;
  for (std::string fault; fault != "nothing was thrown"; ++failures) {
    fail_allocation(is_last() ? failures : -1);
    fault = refusal([&] {
      const distributed_sparse_matrix a(MPI_COMM_WORLD, distribute(MPI_COMM_WORLD, entries),
                                        {.dtype = dtype::f16},
                                        {.own_columns = block.shape[0], .scratch_bytes = 0});
      std::ignore = matmul(transposed(a), matmul(a, b));
      std::ignore = nrm2(MPI_COMM_WORLD, sliced(const_view(entries.values), 0, {0, 9}));
      fail_allocation(-1);
    });
    if (fault != "nothing was thrown") {
      ASSERT_EQ(fault, from_last("memory", "out of memory"));
    }
  }
  EXPECT_GT(failures, 100);
}

}  // namespace
}  // namespace mezzo::test
