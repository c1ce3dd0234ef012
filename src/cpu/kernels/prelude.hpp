// Every header that the kernels use, and the macros that switch the compiler's target.
//
// A file of kernels includes this and its table's header first, and then switches target. Shared
// inline functions are thus compiled for the baseline, whichever copy of them the linker keeps. A
// header that is missing here could put AVX code into a function that older processors also run.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#if defined(MEZZO_ISA_AVX2) || defined(MEZZO_ISA_AVX512)
#include <immintrin.h>
#elif defined(MEZZO_ISA_NEON)
#include <arm_neon.h>
#endif

#include <mezzo/dtype.hpp>
#include <mezzo/small_float.hpp>

#include "core/matrix.hpp"
#include "core/memory.hpp"
#include "cpu/isa.hpp"

#ifdef MEZZO_ISA_AVX512
#define MEZZO_FEATURES "avx2,fma,f16c,avx512f,avx512vl,avx512bw,avx512dq"
#elif defined(MEZZO_ISA_AVX2)
#define MEZZO_FEATURES "avx2,fma,f16c"
#endif

#define MEZZO_PRAGMA(text) _Pragma(#text)
#define MEZZO_EXPANDED_PRAGMA(text) MEZZO_PRAGMA(text)
#ifndef MEZZO_FEATURES  // NEON is part of Arm's baseline.
#define MEZZO_BEGIN_TARGET
#define MEZZO_END_TARGET
#elif defined(__clang__)
#define MEZZO_BEGIN_TARGET \
  MEZZO_EXPANDED_PRAGMA(   \
      clang attribute push(__attribute__((target(MEZZO_FEATURES))), apply_to = function))
#define MEZZO_END_TARGET MEZZO_PRAGMA(clang attribute pop)
#else
#define MEZZO_BEGIN_TARGET \
  MEZZO_PRAGMA(GCC push_options) MEZZO_EXPANDED_PRAGMA(GCC target(MEZZO_FEATURES))
#define MEZZO_END_TARGET MEZZO_PRAGMA(GCC pop_options)
#endif
