// Reductions. Each block leaves a tally, and the host, which waits anyway, joins them in order.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/squares.hpp"
#include "cuda/operands.hpp"
#include "cuda/operations.hpp"

namespace mezzo::cuda {
namespace {

using core::const_matrix;
using kernels::tally;
using kernels::term;

tally tally_of(const session& on, term kind, const const_matrix& x, const const_matrix& y,
               bool wide) {
  // These fill any GPU. They are constants, so that the order of a sum is the same on each.
  constexpr std::int64_t most_blocks = 1024;
  constexpr std::int64_t thread_numbers = std::int64_t{4} * kernels::longest_pack;
  const std::int64_t numbers = x.columns * parts_in(x.type);
  if (numbers == 0) return {};
  const kernels::grid grid = grid_for(
      on, std::min(core::divide_up(numbers, thread_numbers), most_blocks * kernels::block_threads));
  const std::int64_t bytes = grid.blocks.x * std::int64_t{sizeof(tally)};
  auto* on_device = reinterpret_cast<tally*>(on.scratch(most_blocks * sizeof(tally)));
  const bool complex = is_complex(x.type);
  on.memory().check_may_wait();
  check_launch(kernels::reduce(
      grid, {operand_of({x}, complex), operand_of({y}, complex), numbers, kind, complex, on_device},
      wide));
  std::array<tally, most_blocks> tallies;
  on.memory().download(on_device, tallies.data(), bytes);
  return std::accumulate(tallies.begin(), tallies.begin() + grid.blocks.x, kernels::nothing(kind),
                         [&](const tally& a, const tally& b) { return merged(kind, a, b); });
}

std::complex<double> dot(const session& on, const const_matrix& x, const const_matrix& y,
                         bool wide) {
  if (is_complex(x.type) == is_complex(y.type)) {
    const tally sum = tally_of(on, term::product, x, y, wide);
    return {sum[0], sum[1]};
  }
  const const_matrix& real = is_complex(x.type) ? y : x;
  const const_matrix& other = is_complex(x.type) ? x : y;
  const double imag = tally_of(on, term::product, real, other.part_at(1), wide)[0];
  return {tally_of(on, term::product, real, other.part_at(0), wide)[0],
          other.conjugate ? -imag : imag};
}

}  // namespace

std::complex<double> reduce(const session& on, const core::reduce_problem& problem) {
  const bool wide = has_doubles(problem.sum_type);
  std::complex<double> sum;
  if (problem.kind == core::reduction::dot) {
    sum = dot(on, problem.x, problem.y, wide);
  } else if (problem.kind == core::reduction::norm) {
    const auto [tiny, ordinary, huge] = tally_of(on, term::square, problem.x, problem.x, wide);
    sum = core::squares{tiny, ordinary, huge}.root(core::square_ranges::of(wide));
  } else {
    sum = tally_of(on, term::magnitude, problem.x, problem.x, wide)[0];
  }
  if (wide) return sum;
  return {mezzo::convert<float>(sum.real()), mezzo::convert<float>(sum.imag())};
}

std::int64_t find(const session& on, const core::find_problem& problem) {
  const term kind = problem.largest ? term::largest : term::smallest;
  return static_cast<std::int64_t>(
      tally_of(on, kind, problem.x, problem.x, has_doubles(problem.x.type))[1]);
}

}  // namespace mezzo::cuda
