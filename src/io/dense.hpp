// Turns the bytes of a binary file into an array.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <mezzo/io.hpp>

#include "io/input_file.hpp"

namespace mezzo::io {

struct slice {
  int axis;
  index_range kept;

  /// Throws unless the shape has those indices.
  [[nodiscard]] dims of(const dims& shape) const;
};

/// The whole of a row-major array, or a slice of it, is made of runs. This calls `take(first,
/// count)` for each, in elements.
void for_each_run_in(const dims& shape, const std::optional<slice>& part,
                     const std::function<void(std::int64_t, std::int64_t)>& take);

shared_array slice_of(const shared_array& whole, const slice& part);

/// An uninitialised array. Throws if memory could not hold it.
array checked_array(dtype type, const dims& shape);

/// Other libraries take any byte but zero as true, and C++ does not. Other types are left alone.
void normalise_booleans(array& values);

/// Little-endian, row-major data. It stays in the file unless it is misaligned or boolean.
shared_array map_array(const regular_file& file, std::int64_t offset, dtype type, const dims& shape,
                       const std::optional<slice>& part = std::nullopt);

}  // namespace mezzo::io
