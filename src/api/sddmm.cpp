// Checks a product that is sampled at a sparse matrix's entries.
#include <string_view>

#include <mezzo/sparse.hpp>

#include "api/checks.hpp"
#include "api/devices.hpp"
#include "api/overflow.hpp"
#include "api/overlap.hpp"
#include "api/sparse_access.hpp"
#include "core/fail.hpp"

namespace mezzo {
namespace {

constexpr std::string_view operation = "sddmm";

void check_operand(std::string_view argument, const const_view& v, const sparse_matrix& a,
                   std::int64_t rows) {
  api::check_product_type(operation, argument, v.dtype());
  if (v.rank() != 2 || v.shape()[0] != rows) {
    core::fail(operation, ": a is ", a.shape(), ", so ", argument, " must be a matrix of ", rows,
               " rows, but it is ", v.shape());
  }
  api::check_same_device(operation, "a", a.device(), argument, v.device());
  api::check_addressable(operation, argument, v);
}

/// Returns the default type of the result.
dtype check_operands(const sparse_matrix& a, const const_view& x, const const_view& y) {
  check_operand("x", x, a, a.rows());
  check_operand("y", y, a, a.columns());
  if (x.shape()[1] != y.shape()[1]) {
    core::fail(operation, ": x is ", x.shape(), " but y is ", y.shape(),
               "; their rows must be equally long");
  }
  return result_type(x.dtype(), y.dtype());
}

void run(const sparse_matrix& a, const const_view& x, const const_view& y, const view& out,
         dtype natural, bool refuses_overflow) {
  const dtype sums = api::checked_product_sums(operation, natural, out.dtype());
  const core::backend& backend = api::backend_for(operation, a.device(), sums);
  // A transpose has the entries of its matrix, with their rows and columns exchanged.
  const bool flip = sparse_access::operand(a).transposed;
  const sparse_matrix& direct = flip ? transposed(a) : a;
  api::check_reach(direct, backend);
  api::check_can_number_entries(operation, direct);
  api::overflow_watch watch(operation, out, refuses_overflow, 1, {&x, &y},
                            api::overwrite::replaces);
  backend.sddmm({sparse_access::operand(direct), core::as_matrix(flip ? y : x),
                 core::as_matrix(flip ? x : y), core::as_matrix(out),
                 is_complex(natural) ? sums : part_type(sums), watch.flag()});
  watch.finish();
}

}  // namespace

void sddmm(const sparse_matrix& a, const const_view& x, const const_view& y, const view& out) {
  const dtype natural = check_operands(a, x, y);
  api::check_product_output(operation, {a.num_entries()}, a.device(), out, {});
  if (api::overlaps(out, x)) core::fail(operation, ": the output overlaps x");
  if (api::overlaps(out, y)) core::fail(operation, ": the output overlaps y");
  run(a, x, y, out, natural, false);
}

array sddmm(const sparse_matrix& a, const const_view& x, const const_view& y,
            std::optional<dtype> type) {
  const dtype natural = check_operands(a, x, y);
  array out(type.value_or(natural), {a.num_entries()}, a.device());
  run(a, x, y, out, natural, !type);
  return out;
}

}  // namespace mezzo
