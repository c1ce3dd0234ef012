// Starts and ends MPI round the tests, and stands between Mezzo and the functions that they watch.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <new>
#include <optional>
#include <utility>

#include "support.hpp"

namespace {

thread_local std::int64_t allocations_left = -1;

}  // namespace

mezzo::test::traffic& mezzo::test::observed() {
  static traffic so_far;
  return so_far;
}

std::int64_t mezzo::test::fail_allocation(std::int64_t after) {
  return std::exchange(allocations_left, after);
}

void* operator new(std::size_t bytes) {
  if (std::exchange(allocations_left, std::max<std::int64_t>(allocations_left - 1, -1)) == 0)
    throw std::bad_alloc();
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  int size = 0;
  MPI_Type_size(datatype, &size);
  mezzo::test::observed().bytes_sent += std::int64_t{count} * size;
  ++mezzo::test::observed().messages;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  if (const auto& look = mezzo::test::observed().before_waiting) look();
  return PMPI_Waitall(count, array_of_requests, array_of_statuses);
}

// NOLINTNEXTLINE(bugprone-exception-escape): that would fail the test, as it should.
int main(int argc, char** argv) {
  using namespace mezzo;
  const test::triples nothing{{0, 0}};
  const std::string too_soon =
      test::refusal([&] { distributed_sparse_matrix(MPI_COMM_WORLD, nothing); });
  int started = 0;
  MPI_Initialized(&started);
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();

  const distributed_sparse_matrix outlives_mpi(MPI_COMM_WORLD, nothing);
  MPI_Finalize();
  const std::string too_late =
      test::refusal([&] { std::ignore = matmul(outlives_mpi, const_view()); });
  if (started == 0 &&
      too_soon == "value distributed_sparse_matrix: MPI is not initialised; call MPI_Init first" &&
      too_late == "value matmul: MPI has been finalised") {
    return status;
  }
  std::cerr << "outside MPI: " << too_soon << "; " << too_late << '\n';
  return 1;
}
