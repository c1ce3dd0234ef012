// What this build is, and how it uses the processor.
#pragma once

#include <string_view>
#include <vector>

#include <mezzo/export.hpp>

namespace mezzo {

MEZZO_API std::string_view version();

/// The most threads that a call made here would use. Unless one was set, it is OpenMP's count, and
/// without OMP_NUM_THREADS no more than the affinity mask and the control group's CPU quota allow.
/// Inside the caller's own parallel region it is one.
MEZZO_API int num_threads();

/// Sets Mezzo's thread count for the whole process, leaving OpenMP's as it is. Zero goes back to
/// the default. Results do not depend on it.
MEZZO_API void set_num_threads(int count);

/// For a program that runs OpenMP regions between its calls of Mezzo. While the main thread's
/// OpenMP team is still spinning after a region, its calls then run on that team and do not compete
/// with it. The Python package turns this on when it first meets a PyTorch tensor.
MEZZO_API void share_openmp_threads(bool allowed);

/// Lets long work on the host be stopped. Until the end of the scope, calls on this thread call
/// `check` about every 50 ms. If that throws, the call passes the exception on, with its output
/// partly written and all else as it was.
class MEZZO_API interrupt_scope {
 public:
  explicit interrupt_scope(void (*check)());
  interrupt_scope(const interrupt_scope&) = delete;
  interrupt_scope& operator=(const interrupt_scope&) = delete;
  ~interrupt_scope();

 private:
  void (*outer_)();
};

/// The instruction sets that this build has and this processor can run, slowest first.
MEZZO_API std::vector<std::string_view> instruction_sets();

/// The one in use: the fastest, unless the variable MEZZO_ISA or the next function names another.
MEZZO_API std::string_view instruction_set();

/// Throws mezzo::error unless `name` is one of instruction_sets().
MEZZO_API void set_instruction_set(std::string_view name);

}  // namespace mezzo
