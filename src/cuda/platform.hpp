// CUDA's side of the back-end interface, and all of this folder that the API sees.
#pragma once

#include "core/backend.hpp"

namespace mezzo::cuda {

/// The first call loads the driver, if there is one.
const core::platform& platform();

}  // namespace mezzo::cuda
