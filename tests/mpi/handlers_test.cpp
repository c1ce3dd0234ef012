// MPI's default error handler ends the program. Through the profiling interface, these tests make
// calls fail as a library's own do, by calling the communicator's handler.
#include <string_view>
#include <tuple>

#include "support.hpp"

namespace {

std::string_view doomed;

/// The call itself has been made, so that no other rank waits.
int outcome(std::string_view call, MPI_Comm comm, int status) {
  if (call != doomed) return status;
  doomed = {};
  MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
  return MPI_ERR_OTHER;
}

}  // namespace

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  const int status = outcome("dup", comm, PMPI_Comm_dup(comm, newcomm));
  if (status != MPI_SUCCESS) {
    MPI_Comm_free(newcomm);
    *newcomm = comm;  // A failed call may leave anything here.
  }
  return status;
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  return outcome("allgather", comm,
                 PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm));
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  return outcome("allreduce", comm, PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  return outcome("bcast", comm, PMPI_Bcast(buffer, count, datatype, root, comm));
}

namespace mezzo::test {
namespace {

bool errors_are_fatal() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL;
  MPI_Errhandler_free(&handler);
  return fatal;
}

class Handlers : public testing::Test {
 protected:
  /// The caller's handler is back, and Mezzo still works.
  void TearDown() override {
    EXPECT_TRUE(errors_are_fatal());
    const distributed_sparse_matrix a(MPI_COMM_WORLD, nothing);
    EXPECT_EQ(dot(MPI_COMM_WORLD, one, one), ranks());
  }

  template <class Action>
  static void expect_failure(std::string_view call, const Action& action, std::string_view words) {
    doomed = call;
    const std::string message = refusal(action);
    EXPECT_TRUE(message.starts_with("system ") && message.find(words) != std::string::npos)
        << message;
  }

  triples nothing{{0, 0}};
  std::vector<float> one{1};
};

TEST_F(Handlers, LetALackOfCommunicatorsReachEveryRank) {
  for (const bool here : {true, is_last()}) {
    expect_failure(
        here ? "dup" : "", [&] { distributed_sparse_matrix(MPI_COMM_WORLD, nothing); },
        "MPI could not make another communicator");
    expect_failure(
        here ? "dup" : "", [&] { std::ignore = distribute(MPI_COMM_WORLD, nothing); },
        "MPI could not make another communicator");
  }
}

TEST_F(Handlers, LetACollectiveOnTheCallersCommunicatorFail) {
  expect_failure("allgather", [&] { std::ignore = nrm2(MPI_COMM_WORLD, one); }, "MPI failed");
  expect_failure("allreduce", [] { collectively(MPI_COMM_WORLD, [] {}); }, "MPI failed");
  expect_failure(
      "bcast", [] { collectively(MPI_COMM_WORLD, [] { throw std::bad_alloc(); }); }, "MPI failed");
}

TEST_F(Handlers, StayTheCallersDuringItsOwnStep) {
  EXPECT_TRUE(collectively(MPI_COMM_WORLD, errors_are_fatal));
}

TEST_F(Handlers, NeverSeeACommunicatorThatWasNotSet) {
  EXPECT_EQ(refusal([&] { std::ignore = nrm2(MPI_Comm{}, one); }),
            "value nrm2: the communicator has not been set");
}

}  // namespace
}  // namespace mezzo::test
