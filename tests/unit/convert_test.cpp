// What the conformance suite leaves out: ranks above two, integer results and refusals.
#include <cmath>
#include <limits>
#include <numeric>

#include "support.hpp"

namespace mezzo::test {
namespace {

using reals = std::vector<double>;

TEST(convert, takes_any_rank) {
  std::vector<int> data(24);
  std::iota(data.begin(), data.end(), 0);
  const array result =
      convert(with_axes_reversed(const_view(data.data(), {2, 3, 2, 2})), dtype::f16);
  EXPECT_EQ(result.shape(), (dims{2, 2, 3, 2}));
  EXPECT_EQ(result.view().at<f16>({1, 0, 2, 1}), 21);
  EXPECT_EQ(values_of(const_view(&data[7], dims{})), std::vector<double>{7});
}

TEST(convert, works_in_place) {
  std::vector<f16> data(100, 1.5);
  convert(data, view(data.data(), dtype::bf16, {100}));
  for (const f16 each : data) EXPECT_EQ(each.bits(), 0x3fc0);
}

TEST(convert, refuses_bad_arguments) {
  std::vector<float> data(4);
  const view first(data.data(), {3});
  EXPECT_TRUE(refuses([&] { convert(first, view(&data[1], {3})); }, "overlaps the input"));
  EXPECT_TRUE(refuses([&] { convert(first, data); }, "the input is 3 but the output is 4"));
  EXPECT_TRUE(refuses([&] { convert(view(data.data(), dtype::cf16, {3}), first); },
                      "would drop the imaginary parts", error_kind::type));
  EXPECT_TRUE(refuses([] { parse_rounding("nearest"); }, "but must be nearest_even, nearest_away"));
}

TEST(convert, stochastic_positions_are_row_major_at_any_rank) {
  const std::vector<float> data(std::size_t{2} * 3 * 50 * 4, 1.1F);
  const const_view flipped = with_axes_reversed(const_view(data.data(), {2, 3, 50, 4}));
  const convert_options how{.rounding = rounding::stochastic, .seed = 5};
  EXPECT_EQ(values_of(convert(flipped, dtype::f8e5m2, how)),
            values_of(convert(data, dtype::f8e5m2, how)));
}

TEST(convert, rounds_to_integers) {
  const reals data{-2.5, -0.25, 0.5, 1.5, 126.75};
  const auto rounded = [&](rounding mode) { return values_of(convert(data, dtype::i8, {mode})); };
  EXPECT_EQ(rounded(rounding::nearest_even), (reals{-2, 0, 0, 2, 127}));
  EXPECT_EQ(rounded(rounding::nearest_away), (reals{-3, 0, 1, 2, 127}));
  EXPECT_EQ(rounded(rounding::toward_zero), (reals{-2, 0, 0, 1, 126}));
  EXPECT_EQ(rounded(rounding::up), (reals{-2, 0, 1, 2, 127}));
  EXPECT_EQ(rounded(rounding::down), (reals{-3, -1, 0, 1, 126}));
  const std::vector<std::int64_t> odd{(1LL << 62) + 1};
  EXPECT_EQ(convert(odd, dtype::u64).elements<std::uint64_t>()[0], odd[0]);
  EXPECT_EQ(convert(odd, dtype::bf16, {rounding::up}).elements<bf16>()[0], 0x1.02p62);
}

TEST(convert, refuses_what_a_type_cannot_hold_before_writing) {
  const reals data{1, 300, std::nan(""), -std::numeric_limits<double>::infinity()};
  std::vector<std::uint8_t> out(4, 7);
  EXPECT_TRUE(
      refuses([&] { convert(data, out); }, "element 1 (in row-major order, from 0) is 300"));
  EXPECT_TRUE(refuses([&] { convert(data, view(out.data(), dtype::f4e2m1fn, {4})); },
                      "is nan, which f4e2m1fn cannot hold"));
  EXPECT_EQ(values_of(out), reals(4, 7));
  EXPECT_EQ(values_of(convert(data, dtype::u8, {.saturate = true})), (reals{1, 255, 0, 0}));
  EXPECT_EQ(values_of(convert(data, dtype::f4e2m1fn, {.saturate = true})), (reals{1, 6, 0, -6}));
}

}  // namespace
}  // namespace mezzo::test
