// What the OpenCL tests share.
#pragma once

#include <CL/opencl.hpp>
#include <string>
#include <vector>

#include "unit/support.hpp"

namespace mezzo::test {

using opencl::first_device;
using doubles = std::vector<double>;

inline doubles fetched(const const_view& x) { return values_of(to(x, {})); }

inline ::cl::CommandQueue current_queue() {
  return ::cl::CommandQueue(opencl::current_queue(), true);
}
inline ::cl::Context current_context() { return current_queue().getInfo<CL_QUEUE_CONTEXT>(); }

/// Queues a kernel of the user's own, after Mezzo's header.
inline void run(const std::string& source, const char* name, std::size_t items,
                const std::vector<cl_mem>& buffers) {
  const ::cl::Program program(current_context(), std::string(opencl::header()) + source, true);
  ::cl::Kernel kernel(program, name);
  cl_uint next = 0;
  for (cl_mem each : buffers) kernel.setArg(next++, ::cl::Buffer(each, true));
  current_queue().enqueueNDRangeKernel(kernel, ::cl::NullRange, items);
}

}  // namespace mezzo::test
