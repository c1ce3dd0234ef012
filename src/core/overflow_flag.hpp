// How a back end tells the API that a result did not fit its type.
#pragma once

#include <cstdint>

namespace mezzo::core {

/// A back end writes `serial` to `word` if some element of a result is infinite or NaN though the
/// numbers that went into it are finite. The host's may also do so when no element is; the API then
/// looks. A flag comes only with f32 sums, a result of f16, bf16 or f32, and a beta of zero.
struct overflow_flag {
  std::uint64_t* word = nullptr;  ///< In the device's memory. Null if overflow is allowed.
  /// It differs from all that the word has held, so a word never has to be cleared.
  std::uint64_t serial = 0;
  /// Sums whose squares add up to less than this are sure to fit, alpha included. Adding up squares
  /// takes a kernel one instruction for a vector of sums, and keeps any NaN.
  float safe_squares = 0;
};

/// One stream's supply of words. The API defines it.
class flag_pool;

}  // namespace mezzo::core
