// The kernels for any processor: vector extensions alone, in 16-byte vectors.
#include <cmath>

#include "cpu/kernels/all.hpp"

namespace mezzo::cpu {
namespace {

/// Slow, since the C library does each lane, in software if the processor cannot.
struct fused_lanes : generic_simd<fused_lanes, 16> {
  template <class Vector>
  [[gnu::noinline]] static Vector multiply_add(Vector a, Vector b, Vector c) {
    for (std::size_t i = 0; i < sizeof c / sizeof c[0]; ++i) c[i] = std::fma(a[i], b[i], c[i]);
    return c;
  }
};

constexpr sparse_kernels fused_kernels{fused_lanes::vector_bytes,
                                       false,
                                       gather_wide<fused_lanes>,
                                       nullptr,
                                       nullptr,
                                       nullptr,
                                       nullptr,
                                       nullptr,
                                       nullptr};

struct portable : generic_simd<portable, 16> {
  static constexpr std::string_view name = "portable";
  static constexpr const sparse_kernels* fused = &fused_kernels;
};

}  // namespace

constinit const kernel_set portable_kernels = kernels_for<portable>;

}  // namespace mezzo::cpu
