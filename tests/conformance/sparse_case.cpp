#include "sparse_case.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace conformance {

void triples::add(std::int64_t row, std::int64_t column, double value) {
  values.push_back(value);
  row_indices.push_back(row);
  column_indices.push_back(column);
}

triples triples::transposed() const {
  return {columns, rows, values, column_indices, row_indices, imaginary};
}

mezzo::sparse_matrix triples::stored_as(dtype type, mezzo::repeats rule) const {
  return stored_with({.dtype = type, .repeats = rule});
}

mezzo::sparse_matrix triples::stored_with(const mezzo::sparse_options& options) const {
  std::vector<number> both(imaginary.size());
  for (std::size_t e = 0; e < imaginary.size(); ++e) both[e] = {values[e], imaginary[e]};
  const auto given = both.empty() ? mezzo::const_view(values) : mezzo::const_view(both);
  return mezzo::sparse_matrix(mezzo::coo_view{{rows, columns}, given, row_indices, column_indices},
                              options);
}

std::vector<std::vector<stored_term>> terms_by_row(const mezzo::sparse_matrix& a) {
  const mezzo::coo_matrix entries = to_coo(a, dtype::cf64);
  std::vector<std::vector<stored_term>> rows(a.rows());
  for (std::int64_t e = 0; e < a.num_entries(); ++e) {
    rows[entries.row_indices.elements<std::int32_t>()[e]].push_back(
        {entries.column_indices.elements<std::int32_t>()[e], e,
         entries.values.elements<number>()[e]});
  }
  for (std::vector<stored_term>& row : rows) {
    std::ranges::sort(row, {},
                      [](const stored_term& each) { return std::pair(each.column, each.entry); });
    if (a.repeats() == mezzo::repeats::keep) continue;
    row.erase(std::ranges::unique(row, {}, &stored_term::column).begin(), row.end());
  }
  return rows;
}

triples with_row_lengths(const std::vector<std::int64_t>& lengths, std::int64_t columns) {
  triples result{std::ssize(lengths), columns};
  std::vector<std::int64_t> deck(columns);
  std::iota(deck.begin(), deck.end(), 0);
  for (std::int64_t row = 0; row < result.rows; ++row) {
    for (std::int64_t e = 0; e < lengths[row]; ++e) {
      std::swap(deck[e], deck[random_integer(e, columns - 1)]);
      result.add(row, deck[e], static_cast<double>(random_integer(-9, 9)));
    }
  }
  return result;
}

triples ragged(std::int64_t rows, std::int64_t columns, std::int64_t longest) {
  std::vector<std::int64_t> lengths(rows);
  std::ranges::generate(lengths, [&] { return random_integer(0, longest); });
  return with_row_lengths(lengths, columns);
}

triples with_real_values(triples a, bool complex) {
  a.imaginary.resize(complex ? a.values.size() : 0);
  std::ranges::generate(a.values, random_real);
  std::ranges::generate(a.imaginary, random_real);
  return a;
}

triples with_wild_values(const triples& pattern, double decades, bool complex) {
  triples a = with_real_values(pattern, complex);
  std::vector<double> scales(a.rows + a.columns);
  for (double& each : scales) {
    each = std::pow(10, decades * static_cast<double>(random_integer(-1000, 1000)) / 1000);
  }
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    const double scale = scales[a.row_indices[e]] * scales[a.rows + a.column_indices[e]];
    a.values[e] *= scale;
    if (complex) a.imaginary[e] *= scale;
  }
  return a;
}

triples with_hubs() { return with_row_lengths({4500, 0, 3, 2048, 2049, 4096, 1, 0, 4097}, 4500); }

std::vector<double> reference_product(const triples& a, const dense& b, int part) {
  const std::int64_t width = b.columns();
  std::vector<double> wide(b.rows() * width);
  for (std::int64_t i = 0; i < std::ssize(wide); ++i) {
    const number element = b.at(i / width, i % width);
    wide[i] = part == 0 ? element.real() : element.imag();
  }
  std::vector<double> c(a.rows * width);
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    for (std::int64_t j = 0; j < width; ++j) {
      c[(a.row_indices[e] * width) + j] += a.values[e] * wide[(a.column_indices[e] * width) + j];
    }
  }
  return c;
}

