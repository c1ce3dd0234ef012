// A CUDA stream with its memory. `platform.cpp` adds the operations.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "core/backend.hpp"
#include "core/float_mode.hpp"
#include "core/scratch_layout.hpp"
#include "cuda/hardware.hpp"
#include "cuda/runtime.hpp"

namespace mezzo::cuda {

class queue : public core::backend {
 public:
  /// Creates and owns a new stream if `handle` is absent.
  queue(const hardware& device, std::optional<void*> handle, const stream_options& options);
  queue(const queue&) = delete;
  queue& operator=(const queue&) = delete;
  ~queue() override;

  [[nodiscard]] device where() const final { return {device_kind::cuda, gpu_.index()}; }
  [[nodiscard]] void* handle() const final { return stream_; }

  [[nodiscard]] core::device_memory allocate(std::int64_t bytes) const final;
  void clear(void* memory, std::int64_t bytes) const final;
  void upload(const void* host, void* memory, std::int64_t bytes) const final;
  void download(const void* memory, void* host, std::int64_t bytes) const final;

  void synchronize() const final;
  [[nodiscard]] bool capturing() const final;
  [[nodiscard]] std::shared_ptr<const core::marker> mark() const final;
  void wait(const core::marker& earlier) const final;

  /// Throws during CUDA graph capture, which a wait would invalidate.
  void check_may_wait() const;

 private:
  friend class session;

  /// A buffer that successive calls reuse. It grows on demand.
  struct reusable_buffer {
    core::device_memory memory;
    std::int64_t bytes = 0;
    bool in_a_graph = false;
  };

  std::byte* reserve(reusable_buffer& buffer, std::int64_t bytes) const;
  static void release(const hardware& device, void* memory,
                      std::optional<pool::usage> pooled) noexcept;

  const hardware& gpu_;
  std::uint64_t id_;
  cudaStream_t stream_ = nullptr;
  bool owns_stream_;
  std::int64_t scratch_budget_;
  std::thread::id maker_ = std::this_thread::get_id();

  mutable std::recursive_mutex busy_;
  mutable reusable_buffer scratch_;
  mutable reusable_buffer workspace_;
  /// A CUDA graph may be replayed at any time, so memory that it may use lives as long as the
  /// stream.
  mutable std::vector<core::device_memory> kept_for_graphs_;
};

/// Locks a queue, and makes its device current, for the length of one call.
class session {
 public:
  explicit session(const queue& held);
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session();

  [[nodiscard]] const queue& memory() const { return queue_; }
  [[nodiscard]] const hardware& device() const { return queue_.gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return queue_.stream_; }
  [[nodiscard]] std::int64_t scratch_budget() const { return queue_.scratch_budget_; }

  /// Aligned to 256 bytes. Each request reuses the memory of the previous one.
  [[nodiscard]] std::byte* scratch(std::int64_t bytes) const {
    return queue_.reserve(queue_.scratch_, bytes);
  }
  /// Like `scratch`, but a separate buffer, for cuBLAS.
  [[nodiscard]] std::byte* workspace(std::int64_t bytes) const {
    return queue_.reserve(queue_.workspace_, bytes);
  }

 private:
  const queue& queue_;
  std::scoped_lock<std::recursive_mutex> lock_;
  using_device current_;
  const pool* pool_;
  core::default_float_mode mode_;
};

}  // namespace mezzo::cuda
