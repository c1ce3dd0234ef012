#include "core/openmp_team.hpp"

#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <thread>

#include <mezzo/runtime.hpp>

#include "core/clock.hpp"
#include "core/parallel.hpp"

namespace mezzo {
namespace {

std::atomic<bool> sharing = false;

/// OpenMP aborts the process if it cannot create a thread, so first test that `count` can start.
bool can_start(int count) {
  std::array<pthread_t, core::max_threads> trials{};
  const auto pass_through = [](void* gate) -> void* {
    const std::scoped_lock lock(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::mutex held;
  int started = 0;
  held.lock();
  while (started < std::min(count, core::max_threads) &&
         pthread_create(&trials[started], nullptr, pass_through, &held) == 0) {
    ++started;
  }
  held.unlock();
  for (int i = 0; i < started; ++i) pthread_join(trials[i], nullptr);
  return started == count;
}

/// Watches the CPU-time clocks of a few threads of an OpenMP team, to tell whether it is spinning.
struct team {
  static constexpr int most_watched = 3;

  int size = 0;
  int watched = 0;
  std::array<clockid_t, most_watched> clocks{};

  /// Collects the clocks by running a parallel region, which starts the team if there is none.
  void watch(int threads) {
    *this = {.size = threads};
    if (!can_start(threads - 1)) return;
    int members = 0;
#pragma omp parallel
    {
      const int from_end = omp_get_num_threads() - 1 - omp_get_thread_num();
      if (omp_get_thread_num() == 0) {
        members = omp_get_num_threads();
      } else if (from_end < most_watched) {
        pthread_getcpuclockid(pthread_self(), &clocks[from_end]);
      }
    }
    watched = std::min(members - 1, most_watched);
  }

  [[nodiscard]] bool is_running() {
    if (watched == 0) return false;
    if (std::ranges::all_of(std::span(clocks).first(watched), core::is_moving)) return true;
    if (core::read_clock(clocks[0]).count() < 0) size = 0;  // The thread has exited; `watch` again.
    return false;
  }
};

}  // namespace

void share_openmp_threads(bool allowed) { sharing = allowed; }

bool core::openmp_team_is_awake(int threads) {
  if (!sharing || forked() || omp_in_parallel() != 0 || omp_get_max_threads() < threads)
    return false;
  // Each thread has its own OpenMP team, which `watch` may start. Only the main thread's team is
  // used, since otherwise each of a server's many threads would start one.
  thread_local const bool is_main = gettid() == getpid();
  if (!is_main) return false;
  static constinit team own;
  if (own.size != omp_get_max_threads()) own.watch(omp_get_max_threads());
  return own.is_running();
}

void core::run_on_openmp_team(shared_work& work, int threads) {
  using namespace std::chrono_literals;
  std::atomic<int> working = 0;
  // Asking for fewer than the whole team would make libgomp end the other threads.
#pragma omp parallel
  if (const int thread = omp_get_thread_num(); thread == 0) {
    work.help(0);
    // Wait here instead of at the region's barrier, which could not be interrupted during a long
    // task.
    for (const nanoseconds spin_until = read_clock() + 10ms; working > 0;) {
      if (read_clock() < spin_until) continue;
      work.poll_interrupt();
      std::this_thread::sleep_for(200us);
    }
  } else if (thread < threads) {
    ++working;
    work.help(thread);
    --working;
  }
}

}  // namespace mezzo
