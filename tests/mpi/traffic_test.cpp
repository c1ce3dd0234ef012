#include <algorithm>
#include <numeric>
#include <set>

#include <mezzo/detail/io_support.hpp>

#include "support.hpp"

namespace mezzo::test {
namespace {

class Traffic : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks() == 1) GTEST_SKIP() << "it needs two ranks";
  }

  /// By all ranks.
  template <class Step>
  static std::int64_t bytes_sent_in(const Step& step) {
    std::int64_t bytes = -observed().bytes_sent;
    step();
    bytes += observed().bytes_sent;
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return bytes;
  }

  dice from{4};
};

TEST_F(Traffic, IsTheNeededRowsInTheirOwnType) {
  const index_range own = even_share(600);
  const triples block = banded(from, {600, 600}, 600, 2).block(own);
  std::set<std::int64_t> needed(block.columns.begin(), block.columns.end());
  std::erase_if(needed, [&](std::int64_t column) { return own.contains(column); });
  std::int64_t rows = std::ssize(needed);
  MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  const distributed_sparse_matrix a(MPI_COMM_WORLD, block, {.dtype = dtype::f16});
  for (const dtype type : {dtype::f8e5m2, dtype::f16, dtype::f32}) {
    const array b = random_array(from, type, {own.count, 24});
    const std::int64_t unreported = observed().bytes_sent - a.bytes_sent();
    EXPECT_EQ(bytes_sent_in([&] { std::ignore = matmul(a, b, {.dtype = dtype::f64}); }),
              rows * 24 * size_of(type));
    EXPECT_EQ(observed().bytes_sent - a.bytes_sent(), unreported);
    EXPECT_EQ(bytes_sent_in([&] { std::ignore = matmul(a, b, {.alpha = 0}); }), 0);
  }
}

TEST_F(Traffic, HasTheEntriesOnceForATranspose) {
  const distributed_sparse_matrix a(MPI_COMM_WORLD, chain(100).block(even_share(100)));
  const array b = random_array(from, dtype::f16, {a.own_rows().count});
  const std::int64_t halos = std::int64_t{4} * (ranks() - 1);
  const std::int64_t alone = a.nbytes();
  EXPECT_GT(bytes_sent_in([&] { std::ignore = matmul(transposed(a), b); }), halos);
  EXPECT_EQ(bytes_sent_in([&] { std::ignore = matmul(transposed(a), b); }), halos);
  EXPECT_GT(a.nbytes(), alone * 3 / 2);
}

TEST_F(Traffic, OverlapsTheRowsThatNeedNone) {
  const index_range own = even_share(4000);
  triples entries = chain(4000);
  for (std::int64_t row = 0; row < 4000; row += 20) entries.add(row, (row + 2000) % 4000, 1);
  const distributed_sparse_matrix a(MPI_COMM_WORLD, entries.block(own));
  const std::vector<double> ones(own.count, 1);
  std::vector<double> c(own.count);
  std::int64_t done = 0;
  observed().before_waiting = [&] { done = std::ranges::count(c, 3); };
  matmul(a, ones, c);
  observed().before_waiting = nullptr;
  EXPECT_GE(done, (own.count * 19 / 20) - 3);
}

TEST_F(Traffic, KeepsToTheBudget) {
  constexpr std::int64_t budget = 200'000;
  const triples block = banded(from, {1000, 1000}, 1000, 40).block(even_share(1000));
  const distributed_sparse_matrix a(MPI_COMM_WORLD, block, {},
                                    {.scratch_bytes = is_last() ? budget : 1 << 30});
  const std::int64_t planned = a.nbytes();
  matmul_report ran;
  std::ignore =
      matmul(a, random_array(from, dtype::f16, {a.own_columns().count, 500}), {.report = &ran});
  EXPECT_LE(a.nbytes() - planned, budget);
  EXPECT_NE(ran.kernel.find(", in panels of "), std::string::npos) << ran.kernel;
}

TEST_F(Traffic, LeavesTheCallersAlone) {
  int received = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  const distributed_sparse_matrix a(MPI_COMM_WORLD, distribute(MPI_COMM_WORLD, chain(40)));
  const std::vector<float> ones(a.own_rows().count, 1);
  const array y = matmul(transposed(a), ones);
  EXPECT_EQ(dot(MPI_COMM_WORLD, y, ones), 118 * ranks());
  const int greeting = 77;
  MPI_Send(&greeting, 1, MPI_INT, (rank() + 1) % ranks(), 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(received, greeting);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  EXPECT_EQ(handler, MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
}

TEST_F(Traffic, StaysWithinTheCallersCommunicator) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank() % 2, -rank(), &half);
  const distributed_sparse_matrix a(half, distribute(half, chain(10 + (rank() % 2))));
  int size = 0;
  MPI_Comm_size(half, &size);
  MPI_Comm_free(&half);
  const std::vector<float> ones(a.own_rows().count, 1);
  EXPECT_EQ(dot(a.communicator(), matmul(a, ones), ones), ((3 * a.rows()) - 2) * size);
}

TEST_F(Traffic, TakesAMessageOfOverTwoGigabytes) {
  if (ranks() != 2 || detail::memory_limit() < std::int64_t{8} << 30) {
    GTEST_SKIP() << "it needs just two ranks, and 8 GB";
  }
  // Rank 0 has one row for each thousand of rank 1's rows of B, where element (i, j) is i + j.
  constexpr std::int64_t width = 256;
  constexpr std::int64_t inner = 1'100'000;
  triples block{{rank() == 0 ? inner / 1000 : 0, inner}};
  for (std::int64_t j = 0; j < block.shape[0] * 1000; ++j) block.add(j / 1000, j, 1);
  const distributed_sparse_matrix a(
      MPI_COMM_WORLD, block, {},
      {.own_columns = rank() * inner, .scratch_bytes = std::int64_t{3} << 30});
  std::vector<double> counting(inner + width);
  std::iota(counting.begin(), counting.end(), 0);
  const array c = matmul(a, const_view(counting.data(), {rank() * inner, width}, {1, 1}));
  EXPECT_EQ(a.bytes_sent(), rank() * inner * width * 8);
  std::vector<double> wanted(c.size());
  for (std::int64_t at = 0; at < c.size(); ++at) {
    const std::int64_t sum = (((at / width * 1000) + (at % width)) * 1000) + 499'500;
    wanted[at] = static_cast<double>(sum);
  }
  EXPECT_TRUE(same_bits(c, const_view(wanted.data(), c.shape())));
}

}  // namespace
}  // namespace mezzo::test
