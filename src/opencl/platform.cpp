#include "opencl/platform.hpp"

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "core/fail.hpp"
#include "core/lazy.hpp"
#include "opencl/operations.hpp"
#include "opencl/queue.hpp"
#include "opencl/signal_handler_guard.hpp"

namespace mezzo::opencl {
namespace {

class backend final : public queue {
 public:
  using queue::queue;

  void spmm(const core::spmm_problem& problem) const override {
    const gpu::resident_matrix a = gpu::upload(problem.a, problem.out.winners.has_value(), *this);
    opencl::spmm(session(*this), problem, a);
  }
  void sddmm(const core::sddmm_problem& problem) const override {
    const gpu::resident_pattern a = gpu::upload_pattern(problem.a, *this);
    opencl::sddmm(session(*this), problem, a);
  }
  void graph(const core::graph_problem& problem) const override {
    const gpu::resident_graph a = gpu::upload(problem, *this);
    opencl::graph(session(*this), problem, a);
  }
  void prepare(const core::spmm_signature& product) const override {
    gpu::upload(product.a, false, *this);
  }
  void gemm(std::span<const core::gemm_problem> problems) const override {
    opencl::gemm(session(*this), problems);
  }
  void decode(const core::decode_problem& problem) const override {
    opencl::decode(session(*this), problem);
  }
  void finish(const core::matrix& sums, const core::epilogue& out) const override {
    if (out.by.beta != 0.0) update({out.c, sums, {out.by.type, out.by.beta, 1}});
    opencl::finish(session(*this), sums, out);
  }
  void update(const core::update_problem& problem) const override {
    opencl::update(session(*this), problem);
  }
  void rotate(const core::rotate_problem& problem) const override {
    opencl::rotate(session(*this), problem);
  }
  void swap(const core::swap_problem& problem) const override { exchange(session(*this), problem); }
  [[nodiscard]] std::complex<double> reduce(const core::reduce_problem& problem) const override {
    return opencl::reduce(session(*this), problem);
  }
  [[nodiscard]] std::int64_t find(const core::find_problem& problem) const override {
    return opencl::find(session(*this), problem);
  }
  void convert(const core::convert_problem& problem) const override {
    opencl::convert(session(*this), problem);
  }
};

/// The items from an OpenCL call of the form `list(capacity, items, count)`. Empty if the call
/// fails, as it does when there are none.
template <class Item, class List>
std::vector<Item> listed(const List& list) {
  cl_uint count = 0;
  if (list(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Item> items(count);
  if (list(count, items.data(), nullptr) != CL_SUCCESS) items.clear();
  return items;
}

/// A device, with the context and the default stream that Mezzo makes when they are first needed.
struct member {
  member(cl_device_id id, int index) : device(id, index) {}

  [[nodiscard]] shared<cl_command_queue> new_queue() const {
    cl_int status = CL_SUCCESS;
    cl_context own = context.get([&] {
      const std::array<cl_context_properties, 3> properties{
          CL_CONTEXT_PLATFORM,
          reinterpret_cast<cl_context_properties>(
              ask<cl_platform_id>(cl().clGetDeviceInfo, device.id, CL_DEVICE_PLATFORM)),
          0};
      cl_context made =
          cl().clCreateContext(properties.data(), 1, &device.id, nullptr, nullptr, &status);
      check(status, "make a context");
      return made;
    });
    cl_command_queue made = cl().clCreateCommandQueue(own, device.id, 0, &status);
    check(status, "make a queue");
    return adopt(made, cl().clReleaseCommandQueue);
  }

  hardware device;
  core::lazy<cl_context> context;
  core::lazy<std::unique_ptr<backend>> usual;
};

class all_devices final : public core::platform {
 public:
  all_devices() : absence_(loaded().absence) {
    if (!absence_.empty()) return;
    const signal_handler_guard handlers;
    const auto platforms = listed<cl_platform_id>(cl().clGetPlatformIDs);
    absence_ = platforms.empty() ? "the OpenCL loader finds no platform"
                                 : "no OpenCL platform has a device";
    for (cl_platform_id each : platforms) {
      for (cl_device_id id : listed<cl_device_id>([&](auto... rest) {
             return cl().clGetDeviceIDs(each, CL_DEVICE_TYPE_ALL, rest...);
           })) {
        add(id);
      }
    }
  }

  [[nodiscard]] int count() const override { return static_cast<int>(members_.size()); }
  [[nodiscard]] std::string absence() const override { return absence_; }
  [[nodiscard]] std::string describe(int index) const override {
    return members_[index].device.description();
  }

  [[nodiscard]] std::shared_ptr<const core::backend> open(
      int index, std::optional<void*> handle, const stream_options& options) const override {
    const member& chosen = members_[index];
    return std::make_shared<backend>(
        chosen.device,
        handle ? borrowed(static_cast<cl_command_queue>(*handle), index) : chosen.new_queue(),
        options);
  }

  void synchronize(int index) const override { finish_all(members_[index].device); }

  [[nodiscard]] const core::backend& usual(int index) const override {
    const member& chosen = members_[index];
    return *chosen.usual.get([&] {
      return std::make_unique<backend>(chosen.device, chosen.new_queue(), stream_options{});
    });
  }

  [[nodiscard]] device device_of(cl_command_queue commands) const {
    if (commands == nullptr) core::fail("stream: the OpenCL queue is null");
    auto* id = ask<cl_device_id>(cl().clGetCommandQueueInfo, commands, CL_QUEUE_DEVICE);
    while (auto* whole = ask<cl_device_id>(cl().clGetDeviceInfo, id, CL_DEVICE_PARENT_DEVICE))
      id = whole;
    for (const member& each : members_) {
      if (each.device.id == id) return each.device.where();
    }
    core::fail("stream: the queue's device is not one that Mezzo can use");
  }

 private:
  /// One broken driver must not hide the others' devices.
  void add(cl_device_id id) try {
    const std::string_view fault = hardware::fault_of(id);
    if (fault.empty()) {
      members_.emplace_back(id, count());
    } else {
      absence_ =
          core::concat(ask<std::string>(cl().clGetDeviceInfo, id, CL_DEVICE_NAME), " ", fault);
    }
  } catch (const error& e) {
    absence_ = e.what();
  }

  [[nodiscard]] shared<cl_command_queue> borrowed(cl_command_queue commands, int index) const {
    if (const device owner = device_of(commands); owner.index != index) {
      core::fail("stream: the queue is on ", name(owner), ", not opencl:", index);
    }
    if ((ask<cl_command_queue_properties>(cl().clGetCommandQueueInfo, commands,
                                          CL_QUEUE_PROPERTIES) &
         CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      core::fail("stream: the queue may run its commands out of order; Mezzo needs them in order");
    }
    check(cl().clRetainCommandQueue(commands), "keep a queue");
    return adopt(commands, cl().clReleaseCommandQueue);
  }

  std::string absence_;
  std::deque<member> members_;
};

const all_devices& everything() {
  // Never destroyed, as a runtime may unload first.
  static const auto* const only = new all_devices;
  return *only;
}

}  // namespace

const core::platform& platform() { return everything(); }

device device_of(cl_command_queue commands) { return everything().device_of(commands); }

std::span<std::byte> addresses_in(cl_mem buffer) {
  if (buffer == nullptr) core::fail("wrap: the buffer is null");
  const auto question = cl().clGetMemObjectInfo;
  if (ask<cl_mem_object_type>(question, buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    core::fail("wrap: it is an image, not a buffer");
  }
  if ((ask<cl_mem_flags>(question, buffer, CL_MEM_FLAGS) & CL_MEM_WRITE_ONLY) != 0) {
    core::fail("wrap: the buffer is CL_MEM_WRITE_ONLY, but Mezzo's kernels may read their outputs");
  }
  return {address_of(buffer), ask<std::size_t>(question, buffer, CL_MEM_SIZE)};
}

location location_of(const void* memory) {
  const buffer_byte at = resolve(reinterpret_cast<std::uintptr_t>(memory)).value_or(buffer_byte{});
  return {at.buffer, at.offset};
}

std::shared_ptr<void> map_bytes(const core::backend& on, const void* memory, std::int64_t bytes,
                                bool writable) {
  return static_cast<const queue&>(on).map(memory, bytes, writable);
}

}  // namespace mezzo::opencl
