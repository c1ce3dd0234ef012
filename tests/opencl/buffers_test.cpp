// Typed buffers, the caller's buffers, and the host's memory.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "support.hpp"

namespace mezzo::test {
namespace {

using cl::float3;
using cl::half4;
using opencl::buffer;
using opencl::wrap;

TEST(typed_buffer, three_lanes_take_the_room_of_four_in_a_kernel) {
  const buffer<float3> points(unpack<float3>(std::vector<float>{2, 4, 6, 8, 10, 12}));
  const buffer<float> second(3);
  run("kernel void pick(global float3* p, global float* out) { vstore3(p[1], 0, out); }", "pick", 1,
      {points.handle(), second.handle()});
  EXPECT_EQ(fetched(second), (doubles{8, 10, 12}));
  EXPECT_EQ(points.view().shape(), (dims{2, 3}));
  EXPECT_EQ(fetched(points), (doubles{2, 4, 6, 8, 10, 12}));
}

TEST(typed_buffer, is_mapped_and_is_an_operand) {
  buffer<half4> x(2);
  std::ranges::fill(x.map(), half4{1, 2, 3, 4});
  x.map()[1][3] = 5;
  scal(2, x);
  EXPECT_EQ(std::as_const(x).map()[1][3], 10);
  EXPECT_EQ(values_of(x.download()), (doubles{2, 4, 6, 8, 2, 4, 6, 10}));
  EXPECT_EQ(fetched(matmul(x, transposed(x.view()))), (doubles{120, 136, 136, 156}));
}

TEST(typed_buffer, may_be_empty_and_checks_its_arguments) {
  buffer<float> none(0);
  EXPECT_EQ(none.map().size(), 0);
  EXPECT_TRUE(none.download().empty());
  EXPECT_NE(none.handle(), nullptr);
  EXPECT_TRUE(
      refuses([&] { none.upload(std::vector<float>(2)); }, "2 items, but the buffer holds 0"));
  EXPECT_TRUE(refuses([] { return buffer<float>(1, {}); }, "cpu is not an OpenCL device"));
}

TEST(sharing, uses_the_hosts_memory_where_it_lies) {
  aligned_vector<float> host(64, 3);
  std::optional lent = buffer<float>::sharing(host);
  scal(2, *lent);
  EXPECT_EQ(lent->map().data(), host.data());
  EXPECT_TRUE(refuses([&] { return buffer<float>::sharing(std::span(host).subspan(32)); },
                      "already shared"));
  scal(2, *lent);
  lent.reset();
  EXPECT_EQ(std::ranges::count(host, 12), 64);
  EXPECT_EQ(asum(share(host, first_device)), 768);
  EXPECT_TRUE(
      refuses([&] { return share(std::span(host).subspan(1), first_device); }, "on a multiple of"));
}

class wrapping : public testing::Test {
 protected:
  static ::cl::Buffer counting(cl_mem_flags access) {
    std::vector<float> numbers(2048);
    std::iota(numbers.begin(), numbers.end(), 0);
    return {current_context(), access | CL_MEM_COPY_HOST_PTR, 8192, numbers.data()};
  }

  ::cl::Buffer theirs = counting(CL_MEM_READ_WRITE);
};

TEST_F(wrapping, takes_an_offset_and_strides) {
  const view x = wrap(theirs(), 40, dtype::f32, {2, 2}, {-4, 1});
  EXPECT_EQ(fetched(x), (doubles{10, 11, 6, 7}));
  scal(-1, x);
  EXPECT_EQ(fetched(wrap(theirs(), 20, dtype::f32, {4})), (doubles{5, -6, -7, 8}));
  EXPECT_EQ(opencl::locate(x).buffer, theirs());
  EXPECT_EQ(opencl::locate(x).offset, 40);
}

TEST_F(wrapping, a_sub_buffer_overlaps_its_parent) {
  const cl_buffer_region region{4096, 16};
  const ::cl::Buffer part = theirs.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  const view x = wrap(part(), 4, dtype::f32, {2});
  EXPECT_EQ(fetched(x), (doubles{1025, 1026}));
  EXPECT_TRUE(refuses([&] { axpy(1, x, wrap(theirs(), 4096, dtype::f32, {2})); }, "overlaps"));
  EXPECT_TRUE(
      refuses([&] { return wrap(part(), 4, dtype::f32, {4}); }, "to 20 but the buffer has 16"));
}

TEST_F(wrapping, refuses_what_is_outside_the_buffer) {
  EXPECT_TRUE(refuses([&] { return wrap(theirs(), -4, dtype::f32, {1}); }, "the offset is -4"));
  EXPECT_TRUE(refuses([&] { return wrap(theirs(), 2, dtype::f32, {1}); }, "not a multiple of 4"));
  EXPECT_TRUE(
      refuses([&] { return wrap(theirs(), 0, dtype::f32, {2}, dims{-1}); }, "from byte -4"));
  EXPECT_TRUE(refuses([&] { return wrap(nullptr, 0, dtype::f32, {1}); }, "is null"));
  const view longer(wrap(theirs(), 0, dtype::f32, {1}).data(), dtype::f32, {2049}, {1},
                    first_device);
  EXPECT_TRUE(
      refuses([&] { return asum(longer); }, "ends at byte 8196 of an OpenCL buffer of 8192"));
  float on_host = 0;
  EXPECT_TRUE(refuses([&] { return asum(view(&on_host, {1}, {1}, first_device)); },
                      "not within an OpenCL buffer"));
}

TEST_F(wrapping, refuses_a_view_whose_buffer_is_gone) {
  const view x = wrap(theirs(), 0, dtype::f32, {4});
  theirs = counting(CL_MEM_READ_WRITE);
  EXPECT_TRUE(refuses([&] { return asum(x); }, "not within an OpenCL buffer"));
}

TEST_F(wrapping, honours_the_buffers_access) {
  const ::cl::Buffer readable = counting(CL_MEM_READ_ONLY);
  const view x = wrap(readable(), 0, dtype::f32, {4});
  EXPECT_TRUE(
      refuses([&] { scal(2, x); }, "scal: x is in an OpenCL buffer that is CL_MEM_READ_ONLY"));
  EXPECT_EQ(asum(x), 6);
  EXPECT_TRUE(refuses([] { return wrap(counting(CL_MEM_WRITE_ONLY)(), 0, dtype::f32, {1}); },
                      "CL_MEM_WRITE_ONLY"));
}

}  // namespace
}  // namespace mezzo::test
