#include "gpu/runs.hpp"

#include <algorithm>
#include <tuple>

#include "sparse/order.hpp"

namespace mezzo::gpu {
namespace {

constexpr std::int64_t longest = sparse::reproducible_order.run;
static_assert(longest < 1 << run::length_bits);

// Runs are sorted only among this many neighbours, which tend to read the same rows of B.
constexpr std::int64_t window = 1024;

run make_run(std::int64_t first, std::int64_t length, std::int64_t row, std::int64_t slot) {
  return {static_cast<std::uint64_t>((first << run::length_bits) + length), static_cast<index>(row),
          static_cast<index>(slot)};
}

void add_long_row(const csr& matrix, std::int64_t row, run_list& list) {
  const std::int64_t length = matrix.row_length(row);
  const std::int64_t first_slot = list.slots;
  for (std::int64_t done = 0; done < length; done += longest) {
    list.runs.push_back(make_run(matrix.row_offsets[row] + done, std::min(longest, length - done),
                                 row, list.slots++));
  }
  std::int64_t apart = 1;
  std::size_t pass = 0;
  for (std::int64_t sums = list.slots - first_slot; sums > 1; ++pass, apart *= join::fan_in) {
    if (pass == list.passes.size()) list.passes.emplace_back();
    for (std::int64_t done = 0; done + 1 < sums; done += join::fan_in) {
      list.passes[pass].push_back(
          {static_cast<index>(row), static_cast<index>(first_slot + (done * apart)),
           static_cast<index>(std::min<std::int64_t>(join::fan_in, sums - done)),
           static_cast<index>(sums <= join::fan_in ? length : 0)});
    }
    sums = core::divide_up(sums, join::fan_in);
  }
}

}  // namespace

run_list cut_into_runs(const csr& matrix) {
  run_list list;
  list.runs.reserve(matrix.rows + (matrix.nnz / longest));
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    if (matrix.row_length(row) > longest) add_long_row(matrix, row, list);
  }
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    if (matrix.row_length(row) > longest) continue;
    list.runs.push_back(
        make_run(matrix.row_offsets[row], matrix.row_length(row), row, run::whole_row));
  }
  for (auto first = list.runs.begin(); first != list.runs.end();) {
    const auto end = first + std::min(window, list.runs.end() - first);
    std::ranges::sort(first, end, {},
                      [](const run& r) { return std::tuple(-r.length(), r.row, r.slot); });
    first = end;
  }
  return list;
}

}  // namespace mezzo::gpu
