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

/// A worker's stage goes idle -> claimed -> offered. If the offer is withdrawn it returns to idle;
/// otherwise it goes running -> finished -> idle, through `awaited` if the caller sleeps. The
/// worker sets `running` and `finished`, and the calling thread sets the other stages.
struct alignas(cache_line) worker {
  enum stage : std::uint8_t { idle, claimed, offered, running, awaited, finished };

  std::atomic<std::uint32_t> stage = idle;
  std::atomic<bool> asleep = false;
  std::atomic<int> processor = -1;  ///< The CPU on which the worker started its work.

  // The caller sets these fields after claiming the worker.
  shared_work* work = nullptr;
  int thread = 0;
  int callers_processor = -1;
  worker* next = nullptr;

  // The caller sets these too, but they seldom change.
  pthread_t handle{};
  cpu_set_t allowed{};
};

namespace {

// After its work a worker polls for more, so that a solver's next product finds it awake.
constexpr nanoseconds polling_time = 300us;

// A caller polls for a worker's last task for about as long as sleeping and waking would take.
constexpr nanoseconds caller_spin_time = 100us;

// Tasks keep up to a few hundred kilobytes on the stack.
constexpr std::size_t stack_bytes = std::size_t{2} << 20;

/// The pool is zero-initialised, so its pages cost nothing until they are used.
struct pool {
  std::atomic<int> size = 0;
  std::atomic<bool> growing = false;
  std::atomic<nanoseconds> next_attempt{};  ///< When to retry after pthread_create fails.
  std::atomic<nanoseconds> crowded_until{};
  /// A futex shared by all sleeping workers. Each waits on one bit of the mask, so that one system
  /// call wakes a whole group.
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

/// Spins for about a microsecond, and returns whether the worker reached the stage.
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

/// Yielding to a busy thread can cost a whole time slice, during which offers are missed, whereas a
/// woken sleeper may get the processor at once. So after one long yield, workers stop polling for a
/// while and sleep instead.
void poll_for_offer(const worker& self) {
  constexpr nanoseconds without_polling = 100ms;
  if (worker_group::is_crowded()) return;
  for (const nanoseconds start = read_clock(); !reaches(self, worker::offered);) {
    const nanoseconds before = read_clock();
    if (before - start > polling_time) return;
    sched_yield();  // Another library's thread may need this processor.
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
  // The new thread inherits this mask. Signals should go to the program's own threads.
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

/// The caller's affinity mask, or the union of all OpenMP places if OMP_PROC_BIND has bound the
/// caller to one. The set is empty if the mask is unknown.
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

/// If no processor is idle, as after a NumPy product, Linux tends to wake a worker on the caller's
/// processor, where it cannot help. With few processors that is a large loss, so the caller's
/// processor is excluded from the workers' mask.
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

/// A worker that was preempted in the middle of a task would wait for a time slice. The caller is
/// about to sleep, so it moves the worker to the caller's processor.
void lend_processor(worker& each) {
  clockid_t clock{};
  if (each.stage == worker::finished || pthread_getcpuclockid(each.handle, &clock) != 0) return;
  if (is_moving(clock)) return;
  cpu_set_t here{};
  CPU_SET(sched_getcpu(), &here);
  confine(each, here);
}

bool has_finished(worker& each) {
  // Do not spin if the worker was on this processor, since it can run only once the caller sleeps.
  if (each.processor.load(std::memory_order_relaxed) != sched_getcpu()) {
    if (reaches(each, worker::finished)) return true;
    for (const nanoseconds end = read_clock() + caller_spin_time; read_clock() < end;) {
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

worker_group::worker_group(shared_work& work, int helpers) noexcept {
  grow_to(std::min(helpers, max_threads - 1));
  const int here = sched_getcpu();
  // All callers share one pool, no larger than one caller may use, so the machine is not
  // oversubscribed.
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

void worker_group::wake() noexcept {
  if (sleepers_ == 0) return;
  place(first_);
  ++workers.alarm;
  futex(workers.alarm, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, std::exchange(sleepers_, 0));
}

bool worker_group::dismiss() noexcept {
  for (worker** link = &first_; *link != nullptr;) {
    worker& each = **link;
    worker* const next = each.next;  // Read first: once idle, the worker may be relinked.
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

bool worker_group::is_crowded() { return read_coarse_clock() < workers.crowded_until.load(); }

}  // namespace mezzo::core
