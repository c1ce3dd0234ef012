// Checks the arguments from which a sparse matrix is made, and makes it.
#include <mezzo/sparse_matrix.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string_view>
#include <utility>

#include "api/checks.hpp"
#include "api/devices.hpp"
#include "api/sparse_access.hpp"
#include "api/transfer.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "sparse/assemble.hpp"

namespace mezzo {
namespace {

constexpr std::string_view making = "sparse_matrix";

void check_vector(std::string_view operation, std::string_view argument, const const_view& v) {
  if (v.rank() != 1) core::fail(operation, ": ", argument, " must be a vector, not ", v.shape());
  api::check_addressable(operation, argument, v);
}

void check_indices(std::string_view argument, const const_view& indices) {
  check_vector(making, argument, indices);
  // An empty list has no natural type, and NumPy gives it f64.
  if (indices.size() > 0 && (!is_integer(indices.dtype()) || indices.dtype() == dtype::boolean)) {
    core::fail<error_kind::type>(making, ": ", argument, " must be integers, not ",
                                 indices.dtype());
  }
}

void check_one_per_value(std::string_view what, const const_view& indices,
                         const const_view& values) {
  check_indices(core::concat("the ", what), indices);
  if (indices.size() != values.size()) {
    core::fail(making, ": there are ", values.size(), " values but ", indices.size(), " ", what);
  }
}

void check_stored_type(std::string_view operation, const const_view& values, dtype type) {
  api::check_product_type(operation, "dtype", type);
  api::check_keeps_imaginary(operation, "the values", values.dtype(), "dtype", type);
}

/// Checks what both forms of input have, and returns the type to store.
template <class Input>
dtype check_common(const Input& input, const sparse_options& options) {
  if (input.shape.size() != 2) {
    core::fail(making, ": the shape is ", input.shape, " but must have two dimensions");
  }
  for (const std::int64_t size : input.shape) {
    if (size < 0 || size > sparse_matrix::max_size) {
      core::fail(making, ": the shape is ", input.shape, " but each size must be from 0 to ",
                 sparse_matrix::max_size);
    }
  }
  check_vector(making, "the values", input.values);
  check_one_per_value("column indices", input.column_indices, input.values);
  const dtype type = options.dtype.value_or(default_float_type(input.values.dtype()));
  check_stored_type(making, input.values, type);
  return type;
}

sparse::exponents checked_exponents(std::string_view operation, std::string_view axis,
                                    const std::optional<const_view>& scales, std::int64_t size) {
  auto result = std::make_shared<core::buffer<std::int16_t>>(size);
  std::ranges::fill(*result, 0);
  if (!scales) return result;
  check_vector(operation, core::concat("the ", axis, " scales"), *scales);
  if (scales->size() != size) {
    core::fail(operation, ": there are ", size, " ", axis, "s but ", scales->size(), " ", axis,
               " scales");
  }
  const core::default_float_mode mode;
  const api::on_host held(*scales);
  const sparse::numbers given(core::as_matrix<const void>(held));
  for (std::int64_t i = 0; i < size; ++i) {
    int above = 0;
    if (given[i].imag() != 0 || std::frexp(given[i].real(), &above) != 0.5) {
      core::fail(operation, ": ", axis, " scale ", i, " is ", given[i],
                 " but must be a positive power of two");
    }
    (*result)[i] = static_cast<std::int16_t>(above - 1);
  }
  return result;
}

/// What the options ask for. They may leave the rules to `usual`.
sparse::store_request checked_request(std::string_view operation, const dims& shape,
                                      const core::const_matrix& values, dtype type,
                                      const sparse_options& options, sparse::store_rules usual) {
  const bool supplied = options.row_scales || options.column_scales;
  const scaling mode =
      options.scaling.value_or(usual.may_scale && !supplied ? scaling::automatic : scaling::none);
  if (mode != scaling::automatic && mode != scaling::none) {
    core::fail("scaling: ", static_cast<int>(mode), " is not one of the enumerators");
  }
  const sparse::store_rules rules{mode == scaling::automatic,
                                  options.allow_underflow.value_or(usual.allows_underflow)};
  sparse::store_request request{operation, values, type, rules, std::nullopt};
  if (supplied) {
    request.supplied = {checked_exponents(operation, "row", options.row_scales, shape[0]),
                        checked_exponents(operation, "column", options.column_scales, shape[1])};
  }
  return request;
}

std::shared_ptr<const host_values> stored(const sparse::plan& planned,
                                          const sparse::store_request& request, bool replacing) {
  return std::make_shared<host_values>(sparse::store(planned, request, api::backend_for({})),
                                       replacing);
}

device checked_device(const sparse_options& options, device usual) {
  const device where = options.device.value_or(usual);
  api::platform_for(where);
  return where;
}

}  // namespace

sparse_matrix sparse_access::make(const sparse::assembly& input, dtype type, device where,
                                  const sparse_options& options, const row_block* block) {
  sparse::store_request request = checked_request(making, {input.matrix.rows, input.matrix.columns},
                                                  input.values, type, options, {});
  request.blocks = block;
  const auto places = std::make_shared<sparse::pattern>(input.matrix);
  sparse_matrix result;
  result.storage_ = std::make_shared<sparse_matrix::storage>(
      places, false, request.rules, stored(places->planned(false), request, false));
  return moved(result, where);
}

sparse_matrix::sparse_matrix(const csr_view& input, const sparse_options& options,
                             const row_block* block) {
  const mezzo::dtype type = check_common(input, options);
  check_indices("the row offsets", input.row_offsets);
  if (input.row_offsets.size() != input.shape[0] + 1) {
    core::fail(making, ": the row offsets (indptr) of a ", input.shape, " matrix need ",
               input.shape[0] + 1, " entries but have ", input.row_offsets.size());
  }
  const mezzo::device where = checked_device(options, input.values.device());
  using api::on_host;
  *this = sparse_access::make(
      sparse::assemble(csr_view{input.shape, on_host(input.values), on_host(input.column_indices),
                                on_host(input.row_offsets)},
                       type, block),
      type, where, options, block);
}

sparse_matrix::sparse_matrix(const coo_view& input, const sparse_options& options,
                             const row_block* block) {
  const mezzo::dtype type = check_common(input, options);
  check_one_per_value("row indices", input.row_indices, input.values);
  const mezzo::device where = checked_device(options, input.values.device());
  using api::on_host;
  *this = sparse_access::make(
      sparse::assemble(coo_view{input.shape, on_host(input.values), on_host(input.row_indices),
                                on_host(input.column_indices)},
                       type, block),
      type, where, options, block);
}

sparse_matrix sparse_matrix::with_values(const const_view& values,
                                         const sparse_options& options) const {
  constexpr std::string_view operation = "with_values";
  check_vector(operation, "the values", values);
  if (values.size() != nnz()) {
    core::fail(operation, ": there are ", values.size(), " values but the matrix has ", nnz(),
               " entries");
  }
  const mezzo::dtype type = options.dtype.value_or(dtype());
  check_stored_type(operation, values, type);
  const mezzo::device where = checked_device(options, device());
  sparse::store_request request =
      checked_request(operation, shape(), core::as_matrix(values), type, options, storage_->rules);
  if (scaled() && !storage_->rules.may_scale && !request.supplied && !options.scaling) {
    request.supplied = sparse_access::scales(*this);
  }
  // Values that need no rounding cannot overflow or underflow, so there is nothing to look at.
  if (!where.is_host() && where == device() && where == values.device() && type == values.dtype() &&
      !request.supplied && std::in_range<sparse::index>(nnz())) {
    return sparse_access::with_resident_values(*this, values, request.rules);
  }
  const api::on_host given(values);
  request.given = core::as_matrix<const void>(given);
  request.kept = &storage_->places->witnesses_for(transposed_);
  sparse_matrix result;
  result.storage_ = std::make_shared<storage>(storage_->places, transposed_, request.rules,
                                              stored(sparse_access::plan(*this), request, true));
  result.transposed_ = transposed_;
  return sparse_access::moved(result, where,
                              where == device() ? storage_->resident_places : nullptr);
}

}  // namespace mezzo
