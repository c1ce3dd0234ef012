// The words in a device's memory that one stream's kernels use as overflow flags.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"

namespace mezzo::core {

/// A word that is given back may still be written by a queued kernel. That is harmless, since its
/// next user is on the same stream, and so comes later, with another serial.
class flag_pool {
 public:
  /// Words are allocated, and read back, this many at a time.
  static constexpr std::int64_t page_words = 256;

  /// One word, until it is destroyed.
  class lease {
   public:
    /// `stream` is the pool's own.
    lease(std::shared_ptr<flag_pool> pool, const backend& stream);
    lease(const lease&) = delete;
    lease& operator=(const lease&) = delete;
    ~lease();

    [[nodiscard]] overflow_flag flag() const {
      return {reinterpret_cast<std::uint64_t*>(page_.get()) + offset_, serial_};
    }
    [[nodiscard]] bool belongs_to(const backend& stream) const { return stream.flags == pool_; }
    [[nodiscard]] const device_memory& page() const { return page_; }

   private:
    friend class flag_pool;

    std::shared_ptr<flag_pool> pool_;
    std::int64_t index_;
    device_memory page_;
    std::int64_t offset_;
    std::uint64_t serial_;
  };

  /// Reads the flags of finished work, with one download for each page.
  class reader {
   public:
    explicit reader(const backend& stream) : stream_(stream) {}

    /// An OpenCL queue cannot read the memory of another context.
    [[nodiscard]] bool reaches(const lease& word) const;
    [[nodiscard]] bool is_raised(const lease& word);

    /// Downloads a page, unless it has been. This waits for the stream's work.
    const std::array<std::uint64_t, page_words>& read(const device_memory& page);

   private:
    const backend& stream_;
    std::map<device_memory, std::array<std::uint64_t, page_words>> pages_;
  };

 private:
  std::mutex busy_;
  std::vector<device_memory> pages_;
  std::vector<std::int64_t> free_;  ///< It has room for every word, so giving one back cannot fail.
  std::uint64_t last_serial_ = 0;
};

}  // namespace mezzo::core
