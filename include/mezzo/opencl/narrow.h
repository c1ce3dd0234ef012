// OpenCL C 1.2: bf16, f8e4m3fn and f8e5m2 for your own kernels. It needs no extension.
//
// A bf16 is held in a ushort, and an 8-bit float in a uchar. For each of the three names, alone or
// followed by x2, x3, x4, x8 or x16, there are functions like these:
//
//   float4 bf16x4_to_float(ushort4 bits);
//   ushort4 float_to_bf16x4(float4 x);
//   float4 vload_bf16x4(size_t offset, const global ushort* p);
//   void vstore_bf16x4(float4 x, size_t offset, global ushort* p);
//
// Widening is exact. Narrowing rounds to nearest even, and gives the bits that the host does.
// Offsets count as vload4's do, so those of three lanes are packed.
#ifndef MEZZO_OPENCL_NARROW_H
#define MEZZO_OPENCL_NARROW_H

#define MEZZO_LOAD(offset, p) (p)[offset]
#define MEZZO_STORE(bits, offset, p) (p)[offset] = (bits)

// `beyond` is the code after the largest finite one: infinity's, or else NaN's.
#define MEZZO_BYTE_FLOAT(name, n, fraction, bias, beyond, nan)                                     \
  static inline float##n name##_to_float(uchar##n bits) {                                          \
    const uint##n code = convert_uint##n(bits);                                                    \
    const uint##n size = code & 0x7fu;                                                             \
    const uint##n shifted = size << (23 - fraction);                                               \
    const float##n tiny =                                                                          \
        convert_float##n(as_int##n(size)) * (1.0f / (1 << (bias + fraction - 1)));                 \
    uint##n wide = size < (1u << fraction) ? as_uint##n(tiny) : shifted + ((127u - bias) << 23);   \
    wide = size >= beyond ? shifted | 0x7f800000u : wide;                                          \
    return as_float##n(wide | ((code & 0x80u) << 24));                                             \
  }                                                                                                \
  static inline uchar##n float_to_##name(float##n x) {                                             \
    const uint least_normal = (128u - bias) << 23;                                                 \
    const uint dropped = 23 - fraction;                                                            \
    /* Adding this power of two rounds to a multiple of the smallest subnormal. */                 \
    const uint anchor = least_normal + (dropped << 23);                                            \
    const uint##n size = as_uint##n(x) & 0x7fffffffu;                                              \
    const uint##n nudge = (1u << (dropped - 1)) - 1 + ((size >> dropped) & 1u);                    \
    uint##n code = (size - ((127u - bias) << 23) + nudge) >> dropped;                              \
    code = size < least_normal ? as_uint##n(as_float##n(size) + as_float(anchor)) - anchor : code; \
    code = size > 0x7f800000u ? ((size >> dropped) & 1u) | nan : min(code, (uint##n)beyond);       \
    return convert_uchar##n(code | ((as_uint##n(x) >> 24) & 0x80u));                               \
  }

#define MEZZO_BF16(name, n)                                                                 \
  static inline float##n name##_to_float(ushort##n bits) {                                  \
    return as_float##n(convert_uint##n(bits) << 16);                                        \
  }                                                                                         \
  static inline ushort##n float_to_##name(float##n x) {                                     \
    const uint##n bits = as_uint##n(x);                                                     \
    const uint##n rounded = bits + 0x7fffu + ((bits >> 16) & 1u);                           \
    const uint##n quiet = bits | 0x400000u;                                                 \
    return convert_ushort##n(((bits & 0x7fffffffu) > 0x7f800000u ? quiet : rounded) >> 16); \
  }

#define MEZZO_MEMORY(name, n, stored, load, store)                                \
  static inline float##n vload_##name(size_t offset, const global stored* p) {    \
    return name##_to_float(load(offset, p));                                      \
  }                                                                               \
  static inline void vstore_##name(float##n x, size_t offset, global stored* p) { \
    store(float_to_##name(x), offset, p);                                         \
  }

#define MEZZO_WIDTH(x, n, load, store)                 \
  MEZZO_BF16(bf16##x, n)                               \
  MEZZO_BYTE_FLOAT(f8e4m3fn##x, n, 3, 7, 0x7fu, 0x7fu) \
  MEZZO_BYTE_FLOAT(f8e5m2##x, n, 2, 15, 0x7cu, 0x7eu)  \
  MEZZO_MEMORY(bf16##x, n, ushort, load, store)        \
  MEZZO_MEMORY(f8e4m3fn##x, n, uchar, load, store)     \
  MEZZO_MEMORY(f8e5m2##x, n, uchar, load, store)

MEZZO_WIDTH(, , MEZZO_LOAD, MEZZO_STORE)
MEZZO_WIDTH(x2, 2, vload2, vstore2)
MEZZO_WIDTH(x3, 3, vload3, vstore3)
MEZZO_WIDTH(x4, 4, vload4, vstore4)
MEZZO_WIDTH(x8, 8, vload8, vstore8)
MEZZO_WIDTH(x16, 16, vload16, vstore16)

#undef MEZZO_WIDTH
#undef MEZZO_MEMORY
#undef MEZZO_BF16
#undef MEZZO_BYTE_FLOAT
#undef MEZZO_STORE
#undef MEZZO_LOAD

#endif
