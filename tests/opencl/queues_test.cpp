// The caller's queues and contexts, and threads.
#include <optional>
#include <thread>

#include "support.hpp"

namespace mezzo::test {
namespace {

::cl::Device the_device() { return current_queue().getInfo<CL_QUEUE_DEVICE>(); }

TEST(borrowed_queue, calls_join_it_and_do_not_wait) {
  const ::cl::Context context(the_device());
  const ::cl::CommandQueue theirs(context, the_device());
  const stream borrowed = opencl::borrow(theirs());
  const stream_scope scope(borrowed);
  EXPECT_EQ(opencl::current_queue(), theirs());
  array x = to(std::vector<f16>{1, 2}, first_device);

  ::cl::UserEvent gate(context);
  const std::vector<::cl::Event> awaited{gate};
  theirs.enqueueBarrierWithWaitList(&awaited);
  scal(3, x);
  const event scaled = borrowed.record();
  EXPECT_FALSE(scaled.done());
  gate.setStatus(CL_COMPLETE);
  EXPECT_EQ(fetched(x), (doubles{3, 6}));
  EXPECT_TRUE(scaled.done());
}

TEST(borrowed_queue, refuses_operands_of_another_context) {
  const std::vector<int> zero{0};
  const std::vector<float> one{1};
  const array ours = to(one, first_device);
  const sparse_matrix a(coo_view{{1, 1}, ours, zero, zero});
  const ::cl::CommandQueue theirs{::cl::Context(the_device()), the_device()};
  std::optional<stream_scope> scope(opencl::borrow(theirs()));
  EXPECT_TRUE(refuses([&] { return asum(ours); }, "asum: x belongs to another OpenCL context"));
  const array there = to(one, first_device);
  const std::string_view elsewhere = "the sparse matrix belongs to another OpenCL context";
  EXPECT_TRUE(refuses([&] { return matmul(a, there); }, elsewhere));
  EXPECT_TRUE(refuses([&] { return matmul(transposed(a), there); }, elsewhere));
  EXPECT_TRUE(refuses([&] { return a.with_values(there); }, elsewhere));
  EXPECT_TRUE(refuses([&] { return a.with_values(one); }, elsewhere));
  scope.reset();
  EXPECT_EQ(fetched(matmul(transposed(a), ours)), doubles{1});
}

TEST(borrowed_queue, must_keep_its_order) {
  const ::cl::CommandQueue theirs(current_context(), the_device(),
                                  CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  EXPECT_TRUE(refuses([&] { return opencl::borrow(theirs()); }, "out of order"));
  EXPECT_TRUE(refuses([] { return opencl::borrow(nullptr); }, "is null"));
}

TEST(borrowed_queue, may_be_on_part_of_a_device) {
  if (the_device().getInfo<CL_DEVICE_PARTITION_MAX_SUB_DEVICES>() < 2)
    GTEST_SKIP() << "it has no parts";
  const std::vector<cl_device_partition_property> how{CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  static std::vector<::cl::Device> parts;
  the_device().createSubDevices(how.data(), &parts);
  const ::cl::CommandQueue theirs{::cl::Context(parts[0]), parts[0]};
  const stream_scope scope(opencl::borrow(theirs()));
  EXPECT_EQ(asum(to(std::vector<f16>{1, -2}, first_device)), 3);
}

TEST(threads, share_kernels_and_a_stream) {
  std::vector<std::jthread> threads;
  for (int each = 1; each <= 6; ++each) {
    threads.emplace_back([each] {
      const stream_scope scope(each % 2 == 0 ? stream(first_device)
                                             : stream::current(first_device));
      const array x = to(std::vector<float>(1000, static_cast<float>(each)), first_device);
      array y = to(std::vector<float>(1000), first_device);
      for (int step = 1; step <= 100; ++step) {
        axpy(1, x, y);
        ASSERT_EQ(asum(y), 1000 * each * step);
      }
    });
  }
}

}  // namespace
}  // namespace mezzo::test
