// Keeps an OpenCL runtime from taking over the process's signals as it starts.
#pragma once

#include <array>
#include <csignal>

namespace mezzo::opencl {

/// The LLVM in PoCL installs handlers that fire once. They would kill a Julia whose threads meet
/// for a collection, which is done by SIGSEGV. This puts back each handler that changed in its
/// life.
class kept_signals {
 public:
  kept_signals() {
    for (int number = 1; number < count; ++number) sigaction(number, nullptr, &before_[number]);
  }
  kept_signals(const kept_signals&) = delete;
  kept_signals& operator=(const kept_signals&) = delete;

  ~kept_signals() {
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
  static constexpr int count = 32;  // The standard ones.

  std::array<struct sigaction, count> before_{};
};

}  // namespace mezzo::opencl
