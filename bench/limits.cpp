// The least that any sparse product must do: its multiply-adds with no loads, and one pass over its
// memory with no arithmetic.
#include <omp.h>

#include <array>
#include <cstdint>
#include <utility>

#include <mezzo/export.hpp>

namespace {

#ifdef __AVX512F__
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

using floats [[gnu::vector_size(vector_bytes)]] = float;
using words [[gnu::vector_size(vector_bytes), gnu::may_alias, gnu::aligned(1)]] = std::uint32_t;

}  // namespace

extern "C" MEZZO_API float multiply_adds(std::int64_t count, float factor) {
  constexpr int chains = 12;  // Enough to hide their latency.
  float total = 0;
#pragma omp parallel reduction(+ : total)
  {
    floats sums[chains];  // NOLINT(*-avoid-c-arrays): std::array drops vector_size.
    for (int i = 0; i < chains; ++i) sums[i] = floats{} + static_cast<float>(i);
    const floats by = floats{} + factor;
    for (auto left = count / (chains * vector_bytes / 4) / omp_get_num_threads(); left > 0;
         --left) {
#pragma GCC unroll 12
      for (floats& sum : sums) sum = (sum * by) + by;
    }
    for (const floats& sum : sums) total += sum[0];
  }
  return total;
}

/// Reads a and b, and writes c.
extern "C" MEZZO_API void stream(const void* a, std::int64_t a_bytes, const void* b,
                                 std::int64_t b_bytes, void* c, std::int64_t c_bytes) {
#pragma omp parallel
  {
    words seen{};
    for (const auto& [from, bytes] : std::array{std::pair{a, a_bytes}, std::pair{b, b_bytes}}) {
      const auto* vectors = static_cast<const words*>(from);
      const std::int64_t count = bytes / vector_bytes;
#pragma omp for nowait
      for (std::int64_t i = 0; i < count; ++i) seen |= vectors[i];
    }
#pragma omp for nowait
    for (std::int64_t i = 0; i < c_bytes / vector_bytes; ++i) static_cast<words*>(c)[i] = seen;
  }
}
