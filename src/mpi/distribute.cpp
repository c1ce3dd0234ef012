#include "mpi/distribute.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include <mezzo/interop/mpi.hpp>
#include <mezzo/transfer.hpp>

#include "core/fail.hpp"
#include "mpi/messages.hpp"

namespace mezzo {
namespace mpi {

coo_matrix send_to_owners(const team& ranks, coo_matrix entries, const split& rows) {
  const std::int64_t count = entries.values.size();
  std::vector<int> owners(count);
  std::vector<std::int64_t> counts(ranks.size());
  for (std::int64_t e = 0; std::int64_t& row : entries.row_indices.elements<std::int64_t>()) {
    const int owner = owners[e++] = rows.owner(row);
    ++counts[owner];
    row -= rows[owner].first;
  }
  const routes to = routes_for(counts);
  const routes from = routes_for(ranks.swap_counts(counts));
  // One array at a time, so that only one is ever held twice.
  for (array* each : {&entries.values, &entries.row_indices, &entries.column_indices}) {
    const std::int64_t size = size_of(each->dtype());
    array sorted(each->dtype(), {count});
    std::vector<std::int64_t> next(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), next.begin(), std::int64_t{0});
    for (std::int64_t e = 0; e < count; ++e) {
      std::memcpy(static_cast<std::byte*>(sorted.data()) + (next[owners[e]]++ * size),
                  static_cast<const std::byte*>(each->data()) + (e * size), size);
    }
    *each = array(sorted.dtype(), {end_of(from)});
    exchange(ranks, to, sorted.data(), from, each->data(), size);
  }
  entries.shape = {rows[ranks.rank()].count, entries.shape[1]};
  return entries;
}

dtype agreed_type(const team& ranks, std::string_view operation, std::string_view what,
                  std::optional<dtype> own, dtype usual) {
  constexpr std::int64_t none = -1;
  const auto codes = ranks.gather(own ? static_cast<std::int64_t>(*own) : none);
  const auto first = std::ranges::find_if(codes, [](std::int64_t code) { return code != none; });
  if (first == codes.end()) {
    return static_cast<dtype>(ranks.gather(static_cast<std::int64_t>(usual))[0]);
  }
  const auto type = static_cast<dtype>(*first);
  if (own.value_or(type) != type) {
    core::fail(operation, ": ", what, " is ", own.value_or(type), ", but on rank ",
               first - codes.begin(), " it is ", type);
  }
  return type;
}

}  // namespace mpi

namespace {

constexpr std::string_view operation = "distribute";

coo_matrix checked_copy(const mpi::team& ranks, const coo_view& given) {
  mpi::check_whole_shape(operation, given.shape);
  array rows =
      mpi::checked_indices(operation, "the row indices", given.row_indices, given.shape[0]);
  array columns =
      mpi::checked_indices(operation, "the column indices", given.column_indices, given.shape[1]);
  if (given.values.shape() != rows.shape() || columns.shape() != rows.shape()) {
    core::fail(operation, ": there are ", given.values.shape(), " values, ", rows.size(),
               " row indices and ", columns.size(), " column indices");
  }
  ranks.meet(operation, std::to_array<mpi::term>({{"the shape", to_string(given.shape)}}));
  const bool has_some = rows.size() > 0;
  const dtype own = given.values.dtype();
  const dtype type = mpi::agreed_type(ranks, operation, "the values' type",
                                      has_some ? std::optional(own) : std::nullopt, own);
  return {given.shape, has_some ? to(given.values, device{}) : array(type, {0}), std::move(rows),
          std::move(columns)};
}

mpi::split balanced(const mpi::team& ranks, const coo_matrix& entries, int row_cost) {
  const auto rows = entries.row_indices.elements<std::int64_t>();
  std::vector<std::int64_t> sorted(rows.begin(), rows.end());
  std::ranges::sort(sorted);
  const std::int64_t work = mpi::checked_work(
      operation, entries.shape[0], ranks.combined(entries.values.size(), MPI_SUM), row_cost);
  const std::int64_t own_cost = ranks.rank() == 0 ? row_cost : 0;  // Each row counts once.
  return mpi::split::by_entries(
      entries.shape[0], work, ranks.size(), [&](std::span<std::int64_t> cuts) {
        for (std::int64_t& cut : cuts) {
          cut = (std::ranges::lower_bound(sorted, cut) - sorted.begin()) + (cut * own_cost);
        }
        ranks.combine(cuts, MPI_SUM);
      });
}

}  // namespace

coo_matrix distribute(MPI_Comm ranks, const coo_view& entries, int row_cost) {
  const mpi::team own = mpi::team(operation, ranks).duplicate();
  return own.together([&] {
    coo_matrix held = checked_copy(own, entries);
    own.meet(operation, std::to_array<mpi::term>({{"row_cost", core::to_text(row_cost)}}));
    const mpi::split rows = balanced(own, held, row_cost);
    return mpi::send_to_owners(own, std::move(held), rows);
  });
}

}  // namespace mezzo
