#include "planted.hpp"

#include <array>

namespace {

struct arguments {
  planted which;
  int* numbers;
};

__device__ void reverse(const arguments& with) {
  __shared__ std::array<int, planted_threads> held;
  int* own = held.data() + threadIdx.x + (with.which == planted::shared_overrun ? 1 : 0);
  *own = with.numbers[threadIdx.x];
  if (with.which == planted::divergent_barrier && threadIdx.x == 40) return;
  if (with.which != planted::reversal_without_barrier) __syncthreads();
  with.numbers[threadIdx.x] = held[planted_threads - 1 - threadIdx.x];
}

__device__ void sum_groups(const arguments& with) {
  const unsigned group = threadIdx.x % 32 / 8;
  const unsigned mask = 0xffU << (8 * group);
  if (with.which == planted::absent_lane && threadIdx.x == 3) return;
  const int widest = with.which == planted::source_outside_mask ? 8 : 4;
  int& sum = with.numbers[threadIdx.x];
  for (unsigned turn = 0; turn <= group; ++turn) {
    for (int apart = 1; apart <= widest; apart *= 2) sum += __shfl_xor_sync(mask, sum, apart);
  }
}

__global__ void kernel(const arguments with) {
  if (with.which == planted::overrun) {
    with.numbers[threadIdx.x + 1] = 0;
  } else if (with.which >= planted::group_sums) {
    sum_groups(with);
  } else {
    reverse(with);
  }
}

}  // namespace

cudaError_t launch(planted which, int* numbers) {
  arguments given{which, numbers};
  void* address = &given;
  return cudaLaunchKernel(kernel, 1, planted_threads, &address, 0, nullptr);
}
