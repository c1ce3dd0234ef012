// Builds kernels when they are first wanted, and keeps them.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "opencl/hardware.hpp"

namespace mezzo::opencl {

/// A file in kernels/, and the macros that it needs. The names must be literals.
struct recipe {
  std::string_view file;
  bool wide = false;  ///< Whether it sums in doubles.
  std::vector<std::pair<std::string_view, std::int64_t>> macros = {};

  friend auto operator<=>(const recipe&, const recipe&) = default;
};

/// Its arguments are part of it, so threads must take turns from setting them to queueing it.
struct kernel {
  cl_kernel handle = nullptr;
  mutable std::mutex busy;
};

/// Those of one device in one context.
class programs {
 public:
  /// They last as long as the process, and so does the context.
  static const programs& of(cl_context context, cl_device_id id, const hardware& device);

  /// `id` is the device, or a part of it.
  programs(cl_context context, cl_device_id id, const hardware& device);

  /// Throws, with the compiler's log, if it does not build. The name must be a literal.
  [[nodiscard]] const kernel& find(const recipe& from, const char* name) const;

 private:
  struct program {
    shared<cl_program> handle;
    std::map<std::string_view, kernel> kernels;
  };

  [[nodiscard]] shared<cl_program> build(const recipe& from) const;

  cl_context context_;
  cl_device_id id_;
  const hardware& device_;
  mutable std::mutex busy_;
  mutable std::map<recipe, program> built_;
};

}  // namespace mezzo::opencl
