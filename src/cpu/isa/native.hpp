// Gives `native`, the vector operations of the instruction set that this file is being built for.
// They are local to the file, so no two builds of a kernel share a symbol.
#pragma once

#ifdef MEZZO_ISA_AVX512
#include "cpu/isa/avx512.hpp"
#elif defined(MEZZO_ISA_AVX2)
#include "cpu/isa/avx2.hpp"
#elif defined(MEZZO_ISA_NEON)
#include "cpu/isa/neon.hpp"
#else
#include "cpu/isa/portable.hpp"
#endif
