// What a file's name says about its compression.
#pragma once

#include <filesystem>

#include "io/text_line.hpp"

namespace mezzo::io {

inline bool ends_in_gz(const std::filesystem::path& path) {
  return matches(path.extension().native(), ".gz");
}

inline std::filesystem::path without_gz(const std::filesystem::path& path) {
  return ends_in_gz(path) ? path.stem() : path;
}

}  // namespace mezzo::io
