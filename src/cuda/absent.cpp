// Stands in for the rest of this folder in a build without nvcc.
#include "core/no_devices.hpp"
#include "cuda/platform.hpp"

const mezzo::core::platform& mezzo::cuda::platform() {
  static constinit const core::no_devices only("Mezzo was built without CUDA");
  return only;
}
