// Checks a product with a sparse operand, on either side, and reduces it to sparse × dense.
#include <mezzo/sparse.hpp>

#include <string_view>

#include <mezzo/row_block.hpp>

#include "api/checks.hpp"
#include "api/devices.hpp"
#include "api/overflow.hpp"
#include "api/overlap.hpp"
#include "api/sparse_access.hpp"
#include "core/fail.hpp"

namespace mezzo {
namespace {

constexpr std::string_view operation = "matmul";

enum class side : std::uint8_t { left, right };

struct operands {
  const sparse_matrix& sparse;
  const const_view& dense;
  side sparse_side;

  [[nodiscard]] std::string_view dense_name() const {
    return sparse_side == side::left ? "b" : "a";
  }

  [[nodiscard]] dtype natural_type() const {
    const dtype stored = sparse.dtype();
    return result_type(sparse.scaled() ? result_type(stored, dtype::f32) : stored, dense.dtype());
  }

  /// Checks the operands, and returns the shape of their product.
  [[nodiscard]] dims checked_shape() const {
    api::check_product_type(operation, dense_name(), dense.dtype());
    if (dense.rank() != 1 && dense.rank() != 2) {
      core::fail(operation, ": ", dense_name(), " has ", dense.rank(),
                 " dimensions but must be a vector or a matrix");
    }
    const dims a = sparse_side == side::left ? sparse.shape() : dense.shape();
    const dims b = sparse_side == side::left ? dense.shape() : sparse.shape();
    if (a[a.size() - 1] != b[0]) core::fail(operation, ": a is ", a, " but b is ", b);
    api::check_same_device(operation, "the sparse matrix", sparse.device(), dense_name(),
                           dense.device());
    api::check_addressable(operation, dense_name(), dense);
    dims shape;
    if (a.size() == 2) shape.push_back(a[0]);
    if (b.size() == 2) shape.push_back(b[1]);
    return shape;
  }
};

void check_winners(const operands& in, const view& c, const view& winners,
                   const matmul_options& options) {
  if (options.reduce != aggregation::max && options.reduce != aggregation::min) {
    core::fail(operation, ": reduce is ", name(options.reduce),
               ", but only max and min have winners");
  }
  if (in.sparse_side == side::right) {
    core::fail(operation, ": winners need the sparse matrix on the left; transpose the product");
  }
  if (options.alpha == 0.0) core::fail(operation, ": alpha is 0, so there would be no winners");
  if (winners.dtype() != dtype::i64) {
    core::fail<error_kind::type>(operation, ": winners is ", winners.dtype(), " but must be i64");
  }
  if (winners.shape() != c.shape()) {
    core::fail(operation, ": the product is ", c.shape(), " but winners is ", winners.shape());
  }
  api::check_same_device(operation, "the product", c.device(), "winners", winners.device());
  api::check_writable(operation, "winners", winners);
  if (api::overlaps(winners, c)) core::fail(operation, ": winners overlaps the output");
  if (api::overlaps(winners, in.dense)) core::fail(operation, ": winners overlaps b");
}

void run(const operands& in, const view& c, const matmul_options& options,
         api::result_memory memory) {
  const core::scalars by = api::checked_scalars(
      operation, options, api::checked_product_sums(operation, in.natural_type(), c.dtype()));
  const std::string_view reduce = name(options.reduce);
  if (options.reduce > aggregation::mean && is_complex(by.type)) {
    core::fail<error_kind::type>(operation, ": reduce is ", reduce, ", but the result is ",
                                 c.dtype(), " and complex numbers have no order");
  }
  if (options.winners) check_winners(in, c, *options.winners, options);
  const bool refuses =
      api::refuses_overflow(operation, options, in.natural_type(), c.dtype(), memory);

  // Dense × sparse is the transpose of sparseᵀ × denseᵀ.
  const bool flip = in.sparse_side == side::right;
  const sparse_matrix& a = flip ? transposed(in.sparse) : in.sparse;
  const core::backend& backend =
      api::backend_for(operation, a.device(), by.type, options.reproducible);
  api::check_reach(a, backend);
  if (options.winners) api::check_can_number_entries(operation, a);
  const const_view device_values = api::values_only_on_device(a);
  api::overflow_watch watch(operation, c, refuses, by.alpha, {&in.dense, &device_values},
                            by.beta == 0.0 ? api::overwrite::replaces : api::overwrite::updates);
  const sparse::operand operand = sparse_access::operand(a);
  const core::const_matrix b = core::as_matrix(flip ? transposed(in.dense) : in.dense);
  backend.spmm({{operand, b.columns, b.type, by.type, options.reduce, options.reproducible},
                b,
                {core::as_matrix(flip ? transposed(c) : c), by,
                 options.winners ? std::optional(core::as_matrix(*options.winners)) : std::nullopt,
                 watch.flag()},
                options.report});
  watch.finish();
}

void multiply_into(const operands& in, const view& c, const matmul_options& options) {
  api::check_product_output(operation, in.checked_shape(), in.sparse.device(), c, options);
  if (api::overlaps(c, in.dense)) core::fail(operation, ": the output overlaps ", in.dense_name());
  run(in, c, options, api::result_memory::given);
}

array multiply(const operands& in, const matmul_options& options) {
  const dims shape = in.checked_shape();
  api::check_nothing_to_add(operation, options);
  array c(options.dtype.value_or(in.natural_type()), shape, in.sparse.device());
  run(in, c, options, api::result_memory::fresh);
  return c;
}

}  // namespace

void detail::check_memory(const const_view& b, const view& c) {
  api::check_addressable(operation, "b", b);
  api::check_writable(operation, "the output", c);
  if (api::overlaps(c, b)) core::fail(operation, ": the output overlaps b");
}

void matmul(const sparse_matrix& a, const const_view& b, const view& c,
            const matmul_options& options) {
  multiply_into({a, b, side::left}, c, options);
}

void matmul(const const_view& a, const sparse_matrix& b, const view& c,
            const matmul_options& options) {
  multiply_into({b, a, side::right}, c, options);
}

array matmul(const sparse_matrix& a, const const_view& b, const matmul_options& options) {
  return multiply({a, b, side::left}, options);
}

array matmul(const const_view& a, const sparse_matrix& b, const matmul_options& options) {
  return multiply({b, a, side::right}, options);
}

}  // namespace mezzo
