#include "cuda/pool.hpp"

#include "cuda/runtime.hpp"

namespace mezzo::cuda {

pool::pool(int device, std::uint64_t kept_bytes) {
  const relaxed_capture_mode relaxed;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  constexpr std::string_view what = "make a memory pool";
  check(cudaMemPoolCreate(&handle_, &properties), what);
  check(cudaMemPoolSetAttribute(handle_, cudaMemPoolAttrReleaseThreshold, &kept_bytes), what);
  check(cudaStreamCreateWithFlags(&freeing_, cudaStreamNonBlocking), what);
  check(cudaEventCreateWithFlags(&last_call_, cudaEventDisableTiming), what);
  check(cudaEventCreateWithFlags(&now_, cudaEventDisableTiming), what);
}

pool::usage pool::note_work(std::uint64_t stream_id, cudaStream_t stream) const noexcept {
  const std::scoped_lock lock(busy_);
  if (usage_.stream_id != stream_id) {
    usage_ = {stream_id, usage_.turn + 1};
    cudaStreamWaitEvent(freeing_, last_call_, 0);
  }
  if (stream != cudaStreamLegacy) cudaEventRecord(last_call_, stream);
  return usage_;
}

cudaError_t pool::allocate(void** memory, std::size_t bytes, cudaStream_t stream) const {
  const cudaError_t first = cudaMallocFromPoolAsync(memory, bytes, handle_, stream);
  if (first != cudaErrorMemoryAllocation) return first;
  {
    // The pool's blocks may still be waiting to be freed on another stream.
    const std::scoped_lock lock(busy_);
    cudaStreamWaitEvent(freeing_, last_call_, 0);
    cudaStreamCaptureStatus capture{};
    if (cudaStreamIsCapturing(cudaStreamLegacy, &capture) == cudaSuccess) follow(cudaStreamLegacy);
  }
  cudaGetLastError();
  for (cudaStream_t each : {stream, freeing_}) {
    if (const cudaError_t status = cudaStreamSynchronize(each); status != cudaSuccess)
      return status;
  }
  cudaMemPoolTrimTo(handle_, 0);
  return cudaMallocFromPoolAsync(memory, bytes, handle_, stream);
}

void pool::follow(cudaStream_t stream) const noexcept {
  cudaEventRecord(now_, stream);
  cudaStreamWaitEvent(freeing_, now_, 0);
}

void pool::release(void* memory, usage made, std::uint64_t stream_id,
                   cudaStream_t stream) const noexcept {
  const std::scoped_lock lock(busy_);
  const relaxed_capture_mode relaxed;
  if (made == usage_ && made.stream_id == stream_id) {
    cudaFreeAsync(memory, stream);
    if (stream != cudaStreamLegacy) cudaEventRecord(last_call_, stream);
    return;
  }
  cudaStreamWaitEvent(freeing_, last_call_, 0);
  follow(stream);
  if (stream != cudaStreamLegacy) follow(cudaStreamLegacy);
  cudaFreeAsync(memory, freeing_);
}

}  // namespace mezzo::cuda
