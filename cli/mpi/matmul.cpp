#include "matmul.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <mezzo/mezzo.hpp>

#include "losses.hpp"
#include "operand.hpp"
#include "output.hpp"
#include "product_checks.hpp"
#include "product_report.hpp"
#include "refuse.hpp"
#include "terminal.hpp"
#include "world.hpp"

namespace mezzo::cli {
namespace {

/// "cuda" or "opencl", with no number, deals a machine's devices out to its ranks.
std::string device_for(const std::string& given, int local_rank) {
  const device named = with_error_context("--device", [&] { return parse_device(given); });
  if (named.is_host() || given.find(':') != std::string::npos) return given;
  const auto count =
      std::max<std::int64_t>(std::ranges::count(devices(), named.kind, &device::kind), 1);
  return name(device{named.kind, static_cast<int>(local_rank % count)});
}

/// The scales of this rank's rows and of every column, if the matrix has any.
std::optional<scale_pair> scales_of_block(const distributed_sparse_matrix& a) {
  if (!a.scaled()) return std::nullopt;
  scale_pair scales = world::together([&] {
    scale_pair own{a.row_scales(), array(dtype::f64, {a.columns()})};
    const array part = a.column_scales();
    const auto all = own.columns.elements<double>();
    std::ranges::fill(all, 0.0);
    std::ranges::copy(part.elements<double>(), all.begin() + a.own_columns().first);
    return own;
  });
  // Each column has one owner and is zero elsewhere, so a bitwise or gathers the scales.
  world::unite({static_cast<std::uint8_t*>(scales.columns.data()),
                static_cast<std::size_t>(scales.columns.nbytes())});
  return scales;
}

distributed_sparse_matrix spread(file_content share, const product_request& request,
                                 const distribution& how, operand_facts& facts) {
  sparse_options options = request.storage;
  std::optional<std::array<array, 2>> scales;
  world::together([&] {
    const auto* saved = std::get_if<sparse_matrix>(&share);
    if (saved == nullptr) return;
    if (saved->scaled() && request.keeps_scales(saved->dtype()))
      scales = {saved->row_scales(), saved->column_scales()};
    options.dtype = options.dtype.value_or(saved->dtype());
    options.repeats = saved->repeats();
    share = to_coo(*saved);
  });
  const dims shape = std::get<coo_matrix>(share).shape;
  // Give the rows as much total cost as the entries, so that no rank has much over twice its share
  // of either.
  const std::int64_t entries = world::total(std::get<coo_matrix>(share).values.size());
  const auto row_cost = static_cast<int>(
      std::min<std::int64_t>((entries / std::max<std::int64_t>(shape[0], 1)) + 1, 1 << 30));
  const coo_matrix block = with_error_context(facts.file, [&] {
    return distribute(MPI_COMM_WORLD, std::get<coo_matrix>(share), row_cost);
  });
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
  const distributed_sparse_matrix stored = with_error_context(facts.file, [&] {
    return distributed_sparse_matrix(MPI_COMM_WORLD, block, options,
                                     {columns.count, how.scratch_bytes});
  });
  facts.set_stored(stored);
  facts.values = world::total(world::together([&] { return tally_of(block.values); }));
  if (may_have_rounded_integers(request, facts, block.values.dtype(), entries - stored.nnz() + 1)) {
    const std::optional<scale_pair> chosen = scales_of_block(stored);
    world::together([&] { check_integers_survive(facts, block, chosen, rows.first); });
  }
  if (may_have_lost_lines(request, facts)) {
    line_marks marks = world::together([&] { return mark_lines(block, facts.type); });
    world::unite(marks.columns);
    world::together([&] { check_lines_survive(facts, marks, rows.first); });
  }
  return stored;
}

/// Dense × sparse is computed as the transpose of sparseᵀ × denseᵀ, so C is always split by rows.
class job {
 public:
  explicit job(const product_request& request)
      : request_(request), facts_{request.first_operand(), request.second_operand()} {
    for (const int side : {0, 1})
      files_[side] = read_operand(facts_[side], request, world::share());
    if (!facts_[0].sparse && !facts_[1].sparse) {
      refuse("matmul: {} and {} are both dense, but one must be sparse; use 'mezzo matmul'",
             facts_[0].file, facts_[1].file);
    }
    request.check_shapes(facts_[0], facts_[1]);
    sparse_ = facts_[1].sparse ? 1 : 0;
  }

