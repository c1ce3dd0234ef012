// Runs a kernel's threads on the host, one block at a time.
//
// A thread gets a fiber, and gives way only when it must wait for others. Each warp runs as far as
// it can before the next starts, and every other block runs its warps backwards, so a missing
// barrier gives a wrong result. Waiting for a thread that never comes is a fault.
#pragma once

#include <vector_types.h>

#include <cstdint>
#include <functional>
#include <string>

namespace emulator {

// NOLINTBEGIN(readability-identifier-naming, *-static-initialization): these are CUDA's names.
inline uint3 threadIdx;
inline uint3 blockIdx;
inline dim3 blockDim;
inline dim3 gridDim;
// NOLINTEND(readability-identifier-naming, *-static-initialization)

/// Returns what went wrong, or nothing.
std::string run_grid(dim3 blocks, dim3 threads, const std::function<void()>& kernel);

// The rest are for a kernel to call.

int lane();
void barrier();

enum class collective : std::uint8_t { shuffle, any };

/// Waits for the lanes in `mask`. Returns the value of lane `source`, or whether any is not zero.
std::uint64_t exchange(collective kind, unsigned mask, std::uint64_t value, int source);

}  // namespace emulator
