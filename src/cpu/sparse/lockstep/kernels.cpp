// Splits B into planes, for one instruction set.
#include "cpu/kernels/prelude.hpp"
#include "cpu/sparse/lockstep/planes.hpp"

MEZZO_BEGIN_TARGET
#include "cpu/isa/native.hpp"
#include "cpu/sparse/lockstep/transpose.hpp"

namespace mezzo::cpu {
namespace {

constexpr int lanes = native::lanes<float>;

template <class B, int Columns>
[[gnu::always_inline]] inline void split_rows(const B* from, float* to, std::int64_t pitch) {
  vector_block<native, Columns> block;
#pragma GCC unroll 8
  for (int i = 0; i < Columns; ++i) block.each[i] = native::widen<B>(from + (i * lanes));
  block.rows_to_columns();
#pragma GCC unroll 8
  for (int i = 0; i < Columns; ++i) native::store(to + (i * pitch), block.each[i]);
}

template <class B, int Columns>
void split_as(const core::const_matrix& b, column_planes to) {
  const auto* from = reinterpret_cast<const B*>(b.data);
  const std::int64_t whole = b.rows / lanes * lanes;
  for (std::int64_t row = 0; row < whole; row += lanes) {
    split_rows<B, Columns>(from + (row * Columns), to.data + row, to.pitch);
  }
  if (whole == b.rows) return;
  std::array<B, std::size_t{lanes} * Columns> last{};
  std::copy(from + (whole * Columns), from + (b.rows * Columns), last.begin());
  split_rows<B, Columns>(last.data(), to.data + whole, to.pitch);
}

template <class B>
void split_type(const core::const_matrix& b, const column_planes& to) {
  (b.columns == 4 ? split_as<B, 4> : split_as<B, 8>)(b, to);
}

void split_any(const core::const_matrix& b, const column_planes& to) {
  (b.type == dtype::f16    ? split_type<f16>
   : b.type == dtype::bf16 ? split_type<bf16>
                           : split_type<float>)(b, to);
}

}  // namespace
}  // namespace mezzo::cpu
MEZZO_END_TARGET

namespace mezzo::cpu {

template <isa>
const plane_kernels& plane_kernels::built_for() {
  static constexpr plane_kernels table{split_any};
  return table;
}
template const plane_kernels& plane_kernels::built_for<native::id>();

}  // namespace mezzo::cpu
