// Living with the caller's own OpenCL code: its queues, its buffers and its kernels. This needs
// none of OpenCL's headers, and agrees with them.
#pragma once

#include <cstdint>
#include <string_view>

#include <mezzo/device.hpp>
#include <mezzo/export.hpp>
#include <mezzo/stream.hpp>
#include <mezzo/view.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): the names are OpenCL's.
using cl_command_queue = struct _cl_command_queue*;
using cl_mem = struct _cl_mem*;
// NOLINTEND(bugprone-reserved-identifier)

namespace mezzo::opencl {

inline constexpr device first_device{device_kind::opencl, 0};

/// A stream on the caller's queue, which it retains. The queue must run its commands in order.
/// While the stream is current, new arrays are in the queue's context, and operands must be.
[[nodiscard]] MEZZO_API stream borrow(cl_command_queue commands,
                                      const stream_options& options = {});

/// That of the device's current stream, for the caller's own commands.
[[nodiscard]] MEZZO_API cl_command_queue current_queue(device where = first_device);

/// The caller's buffer as an array whose first element is `offset` bytes in. It is not retained.
/// Throws if any element is outside it.
[[nodiscard]] MEZZO_API view wrap(cl_mem buffer, std::int64_t offset, dtype type, const dims& shape,
                                  const dims& strides, device where = first_device);

/// The same, row-major.
[[nodiscard]] inline view wrap(cl_mem buffer, std::int64_t offset, dtype type, const dims& shape,
                               device where = first_device) {
  return wrap(buffer, offset, type, shape, row_major_strides(shape), where);
}

struct location {
  cl_mem buffer;
  std::int64_t offset;  ///< In bytes.
};

/// Where a view's first element is, for the caller's own commands. The buffer is not retained. For
/// a sub-buffer it is the parent, and for an empty view it may be null.
[[nodiscard]] MEZZO_API location locate(const const_view& x);

/// The text of <mezzo/opencl/narrow.h>, to put before the source of a program.
[[nodiscard]] MEZZO_API std::string_view header();

}  // namespace mezzo::opencl
