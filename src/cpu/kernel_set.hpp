// The conversions and dense kernels of one instruction set. Scheduling code calls kernels only
// through such tables, and so has no SIMD in it. Each sparse layout has a table of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <mezzo/dtype.hpp>
#include <mezzo/rounding.hpp>

#include "core/matrix.hpp"
#include "cpu/dense/kernels.hpp"
#include "cpu/isa.hpp"

namespace mezzo::cpu {

/// The values of a narrow format, with no upper limit on the exponent.
struct grid {
  int fraction_bits;
  int min_exponent;
  float largest;  ///< Finite value of the format itself.
};

/// Kernels that work on scratch take counts that are multiples of this.
inline constexpr std::int64_t widest_vector = 16;

struct kernel_set {
  template <isa>
  static const kernel_set& built_for();

  isa id;
  std::string_view name;
  int vector_bytes;

  /// With dense rows on both sides, and to nearest even. The types are real and the same, or else
  /// one is f32 and the other a float.
  void (*convert)(const core::const_matrix& from, const core::matrix& to);

  /// Gives floats that round to any narrow dtype as the doubles would, unless stochastically.
  void (*shorten)(const double* from, float* to, std::int64_t count);

  /// Rounds floats in place, so that `convert` then gives what the options ask for. Stochastic
  /// rounding takes one random word for each.
  void (*round)(float* values, std::int64_t count, const grid& onto, const convert_options& options,
                const std::uint32_t* random);

  dense_kernels dense;
};

}  // namespace mezzo::cpu
