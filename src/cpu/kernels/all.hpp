// Instantiates every kernel for one instruction set.
#pragma once

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/gather.hpp"
#include "cpu/kernels/gather_bands.hpp"
#include "cpu/kernels/gather_column.hpp"
#include "cpu/kernels/pack.hpp"
#include "cpu/kernels/prelude.hpp"
#include "cpu/kernels/round.hpp"
#include "cpu/kernels/sample.hpp"
#include "cpu/kernels/scale.hpp"
#include "cpu/kernels/select.hpp"
#include "cpu/kernels/skinny.hpp"
#include "cpu/kernels/strip.hpp"
#include "cpu/kernels/vectors.hpp"

namespace mezzo::cpu {

template <class Simd>
inline constexpr sparse_kernels sparse_kernels_for{
    Simd::vector_bytes, true,         gather<Simd>,   gather_bands<Simd>, gather_column<Simd>,
    select<Simd>,       sample<Simd>, Simd::narrower, Simd::fused};

template <class Simd>
inline constexpr kernel_set kernels_for{
    Simd::name,
    Simd::vector_bytes,
    widen_scaled<Simd>,
    convert<Simd>,
    shorten<Simd>,
    round<Simd>,
    sparse_kernels_for<Simd>,
    {Simd::tile_rows, Simd::has_bf16_dot, pack<Simd>, multiply_strip<Simd>, multiply_skinny<Simd>,
     reduce<Simd>, update<Simd>},
};

}  // namespace mezzo::cpu
