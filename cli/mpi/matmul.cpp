#include "matmul.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <mezzo/mezzo.hpp>

#include "narrowing.hpp"
#include "operand.hpp"
#include "output.hpp"
#include "product_report.hpp"
#include "refuse.hpp"
#include "terminal.hpp"
#include "world.hpp"

namespace mezzo::cli {
namespace {

/// "cuda" or "opencl", with no number, deals a machine's devices out to its ranks.
std::string device_for(const std::string& given, int local_rank) {
  const device named = blaming("--device", [&] { return parse_device(given); });
  if (named.is_host() || given.find(':') != std::string::npos) return given;
  const auto count = std::ranges::count(devices(), named.kind, &device::kind);
  return name(device{named.kind, static_cast<int>(local_rank % count)});
}

distributed_sparse_matrix spread(file_content share, const product_request& request,
                                 const distribution& how) {
  sparse_options options = request.storage;
  std::optional<std::array<array, 2>> scales;
  world::together([&] {
    const auto* saved = std::get_if<sparse_matrix>(&share);
    if (saved == nullptr) return;
    if (request.keeps_scales(saved->dtype()))
      scales = {saved->row_scales(), saved->column_scales()};
    options.dtype = options.dtype.value_or(saved->dtype());
    share = to_coo(to_csr(*saved));
  });
  const dims shape = std::get<coo_matrix>(share).shape;
  const coo_matrix block = distribute(MPI_COMM_WORLD, std::get<coo_matrix>(share));
  share = {};

  const index_range rows{world::total_before(block.shape[0]), block.shape[0]};
  const auto [rank, ranks] = world::share();
  const std::int64_t first = shape[1] * rank / ranks;
  const index_range columns =
      shape[0] == shape[1] ? rows : index_range{first, (shape[1] * (rank + 1) / ranks) - first};
  if (scales) {
    options.row_scales = sliced((*scales)[0], 0, rows);
    options.column_scales = sliced((*scales)[1], 0, columns);
  }
  return {MPI_COMM_WORLD, block, options, {columns.count, how.scratch_bytes}};
}

/// The part of the dense operand that meets some of the sparse one's rows or columns.
shared_array load_dense(file_content file, index_range inner, bool on_left,
                        const product_request& request, operand_facts& facts) {
  const int axis = on_left != facts.transposed ? facts.shape.size() - 1 : 0;
  shared_array values = std::get<tensor_set>(file).load_slice(0, axis, inner);
  file = {};
  dims origin{0, 0};
  origin[axis] = inner.first;
  return store_dense(std::move(values), origin, request, facts);
}

}  // namespace

void run_distributed_matmul(matmul_arguments arguments, const distribution& how) {
  const int local_rank = world::local_rank();
  std::optional<product_request> checked;
  std::array<operand_facts, 2> facts;
  std::array<file_content, 2> files;
  world::together([&] {
    arguments.device = device_for(arguments.device, local_rank);
    const product_request& asked = checked.emplace(arguments);
    facts = {asked.first_operand(), {arguments.b}};
    for (const int side : {0, 1}) files[side] = read_operand(facts[side], asked, world::share());
    if (!facts[0].sparse && !facts[1].sparse) {
      refuse("matmul: {} and {} are both dense, but one must be sparse; use 'mezzo matmul'",
             facts[0].file, facts[1].file);
    }
    asked.check_shapes(facts[0], facts[1]);
  });
  const product_request& request = checked.value();
  const device where = request.storage.device.value_or(device{});
  const bool dense_first = facts[1].sparse;
  operand_facts& of_sparse = facts[dense_first ? 1 : 0];
  operand_facts& of_dense = facts[dense_first ? 0 : 1];

  // Dense × sparse is computed as the transpose of sparseᵀ × denseᵀ, so C is always split by rows.
  product_outcome outcome;
  std::optional<distributed_sparse_matrix> planned;
  outcome.planning_seconds = seconds_taken([&] {
    const distributed_sparse_matrix stored = oriented(
        blaming(of_sparse.file,
                [&] { return spread(std::move(files[dense_first ? 1 : 0]), request, how); }),
        of_sparse);
    const auto& read = planned.emplace(dense_first ? transposed(stored) : stored);
    const dims nothing{read.own_columns().count, 0};
    std::ignore = matmul(read, const_view(nullptr, read.dtype(), nothing, {0, 1}, where));
  });
  const distributed_sparse_matrix& a = planned.value();
  of_sparse.set_stored(a);

  std::optional<shared_array> dense;
  const_view b;
  world::together([&] {
    dense = load_dense(std::move(files[dense_first ? 0 : 1]), a.own_columns(), dense_first, request,
                       of_dense);
    b = oriented(dense->view(), of_dense);
    if (dense_first) b = transposed(b);
    outcome.type = request.checked_result_type(facts[0], facts[1]);
    check_result_fits({a.own_rows().count, b.rank() == 2 ? b.shape()[1] : 1}, outcome.type);
  });

  matmul_options options = request.options;
  options.report = &outcome.ran;
  array c(dtype::f32, {0});
  const auto run = [&] {
    c = matmul(a, b, options);
    world::together([&] { synchronize(where); });
  };
  if (!where.is_host()) run();  // A GPU's first call loads kernels.
  const std::int64_t sent_before = a.bytes_sent();
  outcome.seconds = seconds_taken(run);
  world::together([&] {
    if (!where.is_host()) c = to(c, device{});
    outcome.not_finite = count_not_finite(c);
  });
  if (arguments.output) write_rows(*arguments.output, c, dense_first);

  outcome.shape = c.shape();
  outcome.shape[0] = a.rows();
  if (dense_first) outcome.shape = outcome.shape.reversed();
  outcome.exchange = {world::share().count, world::total(a.bytes_sent() - sent_before)};
  for (std::int64_t* each :
       {&outcome.not_finite, &of_sparse.bytes, &of_dense.bytes, &of_dense.zeroed}) {
    *each = world::total(*each);
  }
  world::together([&] {
    if (world::share().index > 0) return;
    print_report(request, facts[0], facts[1], outcome);
    finish_report();
  });
}

}  // namespace mezzo::cli
