// Linux's clocks, in nanoseconds.
#pragma once

#include <chrono>
#include <ctime>

namespace mezzo::core {

using std::chrono::nanoseconds;

/// It is negative if there is no such clock.
inline nanoseconds read_clock(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  if (clock_gettime(clock, &time) != 0) return nanoseconds(-1);
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

/// A thread's processor-time clock moves only while the thread is running.
inline bool is_moving(clockid_t clock) {
  const nanoseconds before = read_clock(clock);
  return read_clock(clock) > before;
}

/// It moves every few milliseconds, and is several times cheaper to read.
inline nanoseconds read_coarse_clock() { return read_clock(CLOCK_MONOTONIC_COARSE); }

}  // namespace mezzo::core
