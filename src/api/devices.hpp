// Maps a device to its back end. A new back end is registered in devices.cpp and nowhere else.
#pragma once

#include <string_view>

#include <mezzo/device.hpp>

#include "core/backend.hpp"

namespace mezzo::api {

/// Throws, saying why, if there is no such device.
const core::platform& platform_for(device where);

/// The calling thread's current stream.
const core::backend& backend_for(device where);

/// The same for arithmetic. Throws, saying why, if the device cannot do it.
const core::backend& backend_for(std::string_view operation, device where, dtype sum_type,
                                 bool reproducible = false);

}  // namespace mezzo::api
