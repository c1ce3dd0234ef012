// Combines the partial results of long rows' runs. A thread takes two columns of one join.
#include <cstdint>

#include "cuda/kernels/overflow.cuh"
#include "cuda/kernels/rows.cuh"
#include "cuda/kernels/threads.cuh"
#include "cuda/kernels/totals.cuh"

namespace mezzo::cuda::kernels {
namespace {

constexpr int fan_in = gpu::join::fan_in;

/// Adds in a binary tree. Missing inputs are -0, which changes no sum.
template <class Real>
__device__ Real sum_of(const Real* first, std::int64_t step, int count) {
  pack<Real, fan_in> sums;
#pragma unroll
  for (int i = 0; i < fan_in; ++i) sums[i] = i < count ? first[i * step] : -Real{0};
#pragma unroll
  for (int apart = 1; apart < fan_in; apart *= 2) {
#pragma unroll
    for (int i = 0; i < fan_in; i += 2 * apart) sums[i] += sums[i + apart];
  }
  return sums[0];
}

template <class Real>
__device__ int best_of(const Real* first, std::int64_t step, int count) {
  int best = 0;
  for (int i = 1; i < count; ++i) best = beats(first[i * step], first[best * step]) ? i : best;
  return best;
}

template <class Real>
__global__ void __launch_bounds__(block_threads)
    join_kernel(const __grid_constant__ join_arguments with) {
  const row_results& out = with.out;
  const int pairs = (out.numbers + 1) / 2;
  if (thread_number() / pairs >= with.count) return;
  const gpu::join job = with.joins[thread_number() / pairs];
  const int first = 2 * static_cast<int>(thread_number() % pairs);
  const std::int64_t step = with.slots_apart * out.partial_step;
  const auto count = static_cast<int>(job.sums);
  pack<Real, 2> totals{};
  unsigned non_finite_operands = 0;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    if (first + i >= out.numbers) continue;
    const std::int64_t start = (std::int64_t{job.slot} * out.partial_step) + first + i;
    Real* sums = static_cast<Real*>(out.partials) + start;
    const std::int64_t best = out.reduce.selects ? best_of(sums, step, count) * step : 0;
    totals[i] = out.reduce.selects ? sums[best] : sum_of(sums, step, count);
    for (int run = 0; !std::isfinite(totals[i]) && run < count; ++run) {
      non_finite_operands |= std::isfinite(sums[run * step]) ? 0 : 1U << i;
    }
    sums[0] = totals[i];
    if (out.winners == nullptr) continue;
    out.partial_winners[start] = out.partial_winners[start + best];
    if (job.row_length > 0) write_winner(out, job.row, first + i, out.partial_winners[start]);
  }
  if (job.row_length > 0) write_row<Real, Real, 2>(out, job.row, job.row_length, first, totals);
  if (!may_overflow(out.overflow, totals)) return;
  const place at{0, job.row, first, before<2>(first, out.numbers)};
  const unsigned written = job.row_length > 0 ? not_finite_in_row<2>(out, at) : not_finite(totals);
  report_overflow(out.overflow, written, non_finite_operands, out.complex);
}

}  // namespace

cudaError_t join(const grid& on, const join_arguments& arguments, bool wide) {
  return launch(wide ? join_kernel<double> : join_kernel<float>, on, arguments);
}

}  // namespace mezzo::cuda::kernels
