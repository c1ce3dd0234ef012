// Finds cuBLAS when a dense product first needs it, so that Mezzo starts where it is absent.
#pragma once

namespace mezzo::cuda {

/// A function of cuBLAS or cuBLASLt. Throws mezzo::error if it cannot be had.
void* find_in_cublas(const char* name);

}  // namespace mezzo::cuda
