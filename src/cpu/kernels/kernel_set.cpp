// Builds the conversions and the dense kernels for one instruction set.
#include "cpu/kernel_set.hpp"

#include "cpu/kernels/prelude.hpp"

MEZZO_BEGIN_TARGET
#include "cpu/dense/micro_kernel.hpp"
#include "cpu/dense/pack.hpp"
#include "cpu/dense/skinny.hpp"
#include "cpu/dense/vectors.hpp"
#include "cpu/elementwise/convert.hpp"
#include "cpu/elementwise/round.hpp"
#include "cpu/isa/native.hpp"

namespace mezzo::cpu {
namespace {

constexpr kernel_set table{
    native::id,
    native::name,
    native::vector_bytes,
    convert<native>,
    shorten<native>,
    round<native>,
    {native::tile_rows, native::has_bf16_dot, pack<native>, multiply_packed<native>,
     multiply_skinny<native>, reduce<native>, update<native>},
};

}  // namespace
}  // namespace mezzo::cpu
MEZZO_END_TARGET

namespace mezzo::cpu {

template <isa>
const kernel_set& kernel_set::built_for() {
  return table;
}
template const kernel_set& kernel_set::built_for<native::id>();

}  // namespace mezzo::cpu
