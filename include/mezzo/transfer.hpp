// Moves arrays and sparse matrices between devices. Nothing else does.
#pragma once

#include <mezzo/array.hpp>
#include <mezzo/device.hpp>
#include <mezzo/export.hpp>
#include <mezzo/sparse_matrix.hpp>
#include <mezzo/view.hpp>

namespace mezzo {

/// Copies between two arrays of one shape and dtype, in any layouts and on any devices. If the
/// devices differ, it follows the work on their current streams, and is done when it returns.
/// It then throws mezzo::overflow_error if `from` holds a default-typed product that did not fit.
MEZZO_API void transfer(const const_view& from, const view& into);

/// The same into a new row-major array.
[[nodiscard]] MEZZO_API array to(const const_view& x, device where);

/// The host's row-major array itself, as one on a device that shares the host's memory. Throws,
/// saying why, if that would take a copy. The memory is the device's until the result is destroyed,
/// which waits for the device.
[[nodiscard]] MEZZO_API array share(const view& host, device where);

/// The same matrix on another device. It shares what `a` holds on the host.
[[nodiscard]] MEZZO_API sparse_matrix to(const sparse_matrix& a, device where);

}  // namespace mezzo
