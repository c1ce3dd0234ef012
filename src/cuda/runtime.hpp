// Error checks and scope guards for the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace mezzo::cuda {

/// Throws mezzo::error, with `what` in the message, unless the status is success.
void check(cudaError_t status, std::string_view what);

/// Makes a device current until the end of the scope. If that fails, so will the next call.
class using_device {
 public:
  explicit using_device(int index) noexcept;
  using_device(const using_device&) = delete;
  using_device& operator=(const using_device&) = delete;
  ~using_device();

 private:
  void* callers_context_ = nullptr;
  bool changed_ = false;
};

/// Switches this thread to relaxed capture mode, so that allocating memory or querying an event
/// does not invalidate a graph capture in progress.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() noexcept { cudaThreadExchangeStreamCaptureMode(&other_); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;
  ~relaxed_capture_mode() { cudaThreadExchangeStreamCaptureMode(&other_); }

 private:
  cudaStreamCaptureMode other_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace mezzo::cuda
