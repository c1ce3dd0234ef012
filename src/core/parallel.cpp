#include "core/parallel.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <utility>

#include <mezzo/runtime.hpp>

#include "core/clock.hpp"
#include "core/float_mode.hpp"
#include "core/memory.hpp"
#include "core/openmp_team.hpp"
#include "core/pool.hpp"

namespace mezzo::core {
namespace {

using namespace std::chrono_literals;
using detail::task_function;

class job;

void call_check();

/// Per-thread state of the Mezzo call in progress.
struct call_state {
  job* shared = nullptr;
  void (*check)() = nullptr;  ///< The innermost interrupt_scope's callback.
  nanoseconds next_check{};   ///< Zero until the scope first reads the clock.
  nanoseconds last_job_ended{};
  bool checking = false;

  /// Returns the time, on the coarse clock.
  nanoseconds check_if_due() {
    constexpr nanoseconds between_checks = 50ms;
    const nanoseconds now = read_coarse_clock();
    if (now < next_check) return now;
    if (std::exchange(next_check, now + between_checks) != 0ns) call_check();
    return now;
  }
};

constinit thread_local call_state this_call;

/// The callback may run Python's signal handlers, which may call Mezzo again. So this call's state
/// is set aside while the callback runs.
void call_check() {
  struct set_aside {
    call_state held = std::exchange(this_call, {.checking = true});
    ~set_aside() { this_call = held; }
  } const outer;
  const default_float_mode mode;
  outer.held.check();
}

/// Checks for interrupts between tasks. Short tasks are checked in strides, since even the coarse
/// clock costs too much to read after each.
class between_tasks {
 public:
  explicit between_tasks(call_state& call) : call_(call), left_(call.check != nullptr ? 1 : -1) {}

  void operator()() {
    if (--left_ != 0) return;
    const nanoseconds now = call_.check_if_due();
    constexpr std::int64_t longest_stride = 16;
    left_ = stride_ = std::exchange(last_, now) == now ? std::min(2 * stride_, longest_stride) : 1;
  }

 private:
  call_state& call_;
  std::int64_t left_;
  std::int64_t stride_ = 1;
  nanoseconds last_{};
};

/// Thrown by `check_interrupt` to unwind a task after another task has failed.
struct abandoned : std::exception {};

/// One call of `parallel_for` on several threads. It allocates nothing, so nothing can fail once a
/// product has begun to write.
class job final : public shared_work {
 public:
  // NOLINTNEXTLINE(*-member-init): only the shares in use need a value.
  job(std::int64_t count, int threads, task_function task, const void* context)
      : task_(task), context_(context), used_(std::min(threads, max_shares)) {
    for (int i = 0; i < used_; ++i) shares_[i] = {count * i / used_, count * (i + 1) / used_};
  }

  void help(int thread) noexcept override {
    take_tasks(thread, [] {});
  }

  void poll_interrupt() noexcept override { guard(check_interrupt); }

  /// Calls `after_each()` after each task that this thread runs.
  template <class Hook>
  void take_tasks(int thread, const Hook& after_each) noexcept {
    const default_float_mode mode;
    call_state& call = this_call;
    call.shared = this;
    between_tasks check(call);
    guard([&] {
      for (int turn = 0; turn < used_; ++turn) {
        share& from = shares_[(thread + turn) % used_];
        for (std::int64_t index = from.take(); index < from.end && !stopped();
             index = from.take()) {
          task_(context_, index, thread);
          after_each();
          check();
        }
      }
    });
    call.shared = nullptr;
  }

  /// Runs `step`. If it throws, stops the job and records the exception if it is the first.
  template <class Step>
  void guard(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!stopped_.exchange(true)) fault_ = std::current_exception();
    }
  }

  [[nodiscard]] bool stopped() const { return stopped_.load(std::memory_order_relaxed); }

  void rethrow_any_fault() const {
    if (fault_) std::rethrow_exception(fault_);
  }

 private:
  /// Larger teams put several threads on one share.
  static constexpr int max_shares = 64;

  /// A run of task indices, on a cache line of its own.
  struct alignas(cache_line) share {
    std::int64_t next;
    std::int64_t end;

    std::int64_t take() { return std::atomic_ref(next).fetch_add(1, std::memory_order_relaxed); }
  };

  task_function task_;
  const void* context_;
  int used_;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr fault_;
  std::array<share, max_shares> shares_;
};

/// Waking a sleeping worker costs the caller some microseconds, and the worker tens more. So
/// workers are woken only if the job looks long, or if jobs come in a loop and the next will find
/// them awake.
void run_on_pool(job& work, std::int64_t count, int threads, task_length length) {
  constexpr nanoseconds worth_waking = 60us;
  constexpr std::int64_t enough_to_sample = 4;
  worker_group helpers(work, threads - 1);
  nanoseconds start = helpers.has_sleepers() ? read_clock() : 0ns;
  const bool in_a_loop =
      start - this_call.last_job_ended < worth_waking && !worker_group::is_crowded();
  const bool can_sample = length == task_length::brief && count >= enough_to_sample * threads;
  if (!can_sample || in_a_loop) helpers.wake();
  std::int64_t done = 0;
  std::int64_t next_estimate = 1;
  work.take_tasks(0, [&] {
    if (!helpers.has_sleepers()) return;
    // Estimate the remaining time after 1, 4, 16, ... tasks, leaving out the first, cache-cold
    // task.
    if (done == 0) start = read_clock();
    if (done == next_estimate) {
      if ((read_clock() - start) * (count - 1 - done) > worth_waking * done) helpers.wake();
      next_estimate *= 4;
    }
    ++done;
  });
  while (!helpers.dismiss()) work.poll_interrupt();
  if (helpers.has_sleepers()) this_call.last_job_ended = read_clock();
}

}  // namespace

bool in_interrupt_check() { return this_call.checking; }

bool in_shared_task() { return this_call.shared != nullptr; }

void check_interrupt() {
  call_state& call = this_call;
  if (call.shared != nullptr && call.shared->stopped()) throw abandoned{};
  if (call.check != nullptr) call.check_if_due();
}

}  // namespace mezzo::core

void mezzo::detail::run_tasks(std::int64_t count, int threads, task_function task,
                              const void* context, task_length length) {
  using namespace core;
  threads = static_cast<int>(std::min<std::int64_t>(threads, count));
  if (threads <= 1 || in_shared_task()) {
    const default_float_mode mode;
    between_tasks check(this_call);
    for (std::int64_t index = 0; index < count; ++index) {
      check();
      task(context, index, 0);
    }
    return;
  }
  job work(count, threads, task, context);
  if (openmp_team_is_awake(threads)) {
    run_on_openmp_team(work, threads);
  } else {
    run_on_pool(work, count, threads, length);
  }
  work.rethrow_any_fault();
}

mezzo::interrupt_scope::interrupt_scope(void (*check)())
    : outer_(std::exchange(core::this_call.check, check)) {
  core::this_call.next_check = {};
}

mezzo::interrupt_scope::~interrupt_scope() { core::this_call.check = outer_; }
