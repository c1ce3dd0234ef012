// Thread counts, instruction sets and floating-point modes.
#include <omp.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "support.hpp"

namespace mezzo::test {
namespace {

TEST(threads, follow_openmp_unless_set) {
  const int original = omp_get_max_threads();
  omp_set_num_threads(1);
  EXPECT_EQ(num_threads(), 1);
  set_num_threads(3);
  EXPECT_EQ(num_threads(), 3);
  EXPECT_EQ(omp_get_max_threads(), 1);
  set_num_threads(0);
  EXPECT_EQ(num_threads(), 1);
  omp_set_num_threads(original);
  EXPECT_TRUE(refuses([] { set_num_threads(-1); }, "the count is -1"));
}

TEST(threads, are_not_nested_in_the_callers) {
  int most = 0;
#pragma omp parallel num_threads(2) reduction(max : most)
  most = num_threads();
  EXPECT_EQ(most, 1);
}

TEST(instruction_sets, refuse_an_unknown_name) {
  EXPECT_EQ(instruction_sets().front(), "portable");
  EXPECT_TRUE(refuses([] { set_instruction_set("mmx"); }, "'mmx' is not an instruction set"));
}

TEST(devices, are_listed_when_one_is_unknown) {
  EXPECT_EQ(parse_device("cpu"), devices().front());
  EXPECT_TRUE(refuses([] { parse_device("cuda:9"); }, "no device 'cuda:9'"));
  for (const char* text : {"gpu", "cuda:", "cuda:0x", "cpu:1", ""}) {
    EXPECT_TRUE(refuses([&] { parse_device(text); }, "; the devices are cpu")) << text;
  }
}

TEST(streams, on_the_host_have_nothing_to_wait_for) {
  const stream host(device{});
  const stream_scope scope(host);
  EXPECT_TRUE(host.record().done());
  EXPECT_EQ(asum(to(std::vector{1.0F, -2.0F}, host.device())), 3);
}

TEST(float_mode, subnormals_survive_a_caller_who_flushes_them) {
#ifdef __x86_64__
  const std::vector<float> tiny{0x1p-140F};
  const std::vector<int> zero{0};
  const std::vector<float> twos(20, 2);
  constexpr unsigned flush_inputs_and_results = 0x8040;
  const unsigned before = _mm_getcsr();
  _mm_setcsr(before | flush_inputs_and_results);
  const sparse_matrix a(coo_view{{1, 1}, tiny, zero, zero});
  const array c = matmul(a, const_view(twos.data(), {1, 20}));
  const unsigned after = _mm_getcsr();
  _mm_setcsr(before);
  EXPECT_EQ(after & flush_inputs_and_results, flush_inputs_and_results);
  EXPECT_EQ(values_of(c), std::vector<double>(20, 0x1p-139));
#else
  GTEST_SKIP() << "it sets the mode as x86 does";
#endif
}

}  // namespace
}  // namespace mezzo::test
