// What the streams of one GPU share.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/lazy.hpp"
#include "cuda/cublas.hpp"

namespace mezzo::cuda {

/// Making one sets nothing up on the device. It lasts as long as the process.
class gpu {
 public:
  explicit gpu(int index);

  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int architecture() const { return architecture_; }  ///< 90 for sm_90.
  [[nodiscard]] std::string description() const;

  /// Null if the device has no stream-ordered allocator.
  [[nodiscard]] cudaMemPool_t pool() const;
  [[nodiscard]] const cublas& blas() const;

  /// Who has been giving it work. While `turn` stays the same, only one stream has.
  struct usage {
    std::uint64_t stream = 0;
    std::uint64_t turn = 0;

    friend bool operator==(const usage&, const usage&) = default;
  };
  usage note_use(std::uint64_t stream) const;
  [[nodiscard]] usage last_use() const;

 private:
  int index_;
  int architecture_;
  std::string name_;
  std::size_t memory_bytes_;
  bool has_pools_;
  core::lazy<cudaMemPool_t> pool_;
  core::lazy<std::unique_ptr<cublas>> blas_;
  mutable std::mutex noting_;
  mutable usage usage_;
};

}  // namespace mezzo::cuda
