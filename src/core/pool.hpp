// Mezzo's own threads.
//
// A caller offers its work to idle workers, and starts on it at once. When it runs out of work it
// withdraws each offer that has not been taken. So it waits only for workers that are in the middle
// of a task, and never for one that is asleep or that the scheduler has kept off a processor.
#pragma once

namespace mezzo::core {

class shared_work {
 public:
  /// Runs tasks until none is left to start.
  virtual void help(int thread) noexcept = 0;

  /// Checks for interrupts. The caller calls this periodically while it waits for the workers.
  virtual void poll_interrupt() noexcept {}

 protected:
  ~shared_work() = default;
};

struct worker;

/// The workers that one call has offered its work to. Each calling thread may have its own.
class worker_group {
 public:
  /// Offers the work to idle workers, as threads 1 to `helpers`. The group is smaller if other
  /// callers hold some workers, or if a thread cannot be created.
  worker_group(shared_work& work, int helpers) noexcept;
  worker_group(const worker_group&) = delete;
  worker_group& operator=(const worker_group&) = delete;
  ~worker_group() = default;

  /// A worker that has gone to sleep does not see its offer until `wake`, which costs the caller
  /// some microseconds.
  [[nodiscard]] bool has_sleepers() const { return sleepers_ != 0; }
  void wake() noexcept;

  /// Withdraws the offers, and waits some tens of milliseconds for the workers that took theirs.
  /// Call it until it returns true, when all have finished.
  [[nodiscard]] bool dismiss() noexcept;

  /// Whether other threads have lately kept workers off their processors. If so, workers do not
  /// poll.
  [[nodiscard]] static bool is_crowded();

 private:
  worker* first_ = nullptr;
  unsigned sleepers_ = 0;
};

}  // namespace mezzo::core