  void run(const distribution& how) {
    const double start = MPI_Wtime();
    const distributed_sparse_matrix a = plan(how);
    outcome_.planning_seconds = MPI_Wtime() - start;
    facts_[sparse_].set_stored(a);
    const shared_array dense = world::together([&] { return load(a); });
    operand_facts& facts = facts_[1 - sparse_];
    facts.zeroed = world::total(facts.zeroed);
    facts.values = world::total(facts.values);
    check_dense_survives(request_, facts);
    const const_view given = oriented(dense.view(), facts);
    const const_view b = dense_first() ? transposed(given) : given;
    const array c = explaining_overflow(outcome_.type, [&] { return multiply(a, b); });
    check(a, b, c);
    if (request_.arguments.output) write_rows(*request_.arguments.output, c, dense_first());
    outcome_.shape = c.shape();
    outcome_.shape[0] = a.rows();
    if (dense_first()) outcome_.shape = outcome_.shape.reversed();
    report();
  }

 private:
  [[nodiscard]] bool dense_first() const { return sparse_ == 1; }

  distributed_sparse_matrix plan(const distribution& how) {
    operand_facts& facts = facts_[sparse_];
    const distributed_sparse_matrix stored =
        oriented(spread(std::move(files_[sparse_]), request_, how, facts), facts);
    const distributed_sparse_matrix a = dense_first() ? transposed(stored) : stored;
    // An empty product plans this orientation now, so that planning is not timed with the real one.
    std::ignore =
        matmul(a, const_view(nullptr, a.dtype(), {a.own_columns().count, 0}, {0, 1}, a.device()));
    return a;
  }

  /// The part of the dense operand that meets this rank's own columns.
  shared_array load(const distributed_sparse_matrix& a) {
    operand_facts& facts = facts_[1 - sparse_];
    const int rank = facts.shape.size();
    const int axis = dense_first() != facts.transposed ? rank - 1 : 0;
    shared_array values =
        std::get<tensor_set>(files_[1 - sparse_]).load_slice(0, axis, a.own_columns());
    files_ = {};
    dims origin{0, 0};
    origin[axis] = a.own_columns().first;
    values = store_dense(std::move(values), origin, request_, facts);
    outcome_.type = request_.checked_result_type(facts_[0], facts_[1]);
    check_result_fits({a.own_rows().count, rank == 2 ? values.view().shape()[1 - axis] : 1},
                      outcome_.type);
    return values;
  }

  /// The result is on the host.
  array multiply(const distributed_sparse_matrix& a, const const_view& b) {
    matmul_options options = request_.options;
    options.report = &outcome_.ran;
    // A GPU's first call loads kernels. Ranks may have been given different devices.
    if (world::total(a.device().is_host() ? 0 : 1) > 0) std::ignore = matmul(a, b, options);
    const std::int64_t sent_before = a.bytes_sent();
    const double start = MPI_Wtime();
    array c = matmul(a, b, options);
    world::together([&] { synchronize(a.device()); });
    outcome_.seconds = MPI_Wtime() - start;
    outcome_.exchange = {world::share().count, world::total(a.bytes_sent() - sent_before)};
    return world::together([&] { return on_host(std::move(c)); });
  }

  void check(const distributed_sparse_matrix& a, const const_view& b, const array& c) {
    const tally found = world::total(world::together([&] { return tally_of(c); }));
    outcome_.not_finite = found.not_finite;
    check_result(request_, facts_[0], facts_[1], outcome_.type, found, [&](dtype wider) {
      matmul_options again = request_.options;
      again.dtype = wider;
      array wide = matmul(a, b, again);
      return world::total(world::together([&] { return tally_of(on_host(std::move(wide))); }));
    });
  }

  void report() {
    for (operand_facts& each : facts_) each.bytes = world::total(each.bytes);
    world::together([&] {
      if (world::share().index > 0) return;
      print_report(request_, facts_[0], facts_[1], outcome_);
      finish_report();
    });
  }

  const product_request& request_;
  std::array<operand_facts, 2> facts_;
  std::array<file_content, 2> files_;
  int sparse_ = 0;  ///< The index of the sparse operand.
  product_outcome outcome_;
};

}  // namespace

void run_distributed_matmul(matmul_arguments arguments, const distribution& how) {
  const int local_rank = world::local_rank();
  const product_request request = world::together([&] {
    arguments.device = device_for(arguments.device, local_rank);
    return product_request(arguments);
  });
  world::together([&] { return job(request); }).run(how);
}

}  // namespace mezzo::cli
