// A device with no doubles, subnormals or fused multiply-add, and with small limits.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <random>

#include "support.hpp"

namespace mezzo::test {
namespace {

class frugal : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("MEZZO_PRETEND") == nullptr) GTEST_SKIP() << "ctest runs it with a pretence";
  }

  static array integers(dtype type, const dims& shape) {
    array wide(dtype::f32, shape);
    std::mt19937 random(static_cast<unsigned>(wide.size()));
    for (float& each : wide.elements<float>()) each = static_cast<float>(random() % 7) - 3;
    return convert(wide, type);
  }

  static sparse_matrix one_row(int length, dtype type) {
    std::vector<int> columns(length);
    for (int j = 0; j < length; ++j) columns[j] = j;
    return sparse_matrix(
        coo_view{{1, length}, integers(type, {length}), std::vector<int>(length), columns});
  }
};

TEST_F(frugal, says_what_it_lacks) {
  EXPECT_NE(describe(first_device)
                .find("buffers to 1 MiB, no f64, no reproducible bits, no shared memory"),
            std::string::npos);
}

TEST_F(frugal, refuses_arithmetic_in_f64) {
  array x = to(integers(dtype::f64, {3}), first_device);
  array y = to(integers(dtype::f16, {3}), first_device);
  const sparse_matrix a = to(one_row(3, dtype::f16), first_device);
  const auto lacks = [](const auto& act) {
    return refuses(act, "cannot compute in f64: it lacks cl_khr_fp64", error_kind::type);
  };
  EXPECT_TRUE(lacks([&] { return matmul(a, x); }));
  EXPECT_TRUE(lacks([&] { return matmul(y, y, {.dtype = dtype::f64}); }));
  EXPECT_TRUE(lacks([&] { return nrm2(x); }));
  EXPECT_TRUE(lacks([&] { return iamax(x); }));
  EXPECT_TRUE(lacks([&] { axpy(1, x, y); }));
  EXPECT_TRUE(lacks([&] { mezzo::swap(x, y); }));
  EXPECT_TRUE(lacks([&] { rot(x, y, 1, 0); }));
}

TEST_F(frugal, refuses_reproducible_bits) {
  const sparse_matrix a = to(one_row(3, dtype::f16), first_device);
  const array x = to(integers(dtype::f16, {3}), first_device);
  EXPECT_TRUE(refuses([&] { return matmul(a, x, {.reproducible = true}); },
                      "cannot give reproducible bits: it flushes subnormal floats"));
}

TEST_F(frugal, converts_as_the_host_does_even_doubles_and_subnormals) {
  doubles given;
  for (int exponent = -160; exponent < 130; ++exponent) {
    for (const double size : {1.0, -1.0625, 1.00390625000001, 1.75})
      given.push_back(std::ldexp(size, exponent));
  }
  const std::vector types{dtype::f64,  dtype::f32,      dtype::f16,
                          dtype::bf16, dtype::f8e4m3fn, dtype::f8e5m2};
  for (const dtype from : types) {
    const array x = convert(given, from);
    for (const dtype into : types) {
      const array got = to(convert(to(x, first_device), into), {});
      EXPECT_EQ(std::memcmp(got.data(), convert(x, into).data(), got.nbytes()), 0)
          << name(from) << " to " << name(into);
    }
  }
}

TEST_F(frugal, multiplies_within_its_limits) {
  const array a = integers(dtype::f16, {70, 300});
  const array b = integers(dtype::bf16, {300, 45});
  EXPECT_EQ(fetched(matmul(to(a, first_device), to(b, first_device))), values_of(matmul(a, b)));
  const sparse_matrix row = one_row(300, dtype::f16);
  EXPECT_EQ(fetched(matmul(to(row, first_device), to(b, first_device))), values_of(matmul(row, b)));
  const array x = integers(dtype::f16, {100'000});
  EXPECT_EQ(asum(to(x, first_device)), asum(x));
}

TEST_F(frugal, refuses_a_buffer_beyond_its_limit_with_the_sizes) {
  EXPECT_TRUE(refuses([] { return array(dtype::f16, {600'000}, first_device); },
                      "cannot hold a buffer of 1200000 bytes: its limit for one is 1048576",
                      error_kind::memory));
}

TEST_F(frugal, does_not_share_the_hosts_memory) {
  aligned_vector<float> host(16);
  EXPECT_TRUE(
      refuses([&] { return share(host, first_device); }, "does not share the host's memory"));
}

}  // namespace
}  // namespace mezzo::test
