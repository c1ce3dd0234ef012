// The CPU's side of the back-end interface.
#pragma once

#include "core/backend.hpp"

namespace mezzo::cpu {

const core::backend& host();
const core::platform& platform();

}  // namespace mezzo::cpu
