// PageRank across ranks, with the graph in bf16.
//
//   mpirun -n 4 pagerank GRAPH
//
// Entry (i, j) of the file is a link from page i to page j, whatever its value.
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <vector>

#include <mezzo/interop/mpi.hpp>
#include <mezzo/mezzo.hpp>

namespace {

constexpr double damping = 0.85;

/// Each rank reads a share of the links, and sends them to the owners of their targets.
mezzo::distributed_sparse_matrix read_incoming_links(const char* path, mezzo::file_share self) {
  const mezzo::coo_matrix links = mezzo::collectively(
      MPI_COMM_WORLD, [&] { return mezzo::read_sparse(path, {.share = self}); });
  const mezzo::bf16 one = 1;
  const mezzo::const_view ones(&one, links.values.shape(), {0});
  return {MPI_COMM_WORLD,
          mezzo::distribute(MPI_COMM_WORLD, {links.shape.reversed(), ones, links.column_indices,
                                             links.row_indices})};
}

void rank_pages(const char* path, mezzo::file_share self) {
  const mezzo::distributed_sparse_matrix incoming = read_incoming_links(path, self);
  const auto pages = static_cast<double>(incoming.rows());
  const mezzo::index_range own = incoming.own_rows();
  const std::vector<float> ones(own.count, 1);
  std::vector<float> outgoing(own.count);
  matmul(transposed(incoming), ones, outgoing);

  std::vector<float> score = ones;  // Its mean stays 1.
  std::vector<float> passed(own.count);
  std::vector<float> next(own.count);
  int steps = 0;
  for (double change = 1; change > 1e-6 && steps < 200; ++steps) {
    std::ranges::transform(score, outgoing, passed.begin(),
                           [](float mine, float links) { return links > 0 ? mine / links : 0; });
    // What does not follow a link is spread over all pages.
    const double followed = damping * mezzo::dot(MPI_COMM_WORLD, passed, outgoing);
    std::ranges::fill(next, 1 - (followed / pages));
    matmul(incoming, passed, next, {.alpha = damping, .beta = 1});
    mezzo::axpy(-1, next, score);
    change = mezzo::nrm2(MPI_COMM_WORLD, score) / mezzo::nrm2(MPI_COMM_WORLD, next);
    score.swap(next);
  }

  const std::int64_t best = mezzo::iamax(score);
  struct {
    float score;
    int rank;
  } top{best < 0 ? 0 : score[best], self.index};
  MPI_Allreduce(MPI_IN_PLACE, &top, 1, MPI_FLOAT_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  if (top.rank != self.index || best < 0) return;
  std::cout << "page " << own.first + best << " leads with " << top.score / pages << " after "
            << steps << " steps\n";
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  mezzo::file_share self;
  MPI_Comm_rank(MPI_COMM_WORLD, &self.index);
  MPI_Comm_size(MPI_COMM_WORLD, &self.count);
  int status = 0;
  try {
    if (argc != 2) throw mezzo::error(mezzo::error_kind::value, "name one file of links");
    rank_pages(argv[1], self);
  } catch (const mezzo::error& e) {  // Every rank has the same one.
    if (self.index == 0) std::cerr << "pagerank: " << e.what() << '\n';
    status = 1;
  } catch (const std::exception& e) {
    std::cerr << "pagerank: " << e.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
