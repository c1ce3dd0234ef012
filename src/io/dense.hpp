// Turns the bytes of a binary file into an array.
#pragma once

#include <cstdint>

#include <mezzo/io.hpp>

#include "io/input_file.hpp"

namespace mezzo::io {

/// An uninitialised array. Throws if memory could not hold it.
array checked_array(dtype type, const dims& shape);

/// Other libraries take any byte but zero as true, and C++ does not. Other types are left alone.
void normalise_booleans(array& values);

/// Little-endian, row-major data. It stays in the file unless it is misaligned or boolean.
shared_array map_array(const regular_file& file, std::int64_t offset, dtype type,
                       const dims& shape);

}  // namespace mezzo::io
