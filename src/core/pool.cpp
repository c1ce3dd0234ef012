#include "core/pool.hpp"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdint>
#include <new>
#include <utility>

#include "core/clock.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"

namespace mezzo::core {

using namespace std::chrono_literals;

/// A worker goes from idle to claimed to offered, and from there back to idle, or through running
/// and finished. The worker makes the two moves after `offered`, and its caller all the others.
struct alignas(cache_line) worker {
  enum stage : std::uint8_t { idle, claimed, offered, running, awaited, finished };

  std::atomic<std::uint32_t> stage = idle;
  std::atomic<bool> asleep = false;
  std::atomic<int> processor = -1;  ///< Where it started its work.

  // The caller sets these while it has the claim.
  shared_work* work = nullptr;
  int thread = 0;
  int callers_processor = -1;
  worker* next = nullptr;

  // And these, which seldom change.
  pthread_t handle{};
  cpu_set_t allowed{};
};

namespace {

// After its work a worker polls for more, so that a solver's next product finds it awake.
constexpr nanoseconds polling_time = 300us;

// A caller polls for a worker's last task for about as long as sleeping and waking would take.
constexpr nanoseconds callers_patience = 100us;

// Tasks keep up to a few hundred kilobytes on the stack.
constexpr std::size_t stack_bytes = std::size_t{2} << 20;

/// It is all zeros at first, so its pages cost nothing until they are used.
struct pool {
  std::atomic<int> size = 0;
  std::atomic<bool> growing = false;
  std::atomic<nanoseconds> next_attempt{};  ///< At creating a thread, after a failure.
  std::atomic<nanoseconds> crowded_until{};
  /// All sleepers wait on this, each with one bit of a mask, so that one system call wakes a crew.
  std::atomic<std::uint32_t> alarm = 0;
  alignas(worker) std::array<std::byte, (max_threads - 1) * sizeof(worker)> room{};

  worker& operator[](int i) { return reinterpret_cast<worker*>(room.data())[i]; }
};

constinit pool workers;

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  workers.size = 0;  // The threads stayed with the parent.
  workers.growing = false;
});

void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value,
           const timespec* timeout = nullptr, std::uint32_t mask = 0) {
  syscall(SYS_futex, &word, operation, value, timeout, nullptr, mask);
}

unsigned bit_of(const worker& self) {
  return 1U << static_cast<unsigned>((&self - &workers[0]) % 32);
}

