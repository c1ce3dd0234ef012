// Many threads at once. `./dev release` runs these under ThreadSanitizer too.
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include "support.hpp"
#include "unit/support.hpp"

namespace mezzo::test {
namespace {

constexpr int crowd = 6;

template <class Work>
void all_at_once(const Work& work) {
  std::latch start(crowd);
  std::vector<std::jthread> threads;
  threads.reserve(crowd);
  for (int i = 0; i < crowd; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

class Races : public with_files {
 protected:
  Races() { set_num_threads(2); }
  ~Races() override { set_num_threads(0); }

  [[nodiscard]] sparse_matrix fresh() const {
    return sparse_matrix(entries, {.dtype = dtype::f16});
  }

  coo_matrix entries = awkward_matrix();
  array x = counting(dtype::f16, {entries.shape[0], 20});
  array wanted = matmul(transposed(fresh()), x);
};

TEST_F(Races, ToTheFirstUseOfATranspose) {
  const array values = to_coo(fresh()).values;
  for (int round = 0; round < 10; ++round) {
    const sparse_matrix a = fresh();
    all_at_once([&](int i) {
      const sparse_matrix own =
          i % 3 == 0 ? a.with_values(values, {.row_scales = a.row_scales().view(),
                                              .column_scales = a.column_scales().view()})
                     : a;
      EXPECT_GT(own.nbytes(), 0);
      if (i % 3 == 1) {
        EXPECT_EQ(sddmm(transposed(own), x, x).size(), a.num_entries());
      }
      EXPECT_TRUE(same_bytes(matmul(transposed(own), x), wanted));
    });
  }
}

TEST_F(Races, ThroughEveryJob) {
  for (const job& each : every_job(folder)) {
    const array alone = each.run();
    all_at_once([&](int) { EXPECT_TRUE(same_bytes(each.run(), alone)) << each.name; });
  }
}

TEST_F(Races, WithChangesOfTheThreadCount) {
  const sparse_matrix a = fresh();
  all_at_once([&](int i) {
    for (int round = 0; round < 20; ++round) {
      set_num_threads(1 + ((i + round) % 3));
      EXPECT_TRUE(same_bytes(matmul(transposed(a), x), wanted));
    }
  });
}

TEST_F(Races, InsideTheCallersParallelRegion) {
  const sparse_matrix a = fresh();
  std::atomic<int> right = 0;
#pragma omp parallel for num_threads(crowd)
  for (int i = 0; i < crowd; ++i) right += same_bytes(matmul(transposed(a), x), wanted) ? 1 : 0;
  EXPECT_EQ(right, crowd);
}

// The child may be born while another thread holds the lock on the transpose.
TEST_F(Races, WithAFork) {
  for (int round = 0; round < 10; ++round) {
    const sparse_matrix a = fresh();
    const std::jthread builder([&] { EXPECT_TRUE(same_bytes(matmul(transposed(a), x), wanted)); });
    std::this_thread::sleep_for(std::chrono::microseconds(30 * round));
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(same_bytes(matmul(transposed(a), x), wanted) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

}  // namespace
}  // namespace mezzo::test
