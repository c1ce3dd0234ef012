// Stands in for the rest of this folder in a build without OpenCL's headers.
#include "core/no_devices.hpp"
#include "opencl/platform.hpp"

namespace mezzo::opencl {

constexpr std::string_view reason = "Mezzo was built without OpenCL";

const core::platform& platform() {
  static constinit const core::no_devices only(reason);
  return only;
}

device device_of(cl_command_queue /*commands*/) { core::fail(reason); }
std::span<std::byte> addresses_in(cl_mem /*buffer*/) { core::fail(reason); }
location location_of(const void* /*memory*/) { core::fail(reason); }
std::shared_ptr<void> map_bytes(const core::backend& /*on*/, const void* /*memory*/,
                                std::int64_t /*bytes*/, bool /*writable*/) {
  core::fail(reason);
}

}  // namespace mezzo::opencl
