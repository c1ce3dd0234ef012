// `parallel_for` and its threads. `./dev release` runs these under ThreadSanitizer too.
#include <gtest/gtest.h>
#include <omp.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <vector>

#include <mezzo/runtime.hpp>

#include "core/parallel.hpp"
#include "core/pool.hpp"

namespace mezzo::core {
namespace {

using namespace std::chrono_literals;

/// Whether `holds` is true at least once. It gives up after a time that only a fault would need.
template <class Condition>
bool eventually(const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + 30s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() >= end) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

/// Runs `body` as thread 1, while the caller is held in a task of its own.
template <class Body>
bool on_a_helper(const Body& body) {
  std::atomic<bool> done = false;
  parallel_for(2, 2, [&](std::int64_t, int thread) {
    if (thread == 1) {
      body();
      done = true;
    }
    eventually([&] { return done.load(); });
  });
  return done;
}

void expect_each_once(std::int64_t count, int threads) {
  std::vector<int> calls(count);
  std::vector<std::int64_t> by_thread(threads);  // Two threads with one number would race here.
  parallel_for(count, threads, [&](std::int64_t index, int thread) {
    ++calls[index];
    ++by_thread.at(thread);
  });
  EXPECT_EQ(std::ranges::count(calls, 1), count);
}

TEST(pool, runs_each_task_once_for_many_callers) {
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([] {
      for (int round = 0; round < 500; ++round) expect_each_once(round % 97, 1 + (round % 5));
    });
  }
  callers.clear();
  expect_each_once(1000, 70);
}

TEST(pool, wakes_a_sleeping_worker) {
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(5ms);
    EXPECT_TRUE(on_a_helper([] { EXPECT_EQ(num_threads(), 1); }));
  }
}

TEST(pool, does_not_wait_for_a_worker_that_has_not_started) {
  struct counted final : shared_work {
    void help(int /*thread*/) noexcept override { ++calls; }
    std::atomic<int> calls = 0;
  } work;
  EXPECT_TRUE(eventually([&] {
    work.calls = 0;
    worker_group helpers(work, 1);
    const bool asleep = helpers.has_sleepers();
    const bool at_once = helpers.dismiss();
    while (!helpers.dismiss()) continue;
    std::this_thread::sleep_for(2ms);
    return asleep && at_once && work.calls == 0;
  }));
}

TEST(pool, passes_on_a_helpers_exception) {
  std::atomic<bool> thrown = false;
  const auto task = [&](std::int64_t, int thread) {
    if (thread == 0) {
      eventually([&] { return thrown.load(); });
      return;
    }
    thrown = true;
    throw std::range_error("from a helper");
  };
  EXPECT_THROW(parallel_for(2, 2, task), std::range_error);
  expect_each_once(100, 2);
}

TEST(pool, stops_a_helpers_long_task_on_an_interrupt) {
  const interrupt_scope scope([] { throw std::range_error("stop"); });
  std::atomic<bool> started = false;
  const auto task = [&](std::int64_t, int thread) {
    if (thread == 1) started = true;
    eventually([&] {
      if (thread == 1) check_interrupt();
      return thread == 0 && started;
    });
    EXPECT_EQ(thread, 0) << "the helper's task ran to its end";
  };
  EXPECT_THROW(parallel_for(2, 2, task), std::range_error);
  EXPECT_THROW(parallel_for(30'000, 1, [](auto...) { std::this_thread::sleep_for(1ms); }),
               std::range_error);
}

TEST(pool, follows_the_callers_affinity) {
  cpu_set_t before;
  sched_getaffinity(0, sizeof before, &before);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  for (const cpu_set_t& mask : {one, before}) {
    sched_setaffinity(0, sizeof mask, &mask);
    EXPECT_TRUE(eventually([&] {
      cpu_set_t helpers{};
      on_a_helper([&] { sched_getaffinity(0, sizeof helpers, &helpers); });
      cpu_set_t within;
      CPU_AND(&within, &helpers, &mask);
      // The caller's own processor may be left out.
      return CPU_EQUAL(&within, &helpers) &&
             CPU_COUNT(&helpers) >= std::max(CPU_COUNT(&mask) - 1, 1);
    }));
  }
}

TEST(pool, has_threads_in_a_forked_child) {
  ASSERT_TRUE(on_a_helper([] {}));
  const pid_t child = fork();
  if (child == 0) _exit(on_a_helper([] {}) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(pool, gives_way_to_an_openmp_team_only_while_that_is_awake) {
  if (omp_get_max_threads() < 2 || omp_get_num_procs() < 2) GTEST_SKIP() << "there is one core";
  const auto runs_on_the_team = [] {
    bool inside = false;
    on_a_helper([&] { inside = omp_in_parallel() != 0; });
    return inside;
  };
  const auto after_a_region = [&] {
    std::atomic<int> members = 0;
#pragma omp parallel
    ++members;
    return runs_on_the_team();
  };
  EXPECT_FALSE(after_a_region());
  share_openmp_threads(true);
  const bool shared = eventually(after_a_region);
  EXPECT_TRUE(eventually([&] {
    std::this_thread::sleep_for(300ms);
    return !runs_on_the_team();
  }));
  share_openmp_threads(false);
  EXPECT_TRUE(shared);
}

}  // namespace
}  // namespace mezzo::core
