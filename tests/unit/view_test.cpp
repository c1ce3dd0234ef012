// Views and arrays.
#include "support.hpp"

namespace mezzo::test {
namespace {

TEST(view, transposing_copies_nothing) {
  std::vector<float> data{1, 2, 3, 4, 5, 6};
  const view flipped = transposed(view(data.data(), {2, 3}));
  EXPECT_EQ(flipped.shape(), (dims{3, 2}));
  EXPECT_EQ(&flipped.at<float>({2, 1}), &data[5]);
  EXPECT_EQ(values_of(flipped), (std::vector<double>{1, 4, 2, 5, 3, 6}));
}

TEST(view, a_batch_is_transposed_matrix_by_matrix) {
  const std::vector<float> data{0, 1, 2, 3, 4, 5, 6, 7};
  const const_view batch(data.data(), {2, 2, 2});
  EXPECT_EQ(values_of(transposed(batch)), (std::vector<double>{0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_EQ(values_of(with_axes_reversed(batch)), (std::vector<double>{0, 4, 2, 6, 1, 5, 3, 7}));
}

TEST(view, conjugating_copies_nothing) {
  std::vector<cf16> data{{1, 2}, {3, 4}};
  const view row(data.data(), {1, 2});
  EXPECT_EQ(adjoint(row).shape(), (dims{2, 1}));
  EXPECT_EQ(complex_values_of(adjoint(row)), (complexes{{1, -2}, {3, -4}}));
  EXPECT_FALSE(conjugated(adjoint(row)).is_conjugated());
  EXPECT_TRUE(refuses([&] { conjugated(row).at<cf16>({0, 0}) = 1; }, "is conjugated"));
}

TEST(view, refuses_bad_shapes_and_indices) {
  float x = 0;
  EXPECT_TRUE(refuses([&] { view(&x, {2, -1}); }, "2x-1 has a negative size"));
  EXPECT_TRUE(refuses([&] { view(&x, {1LL << 40, 1LL << 40}); }, "is too large"));
  EXPECT_TRUE(refuses([&] { view(&x, {1, 1}, {1}); }, "needs 2 strides but has 1"));
  EXPECT_TRUE(refuses([&] { view(&x, {1}).at<float>({1}) = 1; }, "outside the shape"));
  EXPECT_TRUE(refuses([&] { view(&x, {1}).at<double>({0}) = 1; }, "dtype", error_kind::type));
}

TEST(array, is_aligned_and_reports_a_failed_allocation) {
  const array small(dtype::f16, {3, 5});
  EXPECT_EQ(small.nbytes(), 30);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(small.data()) % 64, 0);
  EXPECT_TRUE(refuses([] { array(dtype::f64, {1LL << 57}); }, "out of memory", error_kind::memory));
}

TEST(View, IsSlicedInPlace) {
  const std::vector<double> numbers{0, 1, 2, 3, 4, 5};
  const const_view backwards(&numbers[5], {2, 3}, {-3, -1});
  EXPECT_EQ(values_of(sliced(backwards, 1, {1, 2})), (std::vector<double>{4, 3, 1, 0}));
  EXPECT_EQ(sliced(backwards, 0, {2, 0}).shape(), (dims{0, 3}));
  EXPECT_TRUE(refuses([&] { sliced(backwards, 1, {2, 2}); },
                      "sliced: the shape 2x3 lacks 2 indices from 2 on axis 1"));
  EXPECT_TRUE(refuses([&] { sliced(backwards, 2, {0, 0}); }, "on axis 2"));
}

}  // namespace
}  // namespace mezzo::test
