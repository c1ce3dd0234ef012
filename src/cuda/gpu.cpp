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

cudaMemPool_t gpu::pool() const {
  if (!has_pools_) return nullptr;
  return pool_.get([this] {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, index_};
    cudaMemPool_t made = nullptr;
    check(cudaMemPoolCreate(&made, &properties), "make a memory pool");
    // Beyond this, freed memory goes back to the driver, for other libraries to use.
    std::uint64_t kept = memory_bytes_ / 8;
    check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &kept),
          "set up a memory pool");
    return made;
  });
}

const cublas& gpu::blas() const {
  return *blas_.get([] { return std::make_unique<cublas>(); });
}

gpu::usage gpu::note_use(std::uint64_t stream) const {
  const std::scoped_lock lock(noting_);
  if (usage_.stream != stream) usage_ = {stream, usage_.turn + 1};
  return usage_;
}

gpu::usage gpu::last_use() const {
  const std::scoped_lock lock(noting_);
  return usage_;
}

}  // namespace mezzo::cuda
