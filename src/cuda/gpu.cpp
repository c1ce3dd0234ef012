#include "cuda/gpu.hpp"

#include "core/fail.hpp"
#include "cuda/runtime.hpp"

namespace mezzo::cuda {

gpu::gpu(int index) : index_(index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "describe a GPU");
  architecture_ = (10 * properties.major) + properties.minor;
  name_ = properties.name;
  memory_bytes_ = properties.totalGlobalMem;
  has_pools_ = properties.memoryPoolsSupported != 0;
}

std::string gpu::description() const {
  return core::concat(name_, ", sm_", architecture_, ", ", memory_bytes_ >> 30, " GiB");
}

const pool* gpu::memory_pool() const {
  if (!has_pools_) return nullptr;
  return pool_.get([this] { return std::make_unique<pool>(index_, memory_bytes_ / 8); }).get();
}

const cublas& gpu::blas() const {
  return *blas_.get([] { return std::make_unique<cublas>(); });
}

}  // namespace mezzo::cuda
