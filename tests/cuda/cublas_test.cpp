// What Mezzo passes to cuBLAS. The conformance suite checks the results that come of it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include <mezzo/mezzo.hpp>

#include "emulator/control.hpp"
#include "emulator/gemm.hpp"

namespace {

using emulator::gemm_call;
using mezzo::array;
using mezzo::dtype;

constexpr mezzo::device gpu{mezzo::device_kind::cuda};

array ones(dtype type, const mezzo::dims& shape, mezzo::device where = gpu) {
  const float one = 1;
  mezzo::dims zeros = shape;
  for (int axis = 0; axis < shape.size(); ++axis) zeros[axis] = 0;
  return to(convert(mezzo::const_view(&one, shape, zeros), type), where);
}

/// The one call that a product makes, whose every element must come to `wanted`.
gemm_call call_for(const mezzo::const_view& a, const mezzo::const_view& b, const mezzo::view& c,
                   double wanted, const mezzo::matmul_options& options = {}) {
  emulator::recent_calls().clear();
  matmul(a, b, c, options);
  const array got = convert(to(c, {}), dtype::cf64);
  EXPECT_THAT(std::vector(got.elements<std::complex<double>>().begin(),
                          got.elements<std::complex<double>>().end()),
              testing::Each(wanted));
  EXPECT_EQ(emulator::recent_calls().size(), 1);
  return emulator::recent_calls().at(0);
}

TEST(cublas, gets_row_major_operands_swapped_and_in_place) {
  const array a = ones(dtype::f16, {3, 9});
  const array b = ones(dtype::f16, {5, 7});
  array c = ones(dtype::f16, {3, 7});
  const mezzo::const_view part_of_a(a.data(), dtype::f16, {3, 5}, {9, 1}, gpu);
  const gemm_call call = call_for(part_of_a, b, c, 13, {.alpha = 2, .beta = 3});
  EXPECT_EQ(std::tuple(call.m, call.n, call.k), std::tuple(7, 3, 5));
  EXPECT_EQ(std::tuple(call.a.data, call.a.operation, call.a.leading),
            std::tuple(b.data(), CUBLAS_OP_N, 7));
  EXPECT_EQ(std::tuple(call.b.data, call.b.operation, call.b.leading),
            std::tuple(a.data(), CUBLAS_OP_N, 9));
  EXPECT_EQ(std::tuple(call.c.data, call.c.leading), std::tuple(c.data(), 7));
  EXPECT_EQ(std::tuple(call.compute, call.alpha, call.beta),
            std::tuple(CUBLAS_COMPUTE_32F, 2.0, 3.0));
}

TEST(cublas, gets_a_column_major_result_unswapped_and_adjoints_as_flags) {
  const array a = ones(dtype::cf32, {3, 5});
  const array b = ones(dtype::cf32, {7, 5});
  array c = ones(dtype::cf32, {7, 3});
  const gemm_call call = call_for(conjugated(a), transposed(b), transposed(c), 5);
  EXPECT_EQ(std::tuple(call.m, call.n, call.a.data), std::tuple(3, 7, a.data()));
  EXPECT_EQ(std::tuple(call.a.operation, call.b.operation), std::tuple(CUBLAS_OP_C, CUBLAS_OP_N));
}

TEST(cublas, gets_each_mix_that_it_has_without_a_copy) {
  for (const auto& [in, out] : {std::pair(dtype::f16, dtype::f32),
                                {dtype::bf16, dtype::bf16},
                                {dtype::bf16, dtype::f32},
                                {dtype::f32, dtype::f32},
                                {dtype::f64, dtype::f64},
                                {dtype::cf64, dtype::cf64}}) {
    const array a = ones(in, {4, 4});
    array c = ones(out, {4, 4});
    const gemm_call call = call_for(a, a, c, 2, {.alpha = 0.5});
    EXPECT_EQ(std::tuple(call.a.data, call.c.data), std::tuple(a.data(), c.data())) << name(in);
  }
}

TEST(cublas, gets_a_batch_as_one_strided_call) {
  const array a = ones(dtype::bf16, {2, 4});
  const array b = ones(dtype::bf16, {6, 4, 3});
  array c = ones(dtype::bf16, {6, 2, 3});
  const gemm_call call = call_for(a, b, c, 4);
  EXPECT_EQ(std::tuple(call.members, call.a.stride, call.b.stride, call.c.stride),
            std::tuple(6, 12, 0, 6));
}

TEST(cublas, takes_a_shortcut_only_when_it_is_allowed) {
  const array row = ones(dtype::f16, {1, 3008});
  array c = ones(dtype::f16, {1, 1});
  using mezzo::compute;
  EXPECT_EQ(call_for(row, transposed(row), c, 3008).compute, CUBLAS_COMPUTE_32F);
  const gemm_call halves =
      call_for(row, transposed(row), c, 1024, {.alpha = 0.5, .compute = compute::half});
  EXPECT_EQ(std::tuple(halves.compute, halves.alpha), std::tuple(CUBLAS_COMPUTE_16F, 0.5));
  // A half would not hold this alpha.
  call_for(row, transposed(row), c, 3008 * 0x1p-30, {.alpha = 0x1p-30, .compute = compute::half});
  const array a = ones(dtype::f32, {2, 2});
  array wide = ones(dtype::f32, {2, 2});
  EXPECT_EQ(call_for(a, a, wide, 2, {.compute = compute::tf32}).compute,
            CUBLAS_COMPUTE_32F_FAST_TF32);
  EXPECT_EQ(call_for(a, a, wide, 2, {.compute = compute::half}).compute, CUBLAS_COMPUTE_32F);
}

TEST(cublas, multiplies_complex_halves_as_one_real_product) {
  const array a = ones(dtype::cf16, {3, 5});
  array c = ones(dtype::cf16, {3, 3});
  const gemm_call call = call_for(a, transposed(a), c, 5);
  EXPECT_EQ(std::tuple(call.m, call.n, call.k), std::tuple(6, 3, 10));
  EXPECT_EQ(std::tuple(call.a.type, call.b.data, call.c.type),
            std::tuple(CUDA_R_16F, a.data(), CUDA_R_32F));
}

TEST(cublas, gets_8_bit_floats_through_lt_where_it_can) {
  const array x = ones(dtype::f8e4m3fn, {2, 5, 32});
  const array w = ones(dtype::f8e5m2, {2, 16, 32});
  array c = ones(dtype::bf16, {2, 5, 16});
  const gemm_call call = call_for(x, transposed(w), c, 65, {.alpha = 2, .beta = 1});
  EXPECT_TRUE(call.through_lt && !call.fast_accumulation);
  EXPECT_EQ(std::tuple(call.a.data, call.b.data, call.members), std::tuple(w.data(), x.data(), 2));
  EXPECT_TRUE(
      call_for(x, transposed(w), c, 32, {.compute = mezzo::compute::fast_fp8}).fast_accumulation);

  emulator::settings().has_fp8_algorithms = false;
  EXPECT_EQ(call_for(x, transposed(w), c, 32).a.type, CUDA_R_16F);
  emulator::settings() = {};
  array square = ones(dtype::f32, {2, 16, 16});
  EXPECT_EQ(call_for(w, transposed(w), square, 32).a.type, CUDA_R_16F);
  const mezzo::device old{mezzo::device_kind::cuda, 1};
  const array there = ones(dtype::f8e4m3fn, {16, 16}, old);
  array result = ones(dtype::f32, {16, 16}, old);
  EXPECT_EQ(call_for(there, transposed(there), result, 16).a.type, CUDA_R_16F);
}

}  // namespace
