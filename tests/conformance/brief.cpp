// Reaches each of a device's kernels with so little data that an interpreter can watch them.
#include <algorithm>
#include <vector>

#include "dense_case.hpp"
#include "sparse_case.hpp"

namespace conformance {
namespace {

using mezzo::array;
using mezzo::const_view;

void require_equal(const const_view& got, const const_view& wanted, std::string_view what) {
  const array first = mezzo::convert(to(got, {}), dtype::cf64);
  const array second = mezzo::convert(wanted, dtype::cf64);
  require(std::ranges::equal(first.elements<number>(), second.elements<number>()), what,
          " differs from the host's");
}

const check sparse("every kernel, briefly: sparse", where::on_devices, [] {
  const triples pattern = with_row_lengths({0, 3, 300, 70, 1}, 310);
  for (const std::int64_t width : {1, 4, 11}) require_exact(pattern, {.width = width, .beta = 2});
  require_exact(pattern, {.width = 3, .a = dtype::cf16, .b = dtype::f8e5m2, .c = dtype::cf32});

  const mezzo::sparse_matrix a = pattern.stored_as(dtype::f16);
  const dense x = integers(dtype::f16, 310, 7, layout::tight);
  const dense y = integers(dtype::f16, 5, 7, layout::tight);
  const auto winners = [&](const auto& multiply) {
    array result(dtype::i64, {5, 7});
    array best(dtype::f32, {5, 7});
    multiply(best.view(),
             mezzo::matmul_options{.reduce = mezzo::aggregation::max, .winners = result.view()});
    return result;
  };
  require_equal(winners([&](const auto&... rest) { tested::matmul(a, x.view(), rest...); }),
                winners([&](const auto&... rest) { matmul(a, x.view(), rest...); }), "a winner");

  const array sampled = sddmm(a, y.view(), x.view());
  require_equal(tested::sddmm(a, y.view(), x.view()), sampled, "sddmm");
  const auto renewed = to(a, tested::device).with_values(to(sampled, tested::device));
  require_equal(tested::matmul(transposed(renewed), y.view()),
                matmul(transposed(a.with_values(sampled)), y.view()), "a transpose");
});

const check products("every kernel, briefly: dense", where::on_devices, [] {
  for (const layout order : {layout::tight, layout::column_major}) {
    require_exact({.m = 9, .n = 67, .k = 19, .a_layout = order, .b_layout = order, .beta = 1});
    require_exact({.m = 2, .n = 11, .k = 270, .a = dtype::bf16, .b_layout = order});
  }
  require_exact({.m = 5, .n = 6, .k = 7, .a = dtype::i8, .c = dtype::i32});
  require_exact({.m = 35,
                 .k = 9,
                 .a = dtype::cf16,
                 .c = dtype::cf64,
                 .part = mezzo::triangle::upper,
                 .hermitian = true});
});

const check vectors("every kernel, briefly: level 1 and conversion", where::on_devices, [] {
  std::vector<mezzo::f16> x(1301);
  std::ranges::generate(x, [] { return random_integer(-9, 9); });
  require(tested::dot(x, x) == mezzo::dot(x, x) && tested::asum(x) == mezzo::asum(x) &&
              tested::iamax(x) == mezzo::iamax(x),
          "a reduction differs from the host's");
  require(tested::nrm2(std::vector<float>{0x3p100, 0x4p100}) == 0x5p100, "the norm is wrong");
  require_equal(tested::convert(x, dtype::f8e4m3fn), x, "a usual conversion");
  require_equal(tested::convert(x, dtype::i8), x, "a conversion to integers");

  std::vector<mezzo::f16> first = x;
  std::vector<mezzo::f16> second(x.size());
  tested::axpy(-1, first, second);
  tested::swap(first, second);
  tested::rot(first, second, 0, 1);
  require(first == x && second == x, "an update is wrong");
});

}  // namespace
}  // namespace conformance
