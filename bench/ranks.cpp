// usage: mpirun -n 2 mpi_bench COLUMNS MATRIX...
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <mezzo/interop/mpi.hpp>
#include <mezzo/mezzo.hpp>

#include "mpi/halo.hpp"
#include "mpi/parts.hpp"
#include "mpi/split.hpp"

namespace {

using namespace mezzo;
using namespace std::chrono_literals;

std::int64_t bytes_given_to_mpi = 0;

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

double median(std::vector<double> numbers) {
  std::ranges::sort(numbers);
  return numbers[numbers.size() / 2];
}

/// The median of a few calls, after one that warms the caches.
double take_turn(const std::function<void()>& call) {
  call();
  std::vector<double> seconds(7);
  for (double& each : seconds) {
    const double start = MPI_Wtime();
    call();
    each = MPI_Wtime() - start;
  }
  return median(seconds);
}

/// Unlike MPI's own, it leaves the core to the other contender's second thread.
void barrier_asleep() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(20ms);
  }
}

array operand(const dims& shape) {
  std::minstd_rand engine(static_cast<unsigned>(shape[1]));
  array values(dtype::f16, shape);
  for (f16& each : values.elements<f16>()) each = static_cast<float>(engine() % 5) - 2;
  return values;
}

void race(const std::string& name, const csr_matrix& csr, std::int64_t columns) {
  const sparse_matrix whole(csr, {.dtype = dtype::f16});
  const index_range rows = split_rows(csr.row_offsets, 2)[own_rank()];
  const csr_matrix block = take_rows(csr, rows);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  const distributed_sparse_matrix a(MPI_COMM_WORLD, block, {.dtype = dtype::f16});
  const double planning = MPI_Wtime() - start;
  const array b = operand({a.columns(), columns});
  const array own_b = convert(sliced(b, 0, a.own_columns()), dtype::f16);
  array c = matmul(whole, b);
  array own_c = matmul(a, own_b);
  array difference = convert(own_c, dtype::f64);
  axpy(-1, sliced(c, 0, rows), difference);
  const auto norm = [](const array& x) {
    return nrm2(const_view(x.data(), x.dtype(), {x.size()}));
  };
  if (!(norm(difference) <= 0x1p-10 * norm(own_c))) throw std::runtime_error("the results differ");

  std::vector<double> on_threads;
  std::vector<double> on_ranks;
  std::vector<double> ratios;
  for (int round = 0; round < 21; ++round) {
    set_num_threads(2);
    on_threads.push_back(own_rank() == 0 ? take_turn([&] { matmul(whole, b, c); }) : 0);
    std::this_thread::sleep_for(20ms);  // The workers stop spinning.
    barrier_asleep();
    set_num_threads(1);
    on_ranks.push_back(take_turn([&] { matmul(a, own_b, own_c); }));
    ratios.push_back(on_threads.back() / on_ranks.back());
  }

  const auto bytes_for = [&](dtype type) {
    const array wide = convert(own_b, type);
    bytes_given_to_mpi = 0;
    matmul(a, wide, own_c);
    MPI_Allreduce(MPI_IN_PLACE, &bytes_given_to_mpi, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return bytes_given_to_mpi;
  };
  const std::int64_t narrow = bytes_for(dtype::f16);
  const std::int64_t wide = bytes_for(dtype::f32);
  if (own_rank() > 0) return;
  fmt::print("| {} | {:.2f} ms | {:.2f} ms | {:.0f}% | {:.0f} ms | {} | {} |\n", name,
             1e3 * median(on_threads), 1e3 * median(on_ranks), 100 * median(ratios), 1e3 * planning,
             narrow, wide);
}

/// Plans each rank's block in turn, as that rank would.
void project(const std::string& name, const csr_matrix& csr, std::int64_t columns, int ranks) {
  std::vector<std::int64_t> heights;
  for (const index_range rows : split_rows(csr.row_offsets, ranks)) heights.push_back(rows.count);
  const auto rows = mpi::split::of_counts(heights);
  const auto owners = csr.shape[0] == csr.shape[1] ? rows : mpi::split::evenly(csr.shape[1], ranks);
  std::vector<std::int64_t> received(ranks);
  std::vector<std::int64_t> sent(ranks);
  std::vector<std::int64_t> held(ranks);
  std::int64_t most_sources = 0;
  std::int64_t inner_entries = 0;
  const std::int64_t row_bytes = columns * size_of(dtype::f16);
  for (int rank = 0; rank < ranks; ++rank) {
    csr_matrix block = take_rows(csr, rows[rank]);
    block.column_indices = convert(block.column_indices, dtype::i64);
    const auto used = block.column_indices.elements<std::int64_t>();
    const mpi::halo needed(used, owners[rank]);
    for (std::int64_t& column : used) column = needed.to_local(column);
    block.shape[1] = needed.local_size();
    const mpi::parts parts =
        mpi::cut(sparse_matrix(block, {.dtype = dtype::f16}), needed, true, {});
    const std::vector<std::int64_t> counts = needed.counts(owners);
    std::ranges::transform(sent, counts, sent.begin(), std::plus{});
    received[rank] = std::ssize(needed.remote());
    most_sources = std::max(most_sources, ranks - std::ranges::count(counts, 0));
    for (const mpi::inner_part& each : parts.inner) inner_entries += each.matrix.nnz();
    const std::int64_t copies =
        !parts.edge ? 0
                    : parts.edge->kept.size() + (parts.interleaved() ? parts.edge->rows.size() : 0);
    held[rank] = parts.nbytes() + static_cast<std::int64_t>(needed.remote().size_bytes()) +
                 (row_bytes * (owners[rank].count + rows[rank].count + received[rank] + copies));
  }
  std::int64_t all_received = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    held[rank] += sent[rank] * (row_bytes + std::int64_t{sizeof(std::uint32_t)});
    all_received += received[rank];
  }
  const auto megabytes = [](std::int64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  const auto ratio = [](std::int64_t x, std::int64_t y) {
    return static_cast<double>(x) / static_cast<double>(y);
  };
  fmt::print("| {} | {} | {:.2f} | {:.2f} | {} | {:.1f} | {:.1f} | {:.0f}% | {:.2f} |\n", name,
             ranks, megabytes(std::ranges::max(received) * row_bytes),
             megabytes(std::ranges::max(sent) * row_bytes), most_sources,
             ratio(all_received, csr.shape[1]), ratio(csr.values.size(), all_received),
             100 * ratio(inner_entries, csr.values.size()), megabytes(std::ranges::max(held)));
}

void run(std::int64_t columns, std::span<char*> files) {
  const bool speaks = own_rank() == 0;
  if (speaks) {
    fmt::print(
        "Measured, in f16 at {} columns.\n\n"
        "| Matrix | Two threads | Two ranks | Share | Planning | Bytes sent, f16 | f32 |\n"
        "|---|---|---|---|---|---|---|\n",
        columns);
  }
  for (const std::filesystem::path file : files)
    race(file.stem(), to_csr(read_sparse(file)), columns);
  if (speaks) {
    fmt::print(
        "\nProjected. Megabytes and sources are the worst rank's.\n\n"
        "| Matrix | Ranks | Received, MB | Sent, MB | Sources | All halos, over B | "
        "Entries for each row received | Overlapped | Memory, MB |\n"
        "|---|---|---|---|---|---|---|---|---|\n");
    for (const std::filesystem::path file : files) {
      const csr_matrix csr = to_csr(read_sparse(file));
      for (const int ranks : {2, 16, 64, 256, 1024}) project(file.stem(), csr, columns, ranks);
    }
  }
  barrier_asleep();
}

}  // namespace

/// MPI's profiling interface lets the bytes be counted outside Mezzo.
int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  int size = 0;
  MPI_Type_size(datatype, &size);
  bytes_given_to_mpi += std::int64_t{count} * size;
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    if (argc < 3) throw std::runtime_error("give the number of columns, and some matrices");
    run(std::stoll(argv[1]), std::span(argv, argc).subspan(2));
  } catch (const std::exception& e) {
    std::fprintf(stderr, "mpi_bench: %s\n", e.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
