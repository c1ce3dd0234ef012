// SDDMM. A group of lanes takes one run, four entries at a time, so that each pack of x serves four
// rows of y. The lanes' sums meet in a fixed tree of shuffles.
#include <cmath>
#include <cstdint>

#include "cuda/kernels/overflow.cuh"
#include "cuda/kernels/packs.cuh"
#include "cuda/kernels/threads.cuh"

namespace mezzo::cuda::kernels {
namespace {

constexpr int at_once = 4;

/// The real part, and the imaginary one if there are two.
template <class Real, std::size_t N, std::size_t Parts>
__device__ void add_products(const std::array<Real, N>& x, const std::array<Real, N>& y,
                             std::array<Real, Parts>& sum) {
#pragma unroll
  for (std::size_t i = 0; i < N; i += Parts) {
    sum[0] = std::fma(x[i], y[i], sum[0]);
    if constexpr (Parts == 2) {
      sum[0] = std::fma(-x[i + 1], y[i + 1], sum[0]);
      sum[1] = std::fma(x[i], y[i + 1], std::fma(x[i + 1], y[i], sum[1]));
    }
  }
}

/// This lane's share of the dot products for `count` entries, whose columns start at `columns`.
template <class T, int Parts>
__device__ auto shares(const sample_arguments& with, const std::byte* x,
                       const sparse::index* columns, int count, int lane) {
  using real = sum_for<T>;
  using stored = stored_pack<T, pack_size(sizeof(T))>;
  std::array<const std::byte*, at_once> y{};
#pragma unroll
  for (int e = 0; e < at_once; ++e) {
    if (e < count) y[e] = with.y + (columns[e] * with.y_step);
  }
  std::array<pack<real, Parts>, at_once> sums{};
  for (std::int64_t p = lane; count > 0 && p < with.packs; p += 1 << with.group_bits) {
    std::array<stored, at_once> right{};
#pragma unroll
    for (int e = 0; e < at_once; ++e) {
      if (e < count) right[e] = stored::at(y[e] + (p * sizeof(stored)));
    }
    const auto left = stored::at(x + (p * sizeof(stored))).template widened<real>();
#pragma unroll
    for (int e = 0; e < at_once; ++e)
      add_products(left, right[e].template widened<real>(), sums[e]);
  }
  return sums;
}

/// For the entries of a run that this lane has written.
template <class T>
__device__ __noinline__ void check_samples(const sample_arguments& with, gpu::run run, int lane) {
  using stored = stored_pack<T, pack_size(sizeof(T))>;
  for (std::int64_t e = run.first() + lane; e < run.first() + run.length(); e += at_once) {
    unsigned written = not_finite(load<float, 2>(with.out, {0, e, 0, with.complex_out ? 3U : 1U}));
    const std::byte* x = with.x + (run.row * with.x_step);
    const std::byte* y = with.y + (with.columns[e] * with.y_step);
    for (std::int64_t p = 0; written != 0 && p < 2 * with.packs; ++p) {
      const stored numbers = stored::at((p % 2 == 0 ? x : y) + (p / 2 * sizeof(stored)));
      if (not_finite(numbers.template widened<sum_for<T>>()) != 0) written = 0;
    }
    report_overflow(with.overflow, written, 0, false);
  }
}

template <class T, int Parts>
__global__ void __launch_bounds__(block_threads)
    sample_kernel(const __grid_constant__ sample_arguments with) {
  using real = sum_for<T>;
  const int group = 1 << with.group_bits;
  const int lane = static_cast<int>(threadIdx.x) & (group - 1);
  const std::int64_t task = thread_number() >> with.group_bits;
  const gpu::run run = task < with.run_count ? with.runs[task] : gpu::run{};
  const std::byte* x = with.x + (run.row * with.x_step);
  bool suspect = false;
  for (int done = 0; __any_sync(whole_warp, done < run.length()) != 0; done += at_once) {
    const int count = std::min(int{at_once}, run.length() - done);
    auto sums = shares<T, Parts>(with, x, with.columns + run.first() + done, count, lane);
    pack<real, 2> own{};
#pragma unroll
    for (int e = 0; e < at_once; ++e) {
#pragma unroll
      for (int p = 0; p < Parts; ++p) {
        for (int apart = 1; apart < group; apart *= 2) {
          sums[e][p] += __shfl_xor_sync(whole_warp, sums[e][p], apart);
        }
        own[p] = lane == e ? sums[e][p] : own[p];
      }
    }
    if (lane < count) {
      const place at{0, run.first() + done + lane, 0, with.complex_out ? 3U : 1U};
      store<real, 2>(with.out, at, own);
      suspect = suspect || may_overflow(with.overflow, own);
    }
  }
  if (suspect) check_samples<T>(with, run, lane);
}

}  // namespace

cudaError_t sample(const grid& on, const sample_arguments& arguments) {
  using kernel = void (*)(sample_arguments);
  const kernel chosen = with_part(arguments.part, [&](auto zero) -> kernel {
    using T = decltype(zero);
    if constexpr (std::integral<T>) {
      return nullptr;
    } else if constexpr (sizeof(T) == 1) {
      return sample_kernel<T, 1>;
    } else {
      return arguments.complex ? sample_kernel<T, 2> : sample_kernel<T, 1>;
    }
  });
  return launch(chosen, on, arguments);
}

}  // namespace mezzo::cuda::kernels
