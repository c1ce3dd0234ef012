#include "cuda/queue.hpp"

#include <algorithm>
#include <atomic>

#include "core/fail.hpp"
#include "core/scopes.hpp"
#include "cuda/platform.hpp"

namespace mezzo::cuda {
namespace {

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

struct marker final : core::marker {
  marker(int device, std::uint64_t from, bool in_a_graph)
      : gpu_index(device), queue_id(from), captured(in_a_graph) {
    check(cudaEventCreateWithFlags(&handle, cudaEventDisableTiming), "make an event");
  }
  marker(const marker&) = delete;
  marker& operator=(const marker&) = delete;
  ~marker() override {
    const using_device current(gpu_index);
    cudaEventDestroy(handle);
  }

  [[nodiscard]] bool done() const override {
    const cudaError_t status = ask(cudaEventQuery);
    if (status != cudaErrorNotReady) check(status, "ask after an event");
    return status == cudaSuccess;
  }

  void synchronize() const override { check(ask(cudaEventSynchronize), "wait for an event"); }

  cudaError_t ask(cudaError_t (*question)(cudaEvent_t)) const {
    if (captured) core::fail("event: it was recorded in a graph, so only a stream can wait for it");
    const using_device current(gpu_index);
    const relaxed_capture_mode relaxed;
    return question(handle);
  }

  int gpu_index;
  std::uint64_t queue_id;
  bool captured;
  cudaEvent_t handle = nullptr;
};

/// Synchronises the device and then frees. It is for memory that a CUDA graph may be using on any
/// stream, and for a device with no pool.
struct free_when_idle {
  const hardware& device;

  void operator()(void* memory) const noexcept {
    const using_device current(device.index());
    if (cudaDeviceSynchronize() == cudaSuccess) cudaFree(memory);
  }
};

/// The legacy default stream counts as capturing while any stream that it synchronises with is.
bool is_capturing(cudaStream_t stream) noexcept {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  return status == cudaErrorStreamCaptureImplicit ||
         (status == cudaSuccess && capture != cudaStreamCaptureStatusNone);
}

}  // namespace

session::session(const queue& held)
    : queue_(held), lock_(held.busy_), current_(held.gpu_.index()), pool_(held.gpu_.memory_pool()) {
  // This handle names a different stream in each thread, and streams must not share scratch.
  if (held.stream_ == cudaStreamPerThread && held.maker_ != std::this_thread::get_id()) {
    core::fail("stream: cudaStreamPerThread must be borrowed by each thread that uses it");
  }
}

session::~session() {
  if (pool_ != nullptr && !is_capturing(stream())) pool_->note_work(queue_.id_, stream());
}

queue::queue(const hardware& device, std::optional<void*> handle, const stream_options& options)
    : gpu_(device), id_(next_id()), owns_stream_(!handle), scratch_budget_(options.scratch_bytes) {
  if (handle) {
    stream_ = *handle != nullptr ? static_cast<cudaStream_t>(*handle) : cudaStreamLegacy;
    return;
  }
  const using_device current(gpu_.index());
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "make a stream");
}

queue::~queue() {
  if (!owns_stream_) return;
  const using_device current(gpu_.index());
  cudaStreamDestroy(stream_);
}

core::device_memory queue::allocate(std::int64_t bytes) const {
  const session held(*this);
  const relaxed_capture_mode relaxed;
  // During capture, a pool allocation would belong to the graph and exist only once it had run.
  const bool for_a_graph = capturing();
  const pool* from = for_a_graph ? nullptr : gpu_.memory_pool();
  const auto size = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
  void* memory = nullptr;
  const cudaError_t status =
      from != nullptr ? from->allocate(&memory, size, stream_) : cudaMalloc(&memory, size);
  if (status != cudaSuccess) {
    check(status, core::concat("allocate ", bytes, " bytes on ", name(where())));
  }
  const auto pooled = from != nullptr ? std::optional(from->note_work(id_, stream_)) : std::nullopt;
  core::device_memory result(
      static_cast<std::byte*>(memory),
      [&device = gpu_, pooled](void* freed) { release(device, freed, pooled); });
  if (for_a_graph) kept_for_graphs_.push_back(result);
  return result;
}

void queue::release(const hardware& device, void* memory,
                    std::optional<pool::usage> pooled) noexcept {
  const core::scope* chosen = core::innermost_scope({device_kind::cuda, device.index()});
  const auto& now = static_cast<const queue&>(chosen != nullptr ? *chosen->stream
                                                                : platform().usual(device.index()));
  const using_device current(device.index());
  if (is_capturing(now.stream_) || is_capturing(cudaStreamLegacy)) {
    const std::scoped_lock lock(now.busy_);
    now.kept_for_graphs_.emplace_back(static_cast<std::byte*>(memory), free_when_idle{device});
  } else if (pooled) {
    device.memory_pool()->release(memory, *pooled, now.id_, now.stream_);
  } else {
    free_when_idle{device}(memory);
  }
}

std::byte* queue::reserve(reusable_buffer& buffer, std::int64_t bytes) const {
  if (bytes == 0) return nullptr;
  if (bytes > buffer.bytes) {
    if (buffer.in_a_graph) kept_for_graphs_.push_back(buffer.memory);
    buffer = {};
    buffer.memory = allocate(core::room_to_grow(bytes));
    buffer.bytes = core::room_to_grow(bytes);
  }
  buffer.in_a_graph = buffer.in_a_graph || capturing();
  return buffer.memory.get();
}

void queue::clear(void* memory, std::int64_t bytes) const {
  if (bytes == 0) return;
  const session held(*this);
  check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory");
}

void queue::check_may_wait() const {
  if (!capturing()) return;
  core::fail(name(where()),
             ": a graph cannot capture a call that waits for the device, as those do that return a "
             "number, move data to or from the host, or first use a matrix's transpose");
}

void queue::upload(const void* host, void* memory, std::int64_t bytes) const {
  const session held(*this);
  check_may_wait();
  check(cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice, stream_), "copy to a GPU");
  synchronize();
}

void queue::download(const void* memory, void* host, std::int64_t bytes) const {
  const session held(*this);
  check_may_wait();
  check(cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, stream_), "copy from a GPU");
  synchronize();
}

void queue::synchronize() const {
  const using_device current(gpu_.index());
  check_may_wait();
  const relaxed_capture_mode relaxed;
  check(cudaStreamSynchronize(stream_), "finish a stream's work");
}

bool queue::capturing() const {
  const using_device current(gpu_.index());
  return is_capturing(stream_);
}

std::shared_ptr<const core::marker> queue::mark() const {
  const using_device current(gpu_.index());
  auto made = std::make_shared<marker>(gpu_.index(), id_, capturing());
  check(cudaEventRecord(made->handle, stream_), "record an event");
  return made;
}

void queue::wait(const core::marker& earlier) const {
  const session held(*this);
  const auto* ours = dynamic_cast<const marker*>(&earlier);
  // A CUDA graph cannot depend on work outside the capture, so that work must be done first.
  if (ours == nullptr || (!ours->captured && capturing())) return earlier.synchronize();
  if (ours->queue_id == id_) return;
  check(cudaStreamWaitEvent(stream_, ours->handle, 0), "order one stream after another");
}

}  // namespace mezzo::cuda
