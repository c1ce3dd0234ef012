// Shares out a device's scratch memory.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>

#include "core/memory.hpp"

namespace mezzo::core {

/// What to allocate for so many bytes of scratch. It rises in steps of an eighth or more, so that
/// slowly growing requests seldom allocate.
constexpr std::int64_t room_to_grow(std::int64_t bytes) {
  return round_up(bytes, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes) / 8) + 1);
}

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
