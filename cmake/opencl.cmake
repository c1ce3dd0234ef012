# The target opencl_bindings: Khronos's C++ bindings, for the tests and examples that use a device.
mezzo_find_for("the OpenCL tests and examples" OpenCL)
find_file(opencl_hpp CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
if(found AND NOT opencl_hpp)
  message(STATUS "Mezzo: leaving out the OpenCL tests and examples, since CL/opencl.hpp was not found")
elseif(found AND NOT CMAKE_CROSSCOMPILING)
  add_library(opencl_bindings INTERFACE)
  target_link_libraries(opencl_bindings INTERFACE OpenCL::OpenCL)
  target_compile_definitions(opencl_bindings INTERFACE
    CL_HPP_ENABLE_EXCEPTIONS CL_HPP_CL_1_2_DEFAULT_BUILD
    CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_HPP_TARGET_OPENCL_VERSION=120)
endif()
