// Test matrices, and the obvious product that is the specification.
#pragma once

#include <cstdint>
#include <vector>

#include "dense.hpp"
#include "harness.hpp"

namespace conformance {

struct triples {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> values = {};
  std::vector<std::int64_t> row_indices = {};
  std::vector<std::int64_t> column_indices = {};
  std::vector<double> imaginary = {};  ///< Empty for a real matrix.

  void add(std::int64_t row, std::int64_t column, double value);
  [[nodiscard]] triples transposed() const;
  [[nodiscard]] mezzo::sparse_matrix stored_as(dtype type,
                                               mezzo::repeats rule = mezzo::repeats::sum) const;
  [[nodiscard]] mezzo::sparse_matrix stored_with(const mezzo::sparse_options& options) const;
};

struct stored_term {
  std::int64_t column = 0;
  std::int64_t entry = 0;  ///< The first, if it is the sum of several.
  number value;
};

/// Each row's terms, by column and then by entry.
std::vector<std::vector<stored_term>> terms_by_row(const mezzo::sparse_matrix& a);

/// Row i has `lengths[i]` entries, at distinct random columns. Its values are small integers.
triples with_row_lengths(const std::vector<std::int64_t>& lengths, std::int64_t columns);

/// Row lengths are random, from zero to `longest`.
triples ragged(std::int64_t rows, std::int64_t columns, std::int64_t longest);

/// The same pattern, with values of order one that are round in no type.
triples with_real_values(triples a, bool complex);

/// The same, with each row and each column multiplied by up to 10^±decades.
triples with_wild_values(const triples& pattern, double decades, bool complex);

/// The real parts of a times the real (0) or imaginary (1) parts of b, in double and row-major.
std::vector<double> reference_product(const triples& a, const dense& b, int part = 0);

enum class form : std::uint8_t { direct, transposed, dense_first };

inline constexpr std::array forms{form::direct, form::transposed, form::dense_first};

/// Has empty rows, and rows that are cut into pieces: first, last, side by side, and at the limit.
triples with_hubs();

struct product_case {
  std::int64_t width = 20;
  dtype a = dtype::f16;
  dtype b = dtype::f16;
  dtype c = dtype::f16;
  layout b_layout = layout::tight;
  layout c_layout = layout::row_major;
  number alpha = 1;
  number beta = 0;
  form how = form::direct;
  /// Which of them are held as their conjugates.
  bool conjugate_a = false;
  bool conjugate_b = false;
  bool conjugate_c = false;
  const char* a_layout = "auto";
};

/// Multiplies by small integers, so that every sum is exact, and demands the reference's value,
/// rounded once. If A's type is complex, it gains imaginary parts. Checks the guard bands. Returns
/// what ran.
mezzo::matmul_report require_exact(triples a, const product_case& with);

/// The same for a matrix that is stored already, and has exactly the values of `a`.
mezzo::matmul_report require_exact(const mezzo::sparse_matrix& stored, const triples& a,
                                   const product_case& with);

}  // namespace conformance
