// The vector operations of 64-bit Arm.
#pragma once

#include "cpu/kernels/simd.hpp"

namespace mezzo::cpu {
namespace {  // NOLINT(*-anonymous-namespace-in-header)

struct neon : generic_simd<neon, 16> {
  static constexpr std::string_view name = "neon";
  static constexpr isa id = isa::neon;
  static constexpr int tile_rows = 12;
  static constexpr int registers = 32;

  static floats multiply_add(floats a, floats b, floats c) { return vfmaq_f32(c, a, b); }
  static doubles multiply_add(doubles a, doubles b, doubles c) { return vfmaq_f64(c, a, b); }

  static halves extend_bytes(const void* from) {
    const int8x8_t four = vcreate_s8(load<std::uint32_t>(from));
    return vreinterpret_u16_s16(vget_low_s16(vmovl_s8(four)));
  }
  static bytes low_bytes(words value) {
    const uint16x4_t low = vmovn_u32(value);
    const uint8x8_t twice = vmovn_u16(vcombine_u16(low, low));
    return load<bytes>(&twice);
  }

  static floats widen_f16(halves bits) { return vcvt_f32_f16(vreinterpret_f16_u16(bits)); }
  static halves narrow_f16(floats value) { return vreinterpret_u16_f16(vcvt_f16_f32(value)); }

  static floats widen_bf16(const void* from) {
    return vreinterpretq_f32_u32(vshll_n_u16(load<uint16x4_t>(from), 16));
  }
};

using native = neon;

}  // namespace
}  // namespace mezzo::cpu
