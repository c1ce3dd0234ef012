#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <tuple>

#include "support.hpp"

namespace mezzo::test {
namespace {

triples random_matrix(dice& from, bool complex) {
  const auto rows = from.pick<std::int64_t>({0, 1, 3, 90, 400, 400});
  const std::int64_t columns =
      from.below(2) == 0 ? rows : from.pick<std::int64_t>({0, 2, 70, 3000});
  triples a = banded(from, {rows, columns}, from.pick<std::int64_t>({2, 20, 3000}), 24);
  a.is_complex = complex;
  // Scattered rows reach far, and one is long enough to be summed in pieces.
  for (std::int64_t left = rows * columns > 0 ? from.pick<std::int64_t>({0, 90}) : 0; left > 0;
       --left) {
    a.add(from.below(rows), from.below(columns), from.normal());
  }
  for (std::int64_t j = from.below(3) == 0 && rows > 0 ? 0 : columns; j < columns; ++j) {
    a.add(rows / 2, j, from.normal());
  }
  return a;
}

/// Some need no scales, some lose a few entries to underflow, and some have no good scales.
void vary_sizes(dice& from, triples& a) {
  const auto lines = from.pick<double>({0, 0, 3, 12});
  const auto entries = from.pick<double>({0, 0, 3, 9});
  std::vector<double> exponents(a.shape[0] + a.shape[1]);
  for (double& each : exponents) each = lines * from.normal();
  for (std::size_t e = 0; e < a.values.size(); ++e) {
    a.values[e] *= std::exp2(exponents[a.rows[e]] + exponents[a.shape[0] + a.columns[e]] +
                             (entries * from.normal()));
  }
}

/// A copy on a device, in some layout.
class placed {
 public:
  placed(dice& from, const const_view& values, device where)
      : memory_(values.dtype(), {(2 * values.size()) + 1}, where), view_(memory_) {
    dims strides = row_major_strides(values.shape());
    const std::int64_t layout = from.below(4);
    if (layout == 1) strides = row_major_strides(values.shape().reversed()).reversed();
    for (int axis = 0; layout > 1 && axis < values.rank(); ++axis)
      strides[axis] *= layout == 2 ? 2 : -1;
    view_ = view(sliced(memory_, 0, {layout == 3 ? values.size() : 0, 1}).data(), values.dtype(),
                 values.shape(), strides, where);
    if (from.below(3) == 0) view_ = conjugated(view_);
    transfer(values, view_);
  }

  [[nodiscard]] const view& get() const { return view_; }

