// Makes each allocation of each job fail in turn. Under the sanitizers, a leak fails the test too.
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <optional>

#include "support.hpp"
#include "unit/support.hpp"

namespace {

std::atomic<std::int64_t> allocations_left = -1;  // None fails once it is negative.

bool fails_now() { return allocations_left.fetch_sub(1) == 0; }

}  // namespace

void* operator new(std::size_t bytes) {
  if (void* memory = fails_now() ? nullptr : std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  *memory =
      fails_now() ? nullptr : std::aligned_alloc(alignment, ((bytes / alignment) + 1) * alignment);
  return *memory == nullptr ? ENOMEM : 0;
}

namespace mezzo::test {
namespace {

using Allocations = with_files;

/// Returns nothing if the work said that memory ran out.
std::optional<array> with_a_failure(std::int64_t number, const std::function<array()>& work,
                                    bool& reached) {
  std::optional<array> result;
  std::optional<error> other;
  allocations_left = number;
  try {
    result = work();
  } catch (const error& e) {
    if (e.kind() != error_kind::memory) other = e;
  } catch (const std::bad_alloc&) {
    result.reset();
  }
  reached = allocations_left.exchange(-1) < 0;
  EXPECT_FALSE(other) << "allocation " << number << ": " << other.value().what();
  return result;
}

void fail_each_in_turn(const std::function<array()>& work, const array& wanted) {
  bool reached = true;
  std::int64_t number = 0;
  for (; reached; ++number) {
    const std::optional<array> result = with_a_failure(number, work, reached);
    ASSERT_TRUE(result ? same_bytes(*result, wanted) : reached) << "allocation " << number;
  }
  EXPECT_GT(number, 1);
}

TEST_F(Allocations, FailCleanlyInEveryJob) {
  set_num_threads(2);
  for (const job& each : every_job(folder)) {
    SCOPED_TRACE(each.name);
    fail_each_in_turn(each.run, each.run());
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 7)
      << "a draft was left";
  set_num_threads(0);
}

TEST_F(Allocations, LeaveAMatrixUsable) {
  const coo_matrix entries = awkward_matrix();
  const array x = counting(dtype::f16, {entries.shape[0], 4});
  const array wanted = matmul(transposed(sparse_matrix(entries, {.dtype = dtype::f16})), x);
  bool reached = true;
  for (std::int64_t number = 0; reached; ++number) {
    const sparse_matrix a(entries, {.dtype = dtype::f16});
    with_a_failure(number, [&] { return matmul(transposed(a), x); }, reached);
    ASSERT_TRUE(same_bytes(matmul(transposed(a), x), wanted)) << "allocation " << number;
  }
}

}  // namespace
}  // namespace mezzo::test
