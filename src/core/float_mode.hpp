// Shields Mezzo's arithmetic from the caller's floating-point mode.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace mezzo::core {

/// Gives this thread round-to-nearest, subnormals and no traps until the end of the scope. A mode
/// belongs to one thread, so without this a caller who flushes subnormals would get results that
/// depend on which thread took which rows.
class default_float_mode {
 public:
  default_float_mode(const default_float_mode&) = delete;
  default_float_mode& operator=(const default_float_mode&) = delete;

#ifdef __x86_64__  // <cfenv> would also save the x87 unit, which is slow and which no kernel uses.
  default_float_mode() { _mm_setcsr(_MM_MASK_MASK); }
  ~default_float_mode() { _mm_setcsr(callers_); }

  /// Whether an instruction has overflowed since the scope began, or since the last call.
  static bool take_overflow() {
    const bool raised = (_mm_getcsr() & _MM_EXCEPT_OVERFLOW) != 0;
    if (raised) _mm_setcsr(_MM_MASK_MASK);
    return raised;
  }

 private:
  unsigned callers_ = _mm_getcsr();
#else
  default_float_mode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~default_float_mode() { std::fesetenv(&callers_); }

  static bool take_overflow() {
    const bool raised = std::fetestexcept(FE_OVERFLOW) != 0;
    if (raised) std::feclearexcept(FE_OVERFLOW);
    return raised;
  }

 private:
  std::fenv_t callers_{};
#endif
};

}  // namespace mezzo::core
