#include "core/openmp_team.hpp"

#include <omp.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include <mezzo/runtime.hpp>

#include "core/clock.hpp"
#include "core/parallel.hpp"

namespace mezzo {
namespace {

std::atomic<bool> sharing = false;

/// The processor-time clocks of some of a team's threads.
struct team {
  static constexpr int most_watched = 3;

  int size = 0;
  int watched = 0;
  std::array<clockid_t, most_watched> clocks{};

  /// This runs a region, which starts the team if there is none.
  void meet(int threads) {
    *this = {.size = threads};
    // OpenMP ends the process if it cannot create a thread.
    rlimit memory{};
    getrlimit(RLIMIT_AS, &memory);
    if (memory.rlim_cur != RLIM_INFINITY) return;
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
    if (core::read_clock(clocks[0]).count() < 0) size = 0;  // It has ended, so meet the new team.
    return false;
  }
};

}  // namespace

void share_openmp_threads(bool allowed) { sharing = allowed; }

bool core::openmp_team_is_awake(int threads) {
  if (!sharing || forked() || omp_get_max_threads() < threads) return false;
  thread_local team own;  // Each thread that starts regions has a team of its own.
  if (own.size != omp_get_max_threads()) {
    // Mezzo's own threads go first, and so show that threads can be had.
    if (!crew::can_have(omp_get_max_threads() - 1)) return false;
    own.meet(omp_get_max_threads());
  }
  return own.is_running();
}

void core::run_on_openmp_team(shared_work& work, int threads) {
  // Asking for fewer than the whole team would make libgomp end the other threads.
#pragma omp parallel
  if (omp_get_thread_num() < threads) work.help(omp_get_thread_num());
}

}  // namespace mezzo