/// Polls for about a microsecond.
bool reaches(const worker& self, enum worker::stage wanted) {
  for (int i = 0; i < 32; ++i) {
    if (self.stage.load(std::memory_order_acquire) == wanted) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return false;
}

/// A yield to a thread that never yields back costs a whole time slice, in which no offer is seen.
/// A sleeper that is woken may take the processor at once, so then workers do not poll for a while.
void poll_for_offer(const worker& self) {
  constexpr nanoseconds without_polling = 100ms;
  if (crew::is_crowded()) return;
  for (const nanoseconds start = read_clock(); !reaches(self, worker::offered);) {
    const nanoseconds before = read_clock();
    if (before - start > polling_time) return;
    sched_yield();  // Another library's caller may be waiting for a thread that needs it.
    if (read_clock() - before > 1ms) workers.crowded_until = before + without_polling;
  }
}

void sleep_until_offer(worker& self) {
  if (self.stage == worker::offered) return;
  const std::uint32_t rung = workers.alarm;
  self.asleep = true;
  if (self.stage != worker::offered) {
    futex(workers.alarm, FUTEX_WAIT_BITSET_PRIVATE, rung, nullptr, bit_of(self));
  }
  self.asleep = false;
}

void* serve(void* argument) {
  worker& self = *static_cast<worker*>(argument);
  pthread_setname_np(pthread_self(), "mezzo");
  for (bool polls = true;;) {
    if (std::exchange(polls, true)) poll_for_offer(self);
    sleep_until_offer(self);
    self.processor.store(sched_getcpu(), std::memory_order_relaxed);
    std::uint32_t expected = worker::offered;
    if (!self.stage.compare_exchange_strong(expected, worker::running)) continue;
    self.work->help(self.thread);
    // On the caller's own processor, polling would only keep the caller waiting.
    polls = sched_getcpu() != self.callers_processor;
    if (self.stage.exchange(worker::finished) == worker::awaited) {
      futex(self.stage, FUTEX_WAKE_PRIVATE, 1);
    }
  }
}

bool start(worker& self) {
  pthread_attr_t settings;
  pthread_attr_init(&settings);
  pthread_attr_setstacksize(&settings, stack_bytes);
  pthread_attr_setdetachstate(&settings, PTHREAD_CREATE_DETACHED);
  // A thread inherits this mask, and signals are for the program's own threads.
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  const bool started = pthread_create(&self.handle, &settings, serve, &self) == 0;
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  pthread_attr_destroy(&settings);
  return started;
}

void grow_to(int wanted) {
  if (workers.size >= wanted) return;
  const nanoseconds now = read_coarse_clock();
  if (now < workers.next_attempt.load() || workers.growing.exchange(true)) return;
  while (workers.size < wanted && start(*new (&workers[workers.size]) worker)) ++workers.size;
  if (workers.size < wanted) workers.next_attempt = now + 1s;
  workers.growing = false;
}

/// The caller's affinity mask. If OMP_PROC_BIND has bound it to one place, it is that of all
/// places. It is empty if it is unknown.
cpu_set_t read_allowed_processors() {
  cpu_set_t allowed{};
  if (omp_get_proc_bind() == omp_proc_bind_false || omp_get_num_places() == 0) {
    sched_getaffinity(0, sizeof allowed, &allowed);
    return allowed;
  }
  std::array<int, CPU_SETSIZE> processors{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return {};
    omp_get_place_proc_ids(place, processors.data());
    for (int i = 0; i < count; ++i) CPU_SET(processors[i], &allowed);
  }
  return allowed;
}

/// If no processor is idle, as after one of NumPy's products, Linux tends to wake a worker on the
/// caller's, where it is of no use. With only a few that loses much, so the caller's is left out.
cpu_set_t processors_for_workers(int callers) {
  constexpr int few = 8;
  // Reading the mask takes a system call, so a change is noticed at the coarse clock's next tick.
  thread_local cpu_set_t allowed;
  thread_local int count = 0;
  thread_local nanoseconds read_at{};
  if (const nanoseconds now = read_coarse_clock(); std::exchange(read_at, now) != now) {
    allowed = read_allowed_processors();
    count = CPU_COUNT(&allowed);
  }
  cpu_set_t others = allowed;
  if (count > 1 && count <= few) CPU_CLR(callers, &others);
  return others;
}

void confine(worker& each, const cpu_set_t& allowed) {
  if (CPU_EQUAL(&each.allowed, &allowed)) return;
  each.allowed = allowed;
  pthread_setaffinity_np(each.handle, sizeof allowed, &allowed);
}

void place(worker* first) {
  const cpu_set_t allowed = processors_for_workers(first->callers_processor);
  for (worker* each = first; each != nullptr; each = each->next) confine(*each, allowed);
}

/// A worker that has lost its processor in the middle of a task would wait for a time slice. The
/// caller is about to sleep, so it moves the worker to its own.
void lend_processor(worker& each) {
  clockid_t clock{};
  if (each.stage == worker::finished || pthread_getcpuclockid(each.handle, &clock) != 0) return;
  if (is_moving(clock)) return;
  cpu_set_t here{};
  CPU_SET(sched_getcpu(), &here);
  confine(each, here);
}

bool has_finished(worker& each) {
  // A worker that was on this processor can go on only if the caller gives it up.
  if (each.processor.load(std::memory_order_relaxed) != sched_getcpu()) {
    if (reaches(each, worker::finished)) return true;
    for (const nanoseconds end = read_clock() + callers_patience; read_clock() < end;) {
      if (reaches(each, worker::finished)) return true;
    }
  }
  lend_processor(each);
  std::uint32_t expected = worker::running;
  each.stage.compare_exchange_strong(expected, worker::awaited);
  constexpr timespec longest{0, nanoseconds(25ms).count()};
  futex(each.stage, FUTEX_WAIT_PRIVATE, worker::awaited, &longest);
  return each.stage == worker::finished;
}

}  // namespace

crew::crew(shared_work& work, int helpers) noexcept {
  grow_to(std::min(helpers, max_threads - 1));
  const int here = sched_getcpu();
  // All callers share as many workers as any one may use, so together they do not swamp the
  // machine.
  for (int i = 0, thread = 1, size = workers.size; i < size && thread <= helpers; ++i) {
    worker& each = workers[i];
    std::uint32_t expected = worker::idle;
    if (!each.stage.compare_exchange_strong(expected, worker::claimed)) continue;
    each.work = &work;
    each.thread = thread++;
    each.callers_processor = here;
    each.next = std::exchange(first_, &each);
    each.stage = worker::offered;
    if (each.asleep) sleepers_ |= bit_of(each);
  }
  if (first_ != nullptr && sleepers_ == 0) place(first_);
}

void crew::wake() noexcept {
  if (sleepers_ == 0) return;
  place(first_);
  ++workers.alarm;
  futex(workers.alarm, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, std::exchange(sleepers_, 0));
}

bool crew::dismiss() noexcept {
  for (worker** link = &first_; *link != nullptr;) {
    worker& each = **link;
    worker* const next = each.next;  // Once it is idle, another caller may change this.
    std::uint32_t expected = worker::offered;
    if (each.stage.compare_exchange_strong(expected, worker::idle)) {
      *link = next;
    } else {
      link = &each.next;
    }
  }
  while (first_ != nullptr) {
    if (!has_finished(*first_)) return false;
    std::exchange(first_, first_->next)->stage.store(worker::idle, std::memory_order_release);
  }
  return true;
}

bool crew::is_crowded() { return read_coarse_clock() < workers.crowded_until.load(); }

}  // namespace mezzo::core
