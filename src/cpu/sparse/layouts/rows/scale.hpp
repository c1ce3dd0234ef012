// Widens the values of a scaled sparse matrix to the f32s that they stand for.
#pragma once

#include "cpu/kernels/prelude.hpp"
#include "cpu/kernels/simd.hpp"
#include "cpu/kernels/stored_type.hpp"

namespace mezzo::cpu {

template <class Simd, class T>
struct scaler {
  static void run(const core::const_matrix& values, const std::uint8_t* factors, float* to) {
    if constexpr (!std::same_as<T, double>) {
      constexpr int lanes = Simd::template lanes<float>;
      const auto* from = reinterpret_cast<const T*>(values.data);
      const std::int64_t count = values.rows;
      std::int64_t i = 0;
#pragma GCC unroll 4
      for (; i + lanes <= count; i += lanes) {
        const auto factor =
            reinterpret_cast<typename Simd::floats>(Simd::widen_bytes(factors + i) << 23);
        Simd::store(to + i, Simd::template widen<T>(from + i) * factor);
      }
      for (; i < count; ++i) to[i] = static_cast<float>(from[i]) * sparse::factor_value(factors[i]);
    }
  }
};

template <class Simd>
void widen_scaled(const core::const_matrix& values, const std::uint8_t* factors, float* to) {
  run_on<scaler, Simd>(values.type, values, factors, to);
}

}  // namespace mezzo::cpu
