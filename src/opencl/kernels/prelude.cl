// What every program starts with. The host defines
//   GROUP    the work-items in a group, which is one on a CPU
//   LANES    the numbers in a vector
//   WIDE     whether sums are doubles
//   FUSES    whether the device has a true fused multiply-add
//   DIVIDES  whether its division is correctly rounded
// and TYPE_f16 and its like, for the dtypes.
#pragma OPENCL FP_CONTRACT OFF

typedef long i64;
typedef ulong u64;

#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
/// The vector form of a type or a function.
#define N(name) PASTE(name, LANES)

#define INLINE static inline __attribute__((always_inline))
/// Never inlined, so that a function with many branches is compiled once.
#define OUTLINE static __attribute__((noinline))
/// As OUTLINE, and cold, so that callers do not spill registers for it on their hot path.
#define RARE static __attribute__((noinline, cold))
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

/// The host passes each address as a buffer and an offset.
#define ADDRESS(name) global uchar *name##_buffer, long name##_offset
#define AT(name) (name##_buffer + name##_offset)

#if WIDE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define real double
#define whole long
#define real_from_bits(bits) as_double((ulong)(bits))
#else
#define real float
#define whole int
#define real_from_bits(bits) as_float((uint)(bits))
#endif

typedef N(real) reals;
typedef N(whole) wholes;  ///< The integer vector that comparing two `reals` gives.
#define to_reals N(PASTE(convert_, real))
#define as_reals N(PASTE(as_, real))
#define as_wholes N(PASTE(as_, whole))

#if FUSES
#define multiply_add(a, b, c) fma(a, b, c)
#else
#define multiply_add(a, b, c) ((a) * (b) + (c))
#endif

#if GROUP > 1
#define local_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#else
#define local_barrier()
#endif

INLINE long divide_up(long count, long unit) { return (count + unit - 1) / unit; }

/// How many of `wanted` numbers a vector holds.
INLINE int lanes_in(long wanted) { return wanted < LANES ? (int)wanted : LANES; }
