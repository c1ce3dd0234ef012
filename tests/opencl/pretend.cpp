// Makes an OpenCL device claim to be another, when this is preloaded. MEZZO_PRETEND is one of
//   gpu     a GPU with its own memory, 32 KiB of local memory, and no exact division
//   frugal  the same with no doubles, subnormals or fused multiply-add, and with small limits
//   broken  a device whose compiler rejects everything
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace {

bool is(std::string_view pretence) {
  const char* chosen = std::getenv("MEZZO_PRETEND");
  return chosen != nullptr && chosen == pretence;
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  // Naming the loader's function keeps the loader among this library's needs.
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

template <class T>
void answer(void* room, T value) {
  std::memcpy(room, &value, sizeof value);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info which, size_t size, void* value,
                       size_t* used) {
  const cl_int status = real(clGetDeviceInfo, "clGetDeviceInfo")(device, which, size, value, used);
  if (status != CL_SUCCESS || value == nullptr || is("broken")) return status;
  const bool frugal = is("frugal");
  switch (which) {
    case CL_DEVICE_TYPE: answer<cl_device_type>(value, CL_DEVICE_TYPE_GPU); break;
    case CL_DEVICE_HOST_UNIFIED_MEMORY: answer<cl_bool>(value, CL_FALSE); break;
    case CL_DEVICE_LOCAL_MEM_SIZE: answer<cl_ulong>(value, frugal ? 2048 : 32'768); break;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: answer<size_t>(value, frugal ? 16 : 256); break;
    case CL_DEVICE_SINGLE_FP_CONFIG:
      answer<cl_device_fp_config>(
          value, CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | (frugal ? 0 : CL_FP_DENORM | CL_FP_FMA));
      break;
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
      if (frugal) answer<cl_ulong>(value, 1 << 20);
      break;
    case CL_DEVICE_EXTENSIONS:
      if (frugal) std::memset(value, 0, size);
      break;
    default: break;
  }
  return status;
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* /*lengths*/, cl_int* status) {
  std::vector<const char*> all{is("broken")   ? "#error a planted fault\n"
                               : is("frugal") ? "#define double has_no_doubles\n"
                                              : "\n"};
  all.insert(all.end(), texts, texts + count);
  return real(clCreateProgramWithSource, "clCreateProgramWithSource")(context, count + 1,
                                                                      all.data(), nullptr, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
  const std::string all = options + std::string(is("frugal") ? " -cl-denorms-are-zero" : "");
  return real(clBuildProgram, "clBuildProgram")(program, count, devices, all.c_str(), notify, data);
}

#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
