// Tells what a sparse matrix holds.
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <mezzo/convert.hpp>
#include <mezzo/sparse_matrix.hpp>
#include <mezzo/transfer.hpp>

#include "api/checks.hpp"
#include "api/sparse_access.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/parallel.hpp"
#include "sparse/damage.hpp"
#include "sparse/numbers.hpp"

namespace mezzo {
namespace {

array powers_of_two(const sparse::exponents& exponents, std::int64_t size) {
  const core::default_float_mode mode;
  array result(dtype::f64, {size});
  for (std::int64_t i = 0; double& each : result.elements<double>()) {
    each = exponents ? std::ldexp(1.0, (*exponents)[i++]) : 1;
  }
  return result;
}

array with_scales_applied(const const_view& stored, const sparse::values& values,
                          const sparse::csr& matrix) {
  const core::default_float_mode mode;
  array result = convert(stored, result_type(stored.dtype(), dtype::f64));
  auto* numbers = static_cast<double*>(result.data());
  const int parts = is_complex(stored.dtype()) ? 2 : 1;
  matrix.for_each_entry([&](std::int64_t row, sparse::index column, std::int64_t e) {
    for (double& part : std::span(numbers + (e * parts), parts)) {
      part = std::ldexp(part, values.exponent(row, column));
    }
  });
  return result;
}

/// A matrix's exact values in another type, which must be able to hold them.
array rounded(const sparse_matrix& a, const array& exact, dtype type) {
  array result = convert(exact, type);
  if (!is_float(part_type(type))) return result;  // `convert` refuses an integer that overflows.
  if (is_product_type(type) && result_type(exact.dtype(), type) == type) return result;
  const core::default_float_mode mode;
  const sparse::numbers wanted(core::as_matrix(exact.view()));
  const sparse::numbers got(core::as_matrix(std::as_const(result).view()));
  const sparse::format_range format(type);
  const double roundoff = format.roundoff();
  const auto refuse = [&](const auto&... fault) {
    core::fail("to_csr: ", fault..., " for ", type, "; name a type with more range, or none");
  };
  std::vector<sparse::loss> losses;
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; e < exact.size(); ++e, pacer.add()) {
    const double size = sparse::finite_size(wanted[e]);
    const double excess = std::abs(got[e] - wanted[e]) - (roundoff * std::abs(wanted[e]));
    if (size == 0 || excess <= 0) continue;
    if (size > format.largest) refuse("the value ", wanted[e], " is too large");
    // A scaled matrix was made to survive underflow, and the arrays cannot carry its scales.
    if (a.scaled()) losses.push_back({e, excess});
  }
  const std::int64_t damaged =
      sparse::count_damaged(sparse_access::plan(a), wanted, losses, roundoff, nullptr, nullptr);
  if (damaged > 0) refuse("without scales, ", damaged, " rows and columns have values too small");
  return result;
}

}  // namespace

std::int64_t sparse_matrix::rows() const {
  const sparse::plan& direct = storage_->places->planned(false);
  return transposed_ ? direct.columns : direct.rows;
}
std::int64_t sparse_matrix::columns() const {
  const sparse::plan& direct = storage_->places->planned(false);
  return transposed_ ? direct.rows : direct.columns;
}
dtype sparse_matrix::dtype() const { return storage_->host->given.values.type; }
device sparse_matrix::device() const { return storage_->where; }
std::int64_t sparse_matrix::nnz() const { return storage_->places->planned(false).entries; }
bool sparse_matrix::scaled() const { return storage_->host->given.values.scaled(); }
scaling sparse_matrix::scaling() const {
  return storage_->rules.may_scale ? scaling::automatic : scaling::none;
}
bool sparse_matrix::allows_underflow() const { return storage_->rules.allows_underflow; }
std::int64_t sparse_matrix::underflows() const { return storage_->host->given.underflows; }
std::int64_t sparse_matrix::degraded() const { return storage_->host->given.degraded; }

array sparse_matrix::row_scales() const {
  return powers_of_two(sparse_access::scales(*this).rows, rows());
}
array sparse_matrix::column_scales() const {
  return powers_of_two(sparse_access::scales(*this).columns, columns());
}

std::int64_t sparse_matrix::nbytes() const {
  const sparse::values& given = storage_->host->given.values;
  const std::int64_t exponents =
      scaled() ? given.row_exponents->nbytes() + given.column_exponents->nbytes() : 0;
  const storage& held = *storage_;
  const std::int64_t on_host =
      held.places->nbytes() + given.nbytes() + held.host->flipped.nbytes() + exponents;
  if (held.where.is_host()) return on_host;
  return on_host + held.resident_places->nbytes() + held.uploaded[0].nbytes() +
         held.uploaded[1].nbytes() + (held.only_on_device ? held.only_on_device->nbytes() : 0);
}

sparse_matrix transposed(const sparse_matrix& a) {
  sparse_matrix result = a;
  sparse_access::flip(result);
  return result;
}

sparse_matrix conjugated(const sparse_matrix& a) {
  sparse_matrix result = a;
  sparse_access::conjugate(result);
  return result;
}

csr_matrix to_csr(const sparse_matrix& given, std::optional<dtype> type) {
  if (type) api::check_keeps_imaginary("to_csr", "the matrix", given.dtype(), "dtype", *type);
  const sparse_matrix a = to(given, device{});
  const sparse::values& values = sparse_access::values(a);
  const sparse::csr matrix = sparse::to_csr(sparse_access::plan(a));
  const_view stored(values.stored.data(), a.dtype(), {a.nnz()});
  if (sparse_access::is_conjugated(a)) stored = conjugated(stored);
  array numbers =
      a.scaled() ? with_scales_applied(stored, values, matrix) : convert(stored, a.dtype());
  if (type && *type != numbers.dtype()) numbers = rounded(a, numbers, *type);

  const bool fits = std::in_range<std::int32_t>(std::max({a.nnz(), a.rows(), a.columns()}));
  const dtype index_type = fits ? dtype::i32 : dtype::i64;
  return {a.shape(), std::move(numbers),
          convert({matrix.column_indices.data(), {a.nnz()}}, index_type),
          convert({matrix.row_offsets.data(), {a.rows() + 1}}, index_type)};
}

const sparse::values& sparse_access::values(const sparse_matrix& a) {
  const sparse_matrix::storage& held = *a.storage_;
  if (a.transposed_ == held.given_transposed) return held.host->given.values;
  return held.host->flipped.get([&] {
    return held.places->flip(held.host->given.values, a.transposed_, held.host->replaces_values);
  });
}

sparse::scales sparse_access::scales(const sparse_matrix& a) {
  const sparse::values& given = a.storage_->host->given.values;
  sparse::scales result{given.row_exponents, given.column_exponents};
  if (a.transposed_ != a.storage_->given_transposed) std::swap(result.rows, result.columns);
  return result;
}

}  // namespace mezzo
