// The edges of the analysis, for the sanitizers. tests/python/test_inspect.py checks its figures.
#include <cmath>
#include <limits>

#include "unit/support.hpp"

namespace mezzo::test {
namespace {

using limits = std::numeric_limits<double>;

TEST(inspection, spans_every_exponent) {
  const std::vector<double> values{limits::denorm_min(), -limits::max(), 1, 0, limits::infinity()};
  const std::vector<int> places{0, 1, 2, 3, 4};
  for (const inspection& report :
       {inspect(values), inspect(coo_view{{5, 5}, values, places, places})}) {
    EXPECT_EQ(report.values.first_binade, -1074);
    EXPECT_EQ(report.values.binades.size(), 2098);
    EXPECT_EQ(report.values.binades[1074], 1);
    EXPECT_EQ(report.formats[0].plain.overflows, 1);
    EXPECT_EQ(report.formats[0].plain.underflows, 1);
    EXPECT_TRUE(to_string(report).ends_with(report.recommendation.sentence));
  }
}

TEST(inspection, counts_entries_in_tiles) {
  const std::vector<float> values{1, 2, 3};
  const std::vector<int> rows{0, 1, 255};
  const std::vector<int> columns{1, 1, 0};
  const sparse_structure found =
      inspect(coo_view{{256, 2}, values, rows, columns}).sparse.value_or(sparse_structure{});
  ASSERT_EQ(found.tile_shape, (dims{128, 2}));
  EXPECT_EQ(found.tiles[1], 2);
  EXPECT_EQ(found.tiles[254], 1);
}

TEST(inspection, reports_its_progress_and_refuses_a_null_pointer) {
  const float one = 1;
  std::vector<double> shares;
  const inspection report =
      inspect(const_view(&one, {3, 10000}, {0, 0}), [&](double share) { shares.push_back(share); });
  EXPECT_EQ(report.values.count, 30000);
  EXPECT_GT(shares.size(), 1);
  EXPECT_EQ(shares.back(), 1);
  EXPECT_TRUE(refuses([] { std::ignore = inspect(const_view(nullptr, dtype::f32, {2})); }, "null"));
}

}  // namespace
}  // namespace mezzo::test
