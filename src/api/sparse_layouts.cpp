// Lets the user see, name, build and time the layouts that a back end keeps to itself.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/sparse.hpp>

#include "api/checks.hpp"
#include "api/devices.hpp"
#include "api/sparse_access.hpp"
#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "sparse/numbers.hpp"

namespace mezzo {
namespace {

core::spmm_signature checked_signature(std::string_view operation, const sparse::operand& a,
                                       std::int64_t columns, std::optional<dtype> type) {
  if (columns < 1) core::fail(operation, ": columns is ", columns, " but must be at least 1");
  const dtype b_type = type.value_or(a.type());
  api::check_product_type(operation, "dtype", b_type);
  return {a, columns, b_type, result_type(result_type(a.type(), dtype::f32), b_type)};
}

/// The matrix with one orientation's layout named. If `apart`, what it builds is freed with it.
sparse_matrix in_layout(const sparse_matrix& a, std::string_view name, bool apart) {
  sparse_access::storage contents = sparse_access::held(a);
  contents.layouts[sparse_access::operand(a).transposed ? 1 : 0] = name;
  if (apart) contents.whole = {contents.whole.structure, contents.whole.host};
  return sparse_access::like(a, std::move(contents));
}

/// Times layouts on one operand, and checks each against the row layout.
class trial {
 public:
  trial(const sparse_matrix& a, const core::spmm_signature& product)
      : terms_(product.a.terms()),
        b_(operand_for(product)),
        c_(result_type(a.dtype(), product.b_type), {a.rows(), product.columns}),
        sum_type_(product.sum_type),
        expected_(matmul(a, b_, {.dtype = sum_type_})),
        sizes_(a.rows()) {
    if (a.scaled()) c_ = array(sum_type_, c_.shape());
    const sparse::values& values = product.a.host();
    const sparse::numbers stored(values.column());
    terms_.for_each_term(0, terms_.nnz, [&](auto row, auto column, auto e) {
      sizes_[row] += std::ldexp(std::abs(stored[e]), values.exponent(row, column));
    });
  }

  /// Two orders of summing n terms differ by at most 2n roundings of the sum of their sizes.
  void check(const sparse_matrix& a) const {
    const array got = matmul(a, b_, {.dtype = sum_type_});
    const double roundoff = sparse::format_range(sum_type_).roundoff();
    const auto all_of = [&](const array& c) {
      return sparse::numbers(core::const_matrix::dense(static_cast<const std::byte*>(c.data()),
                                                       sum_type_, c.size(), 1));
    };
    const sparse::numbers one = all_of(got);
    const sparse::numbers other = all_of(expected_);
    for (std::int64_t i = 0; i < got.size(); ++i) {
      const std::int64_t row = i / got.shape()[1];
      const double size = sizes_[row] + std::numeric_limits<float>::min();
      const double bound = 4 * static_cast<double>(terms_.row_length(row)) * roundoff * size;
      // Near the top of the range, the order decides whether a partial sum overflows.
      if (2 * size < std::numeric_limits<float>::max() && !(std::abs(one[i] - other[i]) <= bound)) {
        core::fail("optimize: the layout '", a.layout(), "' gives ", one[i], " in row ", row,
                   " where 'rows' gives ", other[i], "; this is a fault in Mezzo");
      }
    }
  }

  /// The least of several runs.
  double seconds(const sparse_matrix& a) {
    using clock = std::chrono::steady_clock;
    constexpr int fewest_runs = 3;
    const auto until = clock::now() + std::chrono::milliseconds(10);
    auto least = clock::duration::max();
    for (int runs = 0; runs < fewest_runs || clock::now() < until; ++runs) {
      const auto start = clock::now();
      matmul(a, b_, c_);
      least = std::min(least, clock::now() - start);
    }
    return std::chrono::duration<double>(least).count();
  }

 private:
  /// Eighths from -1 to 1 in no order, which every product type holds.
  static array operand_for(const core::spmm_signature& product) {
    array numbers(dtype::f32, {product.a.columns(), product.columns});
    for (sparse::index i = 0; float& each : numbers.elements<float>()) {
      each = (static_cast<float>(sparse::hashed(i++, 4)) / 8) - 1;
    }
    return convert(numbers, product.b_type);
  }

  const sparse::csr& terms_;
  array b_;
  array c_;
  dtype sum_type_;
  array expected_;
  std::vector<double> sizes_;  ///< For each row, the sum of its values' sizes.
};

sparse_matrix fastest(const sparse_matrix& a, const core::spmm_signature& product,
                      const std::vector<std::string_view>& candidates) {
  const core::default_float_mode mode;
  sparse_matrix best = in_layout(a, api::checked_layout("optimize", "rows"), true);
  if (candidates.size() == 1) return best;
  trial race(best, product);
  double least = race.seconds(best);
  for (const std::string_view name : candidates) {
    if (name == "rows") continue;
    const sparse_matrix other = in_layout(a, name, true);
    race.check(other);
    if (const double seconds = race.seconds(other); seconds < least) {
      least = seconds;
      best = other;
    }
  }
  return best;
}

}  // namespace

std::vector<std::string_view> sparse_layouts() { return api::backend_for({}).layouts(); }

std::string_view api::checked_layout(std::string_view operation, std::string_view name) {
  if (name == "auto") return {};
  std::string known = "auto";
  for (const std::string_view each : sparse_layouts()) {
    if (each == name) return each;
    known += core::concat(", ", each);
  }
  core::fail(operation, ": layout is '", name, "' but must be one of ", known);
}

std::string_view layout_for(const sparse_matrix& a, std::int64_t columns,
                            std::optional<dtype> type) {
  const sparse::operand given = sparse_access::operand(a);
  return api::backend_for(a.device())
      .layouts_for(checked_signature("layout_for", given, columns, type))[0];
}

sparse_matrix optimize(const sparse_matrix& a, const optimize_options& options) {
  const sparse_matrix planned =
      options.measure || a.layout() == "rows" ? in_layout(a, {}, false) : a;
  const sparse::operand given = sparse_access::operand(planned);
  const core::spmm_signature product =
      checked_signature("optimize", given, options.columns, options.dtype);
  const core::backend& backend = api::backend_for(a.device());
  api::check_reach(a, backend);
  if (options.measure && a.device().is_host())
    return fastest(a, product, backend.layouts_for(product));
  backend.prepare(product);
  return planned;
}

}  // namespace mezzo
