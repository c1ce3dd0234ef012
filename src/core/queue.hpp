// A device's memory, and the order of its work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <mezzo/device.hpp>
#include <mezzo/stream.hpp>

namespace mezzo::core {

/// A point in a queue's work.
class marker {
 public:
  virtual ~marker() = default;

  [[nodiscard]] virtual bool done() const = 0;
  virtual void synchronize() const = 0;
};

/// It may be dropped while work that uses it is still queued.
using device_memory = std::shared_ptr<std::byte>;

/// What a device may lack.
enum class ability : std::uint8_t { doubles, reproducible_bits };

/// The defaults suit a device whose work is done when each call returns.
class queue {
 public:
  virtual ~queue() = default;

  [[nodiscard]] virtual device where() const = 0;
  [[nodiscard]] virtual void* handle() const { return nullptr; }

  /// Why it lacks the ability, or nothing if it has it.
  [[nodiscard]] virtual std::string why_not(ability /*wanted*/) const { return {}; }

  /// What is wrong with using the bytes from `first` to `end`, as far as the device can tell.
  [[nodiscard]] virtual std::string fault_in(std::uintptr_t /*first*/, std::uintptr_t /*end*/,
                                             bool /*written*/) const {
    return {};
  }

  /// The host's memory as the device's own, or null if it never shares any. It throws if it cannot
  /// share this. Dropping the result waits for the device.
  [[nodiscard]] virtual device_memory share(void* /*host*/, std::int64_t /*bytes*/) const {
    return nullptr;
  }

  /// Never null. Throws mezzo::error if there is no room.
  [[nodiscard]] virtual device_memory allocate(std::int64_t bytes) const = 0;
  virtual void clear(void* memory, std::int64_t bytes) const = 0;

  /// These two follow the queued work, and are done when they return.
  virtual void upload(const void* host, void* memory, std::int64_t bytes) const = 0;
  virtual void download(const void* memory, void* host, std::int64_t bytes) const = 0;

  virtual void synchronize() const {}
  [[nodiscard]] virtual bool capturing() const { return false; }

  /// Null if there is nothing to wait for.
  [[nodiscard]] virtual std::shared_ptr<const marker> mark() const { return nullptr; }
  virtual void wait(const marker& earlier) const { earlier.synchronize(); }
};

/// The devices of one kind.
class platform {
 public:
  virtual ~platform() = default;

  [[nodiscard]] virtual int count() const = 0;
  /// Why the count is zero.
  [[nodiscard]] virtual std::string absence() const { return {}; }
  [[nodiscard]] virtual std::string describe(int index) const = 0;

  /// A back end on the caller's queue, or on a new one.
  [[nodiscard]] virtual std::shared_ptr<const backend> open(
      int index, std::optional<void*> handle, const stream_options& options) const = 0;

  /// Waits for all of the device's work that it can know of.
  virtual void synchronize(int /*index*/) const {}

  /// The default stream, which lasts as long as the process.
  [[nodiscard]] virtual const backend& usual(int index) const = 0;
};

}  // namespace mezzo::core