 private:
  array memory_;
  view view_;
};

struct types {
  dtype a;
  dtype b;
  dtype c;
};

template <class Matrix>
Matrix turned(const Matrix& a, bool transpose, bool conjugate) {
  const Matrix flipped = transpose ? transposed(a) : a;
  return conjugate ? conjugated(flipped) : flipped;
}

void compare_product(dice& from, const sparse_matrix& stored,
                     const distributed_sparse_matrix& split, const types& with) {
  const bool transpose = from.below(2) == 0;
  const bool conjugate = from.below(2) == 0;
  const sparse_matrix whole = turned(stored, transpose, conjugate);
  const distributed_sparse_matrix a = turned(split, transpose, conjugate);
  dims shape{a.columns()};
  if (from.below(4) > 0) shape.push_back(from.pick<std::int64_t>({0, 1, 5, 70}));
  const array b = random_array(from, with.b, shape);
  shape[0] = a.rows();
  array c = random_array(from, with.c, shape);
  using enum aggregation;
  const matmul_options options{.alpha = from.pick<double>({1, 1, -0.3, 0}),
                               .beta = from.pick<double>({0, 1, 0.7}),
                               .reproducible = true,
                               .reduce = is_complex(with.c)
                                             ? from.pick({sum, mean})
                                             : from.pick({sum, sum, mean, max, min})};

  const placed own_b(from, sliced(b, 0, a.own_columns()), a.device());
  const placed own_c(from, sliced(c, 0, a.own_rows()), a.device());
  if (from.below(3) == 0) {
    matmul(transposed(own_b.get()), transposed(a), transposed(own_c.get()), options);
  } else {
    matmul(a, own_b.get(), own_c.get(), options);
  }
  matmul(whole, b, c, options);
  EXPECT_TRUE(same_bits(own_c.get(), sliced(c, 0, a.own_rows())))
      << "transposed " << transpose << ", alpha " << options.alpha << ", beta " << options.beta
      << ", " << name(options.reduce) << ", conjugated c " << own_c.get().is_conjugated();
}

/// Returns whether the matrix was scaled.
bool compare(std::uint64_t seed, std::initializer_list<types> choices, device where,
             repeats rule = repeats::sum) {
  SCOPED_TRACE("seed " + std::to_string(seed) + ", rank " + std::to_string(rank()));
  dice from(seed);
  const types with = from.pick(choices);
  triples entries = random_matrix(from, is_complex(with.a));
  vary_sizes(from, entries);
  const sparse_matrix whole(entries, {.dtype = with.a, .repeats = rule});
  const index_range rows = from.share(whole.rows());
  distribution how{.scratch_bytes = from.pick<std::int64_t>({0, 30'000, 1 << 28})};
  if (from.below(2) == 0) how.own_columns = from.share(whole.columns()).count;
  const distributed_sparse_matrix a(MPI_COMM_WORLD, entries.block(rows),
                                    {.dtype = with.a, .device = where, .repeats = rule}, how);

  EXPECT_EQ(a.own_rows(), rows);
  EXPECT_EQ(a.own_columns().count, how.own_columns.value_or(a.own_columns().count));
  EXPECT_EQ(
      std::tuple(a.shape(), a.nnz(), a.scaled(), a.underflows(), a.degraded()),
      std::tuple(whole.shape(), whole.nnz(), whole.scaled(), whole.underflows(), whole.degraded()));
  EXPECT_TRUE(same_bits(a.row_scales(), sliced(whole.row_scales(), 0, rows)));
  EXPECT_TRUE(same_bits(a.column_scales(), sliced(whole.column_scales(), 0, a.own_columns())));
  for (int product = 0; product < 3; ++product) compare_product(from, whole, a, with);
  return a.scaled();
}

using enum dtype;

TEST(Products, HaveTheScalesAndBitsOfOneMachine) {
  constexpr int cases = 150;
  int scaled = 0;
  for (int seed = 0; seed < cases; ++seed) {
    scaled += static_cast<int>(compare(seed,
                                       {{f16, f16, f16},
                                        {f16, f16, f32},
                                        {bf16, bf16, bf16},
                                        {f8e4m3fn, f8e5m2, f32},
                                        {f8e5m2, f32, f64},
                                        {f64, f16, f64},
                                        {cf16, cf16, cf32},
                                        {f16, cf64, cf64},
                                        {cbf16, f32, cf32}},
                                       device{}));
  }
  EXPECT_GT(scaled, cases / 10);
  EXPECT_LT(scaled, cases / 2);
}

TEST(Products, KeepRepeatsAsOneMachineDoes) {
  for (int seed = 0; seed < 60; ++seed) {
    compare(seed, {{f16, f16, f32}, {bf16, f32, f32}, {cf16, cf16, cf32}}, device{}, repeats::keep);
  }
  if (ranks() == 1) return;
  const sparse_options options{.repeats = is_last() ? repeats::keep : repeats::sum};
  const std::string said = refusal([&] {
    return distributed_sparse_matrix(MPI_COMM_WORLD, chain(9).block(even_share(9)), options);
  });
  EXPECT_NE(said.find("repeats is keep"), std::string::npos) << said;
}

TEST(Products, RunOnAnyDevices) {
  const std::vector<device> all = devices();
  if (all.size() == 1) GTEST_SKIP() << "there is no device but the host";
  for (std::size_t seed = 0; seed < 60; ++seed) {
    const device where = all[(seed + (seed % 3 == 0 ? 0 : rank())) % all.size()];
    compare(1000 + seed, {{f16, f16, f32}, {cf16, cf16, cf32}}, where);
  }
}

// It is large enough for several inner parts, and for threads.
TEST(Products, AreExactInTheDefaultOrder) {
  dice from(1);
  constexpr std::int64_t size = 100'000;
  for (const std::int64_t far : {0, 3000}) {
    triples entries = banded(from, {size, size}, 40, 24);
    for (std::int64_t e = 0; e < far; ++e) entries.add(from.below(size), from.below(size), 0);
    for (auto& value : entries.values) value = static_cast<double>(from.below(7) - 3);
    const sparse_matrix whole(entries, {.dtype = f16});
    const csr_matrix csr = to_csr(coalesce(whole));
    const index_range rows = split_rows(csr.row_offsets, ranks())[rank()];
    const distributed_sparse_matrix a(MPI_COMM_WORLD, take_rows(csr, rows));
    const array b = random_array(from, f16, {size, 16}, true);
    set_num_threads(2);
    EXPECT_TRUE(same_bits(matmul(a, sliced(b, 0, rows)), sliced(matmul(whole, b), 0, rows)));
    EXPECT_TRUE(same_bits(matmul(transposed(sliced(b, 0, rows)), a),
                          sliced(matmul(transposed(b), whole), 1, rows)));
    set_num_threads(0);
  }
}

TEST(Products, TakeSuppliedScales) {
  dice from(2);
  const triples entries = banded(from, {50, 30}, 30, 8);
  std::vector<float> powers(50);
  for (float& each : powers) each = std::ldexp(1.0F, static_cast<int>(from.below(20)) - 4);
  const const_view of_columns = sliced(const_view(powers), 0, {0, 30});
  const sparse_matrix whole(entries,
                            {.dtype = f16, .row_scales = powers, .column_scales = of_columns});
  const distributed_sparse_matrix a(MPI_COMM_WORLD, entries.block(even_share(50)),
                                    {.dtype = f16,
                                     .row_scales = sliced(const_view(powers), 0, even_share(50)),
                                     .column_scales = sliced(of_columns, 0, even_share(30))});
  const array b = random_array(from, f16, {50, 3});
  const matmul_options in_order{.reproducible = true};
  EXPECT_EQ(a.scaling(), scaling::none);
  EXPECT_TRUE(same_bits(matmul(transposed(a), sliced(b, 0, a.own_rows()), in_order),
                        sliced(matmul(transposed(whole), b, in_order), 0, a.own_columns())));
}

TEST(Products, LetAnEmptyRankGiveEmptyViews) {
  const std::vector<float> none;
  const std::vector<mezzo::bf16> values{2, 3};
  const std::vector<int> indices{0, 1};
  const coo_view block =
      is_last() ? coo_view{{2, 2}, values, indices, indices} : coo_view{{0, 2}, {}, {}, {}};
  const distributed_sparse_matrix a(MPI_COMM_WORLD, block);
  EXPECT_EQ(a.dtype(), dtype::bf16);
  const std::vector<float> x{10, 100};
  const std::vector<float> y{20, 300};
  EXPECT_TRUE(same_bits(matmul(a, is_last() ? x : none), is_last() ? y : none));
}

TEST(Distribute, TakesIndicesBeyond32Bits) {
  const std::int64_t row = (std::int64_t{5} << 30) + rank();
  const std::vector<std::int64_t> index{row};
  const coo_matrix block =
      distribute(MPI_COMM_WORLD, {{row - rank() + 9, row - rank() + 9}, index, index, index});
  EXPECT_EQ(block.values.size(), 1);
  EXPECT_EQ(block.column_indices.elements<std::int64_t>()[0], row);
}

TEST(Distribute, GivesTheBlocksOfSplitRows) {
  for (int seed = 0; seed < 40; ++seed) {
    dice from(seed);
    const triples all = random_matrix(from, false);
    const index_range own = from.share(std::ssize(all.values));
    const coo_view whole = all;
    const int row_cost = from.pick({0, 9});
    const coo_matrix block =
        distribute(MPI_COMM_WORLD,
                   {all.shape, sliced(whole.values, 0, own), sliced(whole.row_indices, 0, own),
                    sliced(whole.column_indices, 0, own)},
                   row_cost);
    std::vector<std::int64_t> offsets(all.shape[0] + 1);
    for (const std::int64_t row : all.rows) ++offsets[row + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const triples wanted = all.block(split_rows(offsets, ranks(), row_cost)[rank()]);
    EXPECT_EQ(block.shape, wanted.shape);
    EXPECT_TRUE(same_bits(block.values, coo_view(wanted).values));
    EXPECT_TRUE(same_bits(block.row_indices, wanted.rows));
    EXPECT_TRUE(same_bits(block.column_indices, wanted.columns));
  }
}

TEST(SplitRows, CutsAtTheNearestRow) {
  using ranges = std::vector<index_range>;
  const auto split = [](const std::vector<int>& offsets, int parts) {
    return split_rows(offsets, parts);
  };
  EXPECT_EQ(split({0, 1, 2, 3, 4, 8}, 2), (ranges{{0, 4}, {4, 1}}));
  EXPECT_EQ(split({0, 4, 9, 10}, 2), (ranges{{0, 1}, {1, 2}}));
  EXPECT_EQ(split({0, 1, 6, 10}, 2), (ranges{{0, 2}, {2, 1}}));
  EXPECT_EQ(split({0, 90, 91}, 3), (ranges{{0, 0}, {0, 1}, {1, 1}}));
  EXPECT_EQ(split({0, 0, 0, 0, 0}, 2), (ranges{{0, 2}, {2, 2}}));
  EXPECT_EQ(split_rows(std::vector{0, 2, 4, 4, 4, 4, 4}, 2, 2), (ranges{{0, 2}, {2, 4}}));
  EXPECT_EQ(split({0}, 2), (ranges{{0, 0}, {0, 0}}));
  EXPECT_EQ(refusal([&] { split({0, 2, 1}, 2); }),
            "value split_rows: the row offsets must never fall");
  EXPECT_EQ(refusal([&] { split({0}, 0); }), "value split_rows: parts is 0 but must be at least 1");
}

TEST(Reductions, SumEveryRanksPart) {
  dice from(3);
  const array x = random_array(from, cf16, {5000}, true);
  const array y = random_array(from, dtype::bf16, {5000}, true);
  const index_range own = from.share(5000);
  using number = std::complex<double>;
  EXPECT_EQ(dot(MPI_COMM_WORLD, sliced(y, 0, own), sliced(y, 0, own)), dot(y, y));
  EXPECT_EQ(dot<number>(MPI_COMM_WORLD, sliced(x, 0, own), sliced(y, 0, own)), dot<number>(x, y));
  EXPECT_EQ(dotc(MPI_COMM_WORLD, sliced(x, 0, own), sliced(y, 0, own)), dotc(x, y));
  const double norm = nrm2(MPI_COMM_WORLD, sliced(x, 0, own));
  EXPECT_EQ(norm, static_cast<float>(norm));
  EXPECT_NEAR(norm, nrm2(x), 0x1p-22 * norm);
}

TEST(Reductions, KeepTheRangeOfANorm) {
  const auto norm_of = [](const std::vector<double>& x) {
    return nrm2(MPI_COMM_WORLD, sliced(const_view(x), 0, even_share(std::ssize(x))));
  };
  EXPECT_EQ(norm_of({0x3p1000, 0x4p1000}), 0x5p1000);
  EXPECT_EQ(norm_of({0x3p-1060, 0x4p-1060}), 0x5p-1060);
  EXPECT_EQ(norm_of({}), 0);
  EXPECT_EQ(norm_of({1, INFINITY}), INFINITY);
  EXPECT_TRUE(std::isnan(norm_of({INFINITY, NAN})));
}

}  // namespace
}  // namespace mezzo::test