namespace {

dense wanted_result(const triples& a, const dense& b, const dense& c, const product_case& with) {
  dense wanted(with.c, a.rows, with.width);
  const std::vector<double> real_real = reference_product(a, b);
  if (!is_complex(with.c)) {
    wanted.fill([&](std::int64_t i, std::int64_t j) {
      const double scaled = with.alpha.real() * real_real[(i * with.width) + j];
      return with.beta == 0.0 ? scaled : scaled + (with.beta.real() * c.get(i, j));
    });
    return wanted;
  }
  const triples other{a.rows, a.columns, a.imaginary, a.row_indices, a.column_indices};
  const std::vector<double> real_imag = reference_product(a, b, 1);
  const std::vector<double> imag_real = reference_product(other, b);
  const std::vector<double> imag_imag = reference_product(other, b, 1);
  wanted.fill([&](std::int64_t i, std::int64_t j) {
    const std::int64_t e = (i * with.width) + j;
    const number sum(real_real[e] - imag_imag[e], real_imag[e] + imag_real[e]);
    return (with.alpha * sum) + (with.beta == 0.0 ? 0 : with.beta * c.at(i, j));
  });
  return wanted;
}

/// Reaches `a` by way of its transpose or its conjugate, if the case says so.
mezzo::sparse_matrix stored_for(triples a, const product_case& with) {
  for (double& part : a.imaginary) part *= with.conjugate_a ? -1 : 1;
  const mezzo::sparse_options options{.dtype = with.a, .layout = with.a_layout};
  if (with.how == form::direct) {
    return with.conjugate_a ? conjugated(a.stored_with(options)) : a.stored_with(options);
  }
  const mezzo::sparse_matrix flipped = a.transposed().stored_with(options);
  return with.conjugate_a ? adjoint(flipped) : transposed(flipped);
}

mezzo::matmul_report multiply(const mezzo::sparse_matrix& a, const dense& b, const dense& c,
                              const product_case& with) {
  mezzo::matmul_report ran;
  const mezzo::matmul_options options{.alpha = with.alpha, .beta = with.beta, .report = &ran};
  if (with.how == form::dense_first) {
    tested::matmul(transposed(b.view()), transposed(a), transposed(c.view()), options);
  } else {
    tested::matmul(a, b.view(), c.view(), options);
  }
  return ran;
}

}  // namespace

mezzo::matmul_report require_exact(triples a, const product_case& with) {
  for (double& value : a.values) {
    value = round_to(with.a, value);
    if (is_complex(with.a)) a.imaginary.push_back(static_cast<double>(random_integer(-9, 9)));
  }
  return require_exact(stored_for(a, with), a, with);
}

mezzo::matmul_report require_exact(const mezzo::sparse_matrix& stored, const triples& a,
                                   const product_case& with) {
  const auto small_integer = [](dtype type) {
    return [type](auto...) {
      const auto real = static_cast<double>(random_integer(-99, 99));
      return number(real, is_complex(type) ? static_cast<double>(random_integer(-99, 99)) : 0);
    };
  };
  dense b(with.b, a.columns, with.width, with.b_layout);
  if (with.conjugate_b) b.conjugate();
  b.fill(small_integer(with.b));
  dense c(with.c, a.rows, with.width, with.c_layout);
  if (with.conjugate_c) c.conjugate();
  if (with.beta != 0.0) c.fill(small_integer(with.c));

  dense wanted = wanted_result(a, b, c, with);
  mezzo::matmul_report ran = multiply(stored, b, c, with);
  if (is_complex(with.c)) {  // The sign of a zero part depends on how the product is grouped.
    for (dense* each : {&c, &wanted})
      each->fill([&](auto i, auto j) { return each->at(i, j) + number(); });
  }
  require_same(c, wanted, a.rows, "x", a.columns, " ", name(stored.dtype()), " times ", with.width,
               " columns of ", with.b_layout, " ", name(with.b), " to ", with.c_layout, " ",
               name(with.c), ", alpha ", with.alpha, ", beta ", with.beta, ", form ",
               static_cast<int>(with.how), ", conjugates ", with.conjugate_a, with.conjugate_b,
               with.conjugate_c, " (", ran.kernel, ")");
  c.require_guards_intact();
  return ran;
}

}  // namespace conformance
