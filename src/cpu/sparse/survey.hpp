// Estimates what a layout would make of a matrix, from a fixed sample of its groups of rows.
#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/sparse/blocks.hpp"
#include "cpu/sparse/layout.hpp"
#include "cpu/sparse/layouts/rows/layout.hpp"

namespace mezzo::cpu {

/// About one group in sixteen, so that a survey takes little time beside building a layout.
inline std::int64_t samples_for(const sparse::csr& matrix, const block_limits& limits) {
  return std::clamp<std::int64_t>(matrix.rows / (16 * limits.row_multiple), 3, 64);
}

/// The mean for each term of `measure(first row, rows)`, over groups of `limits.row_multiple` rows.
/// A term of a row that is cut out counts as `worst`. The result is `unfit` if it is over that.
template <class Measure>
double survey(const sparse::operand& a, const block_limits& limits, double worst,
              const Measure& measure) {
  if (scatter_of(a) > random_scatter) return unfit;
  const sparse::csr& matrix = a.terms();
  const std::int64_t samples = samples_for(matrix, limits);
  double total = 0;
  double latest = 0;
  std::int64_t end = 0;
  for (std::int64_t i = 0; i < samples; ++i) {
    // One term from each of equal stretches, at no fixed distance that a grid could share.
    const std::int64_t within = sparse::hashed(static_cast<sparse::index>(i + 1), 8);
    const std::int64_t row = matrix.row_of(matrix.nnz * ((256 * i) + within) / (256 * samples));
    if (row >= end && limits.cuts_out(matrix, row)) {
      latest = worst;
    } else if (row >= end) {
      const std::int64_t start = row - (row % limits.row_multiple);
      std::int64_t first = row;
      while (first > start && !limits.cuts_out(matrix, first - 1)) --first;
      end = row + 1;
      while (end < std::min(matrix.rows, start + limits.row_multiple) &&
             !limits.cuts_out(matrix, end))
        ++end;
      latest = measure(first, end - first) /
               static_cast<double>(matrix.row_offsets[end] - matrix.row_offsets[first]);
    }
    total += latest / static_cast<double>(samples);
    if (total > worst) return unfit;
  }
  return total;
}

/// Keeps such a figure with the matrix, for one `Form` of layout.
template <class Form>
struct surveyed {
  double figure;

  [[nodiscard]] static std::int64_t nbytes() { return 0; }

  template <class Find>
  static double of(const sparse::operand& a, int variant, const Find& find) {
    return a.of_pattern<surveyed>(variant).get([&] { return surveyed{find()}; }).figure;
  }
};

}  // namespace mezzo::cpu
