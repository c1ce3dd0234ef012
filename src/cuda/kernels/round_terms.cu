// Sums each term's entries in order, rounds the sum once, and checks that the matrix needs no
// scales.
//
// The test is that of `sparse/scaling/damage.cpp`. Each row and column sums its underflow error,
// and then subtracts each term's tolerance: the error that the term's magnitude makes tolerable. A
// row or column whose excess stays positive may need scales. Amounts are integers, so the order of
// the atomics does not matter. Errors are overstated and tolerances understated by more than the
// host's own rounding, so the host would accept every row and column that is accepted here.
#include <cmath>
#include <limits>
#include <utility>

#include "cuda/kernels/numbers.cuh"
#include "cuda/kernels/planning.cuh"

namespace mezzo::cuda::kernels {
namespace {

using sparse::index;

__device__ double number_at(dtype type, const std::byte* numbers, std::int64_t i) {
  return with_part(type, [&](auto zero) {
    return widen<double>(reinterpret_cast<const decltype(zero)*>(numbers)[i]);
  });
}

/// Rounds and stores number i, and returns the stored value.
__device__ double put(const store_arguments& with, std::int64_t i, double wanted) {
  return with_part(with.stored_part, [&](auto zero) {
    const auto rounded = narrow<decltype(zero)>(wanted);
    reinterpret_cast<decltype(zero)*>(with.stored)[i] = rounded;
    return widen<double>(rounded);
  });
}

/// The real (0) or imaginary (1) part of a term. It is NaN if the host's sum might differ.
__device__ double part_of_term(const store_arguments& with, std::int64_t term, int part) {
  if (part > 0 && !with.complex_given) return 0;
  const index* const starts = with.terms.starts;
  const std::int64_t first = starts != nullptr ? starts[term] : term;
  const std::int64_t end = starts != nullptr ? starts[term + 1] : term + 1;
  double sum = -0.0;  // -0 is the additive identity, even for zeros.
  double sizes = 0;
  for (std::int64_t i = first; i < end; ++i) {
    const std::int64_t entry = with.terms.sources != nullptr ? with.terms.sources[i] : i;
    const double each = number_at(with.given_part, with.given + (entry * with.given_step), part);
    sum += part > 0 && with.conjugate ? -each : each;
    sizes += std::fabs(each);
  }
  const bool may_be_inexact = with.were_long_integers && sizes >= 0x1p53;
  const bool may_have_overflowed = end - first > 1 && !std::isfinite(sum);
  return may_be_inexact || may_have_overflowed ? std::numeric_limits<double>::quiet_NaN() : sum;
}

__device__ void add_error(excess_error* total, excess_error underflow_error, summary& found) {
  if (atomicAdd(total, underflow_error) == 0) atomicAdd(&found.over_tolerance, 1U);
}

__device__ void store_term(const store_arguments& with, index row, index column,
                           std::int64_t term) {
  const int parts = with.complex_stored ? 2 : 1;
  excess_error underflow_error = 0;
  bool wants_zero = true;
  bool got_zero = true;
  for (int part = 0; part < parts; ++part) {
    const double wanted = part_of_term(with, term, part);
    const double got = put(with, (term * parts) + part, wanted);
    wants_zero = wants_zero && wanted == 0;
    got_zero = got_zero && got == 0;
    if (got == wanted) continue;
    const double excess = std::fabs(got - wanted) - (with.roundoff * std::fabs(wanted));
    if (!std::isfinite(got) || (excess > 0 && with.row_excess == nullptr)) {
      raise_flag(with.found->has_unusual_value);
    } else if (excess > 0) {
      underflow_error += static_cast<excess_error>(excess * with.per_unit) + 2;
    }
  }
  if (got_zero && !wants_zero) atomicAdd(&with.found->underflows, 1U);
  if (underflow_error == 0) return;
  add_error(with.row_excess + row, underflow_error, *with.found);
  add_error(with.column_excess + column, underflow_error, *with.found);
}

__global__ void __launch_bounds__(block_threads, 2) round_kernel(const store_arguments with) {
  if (with.found->has_bad_index != 0) return;
  for_each_term(with.terms, [&](index row, index column, std::int64_t term) {
    store_term(with, row, column, term);
  });
}

/// The error that a term makes tolerable, from a lower bound on its magnitude before rounding.
__device__ excess_error tolerance_of(const store_arguments& with, std::int64_t term) {
  const int parts = with.complex_stored ? 2 : 1;
  double size = 0;
  for (int part = 0; part < parts; ++part) {
    const double got = number_at(with.stored_part, with.stored, (term * parts) + part);
    if (!std::isfinite(got)) return 0;
    size = std::fmax(size, std::fabs(got));
  }
  const double least = (size * (1 - with.roundoff) * with.per_unit) - (1 << excess_error_bits);
  // The cap keeps the tolerances of 2^31 terms from overflowing an `excess_error`.
  constexpr double most = 0x1p31;
  return static_cast<excess_error>(std::fmin(std::fmax((least * with.tolerated) - 1, 0.0), most));
}

/// The volatile read sees other blocks' subtractions, so a hub takes no more atomics once it is
/// within tolerance.
__device__ bool is_over_tolerance(const excess_error* total) {
  return static_cast<std::int64_t>(*static_cast<const volatile excess_error*>(total)) > 0;
}

__device__ void subtract_tolerance(excess_error* total, excess_error tolerance, summary& found) {
  if (tolerance == 0 || !is_over_tolerance(total)) return;
  const auto before = static_cast<std::int64_t>(atomicAdd(total, 0 - tolerance));
  if (before > 0 && std::cmp_less_equal(before, tolerance)) atomicAdd(&found.over_tolerance, ~0U);
}

__global__ void __launch_bounds__(block_threads) tolerance_kernel(const store_arguments with) {
  if (with.found->over_tolerance == 0) return;
  for_each_term(with.terms, [&](index row, index column, std::int64_t term) {
    if (!is_over_tolerance(with.row_excess + row) &&
        !is_over_tolerance(with.column_excess + column)) {
      return;
    }
    const excess_error tolerance = tolerance_of(with, term);
    subtract_tolerance(with.row_excess + row, tolerance, *with.found);
    subtract_tolerance(with.column_excess + column, tolerance, *with.found);
  });
}

}  // namespace

cudaError_t round_values(const grid& on, const store_arguments& arguments) {
  return launch(round_kernel, on, arguments);
}

cudaError_t subtract_tolerances(const grid& on, const store_arguments& arguments) {
  return launch(tolerance_kernel, on, arguments);
}

}  // namespace mezzo::cuda::kernels
