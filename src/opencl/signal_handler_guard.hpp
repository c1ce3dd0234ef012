// Keeps an OpenCL runtime from taking over the process's signals as it starts.
#pragma once

#include <array>
#include <csignal>

namespace mezzo::opencl {

/// Restores, on destruction, each signal handler that changed since construction. The LLVM in PoCL
/// installs one-shot handlers, which would kill Julia, whose garbage collector stops threads by
/// SIGSEGV.
class signal_handler_guard {
 public:
  signal_handler_guard() {
    for (int number = 1; number < count; ++number) sigaction(number, nullptr, &before_[number]);
  }
  signal_handler_guard(const signal_handler_guard&) = delete;
  signal_handler_guard& operator=(const signal_handler_guard&) = delete;

  ~signal_handler_guard() {
    for (int number = 1; number < count; ++number) {
      struct sigaction now{};
      // PoCL needs SIGFPE, so that a kernel may divide an integer by zero.
      if (number != SIGFPE && sigaction(number, nullptr, &now) == 0 &&
          now.sa_handler != before_[number].sa_handler) {
        sigaction(number, &before_[number], nullptr);
      }
    }
  }

 private:
  static constexpr int count = 32;  // The standard signals.

  std::array<struct sigaction, count> before_{};
};

}  // namespace mezzo::opencl
