// Shares out a device's scratch memory.
#pragma once

#include <cstdint>
#include <utility>

#include "core/memory.hpp"

namespace mezzo::core {

class scratch_layout {
 public:
  static constexpr std::int64_t alignment = 256;

  /// Returns the offset of the new part.
  std::int64_t add(std::int64_t bytes) {
    return std::exchange(bytes_, bytes_ + round_up(bytes, alignment));
  }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

}  // namespace mezzo::core
