// <mezzo/opencl/narrow.h>, in the user's own kernels, against the host's conversions.
#include <bit>
#include <cstdint>
#include <cstring>

#include "support.hpp"

namespace mezzo::test {
namespace {

/// Each pattern of the top 16 bits, with a tie, what is just beside one, and no remainder.
std::vector<float> hard_floats() {
  std::vector<float> all;
  for (std::uint32_t top = 0; top < 1 << 16; ++top) {
    for (const std::uint32_t rest : {0, 1, 0x7fff, 0x8000, 0x8001, 0xffff}) {
      all.push_back(std::bit_cast<float>((top << 16) | rest));
    }
  }
  return all;
}

bool same_bytes(const array& there, const array& here) {
  return std::memcmp(to(there, {}).data(), here.data(), here.nbytes()) == 0;
}

/// One kernel takes a number, and then a vector of each width, from each 34 of its input.
std::string round_trip(dtype type) {
  std::string source = size_of(type) == 2 ? "#define STORED ushort\n" : "#define STORED uchar\n";
  source += "#define NAME(verb, x) verb##_" + std::string(name(type)) + "##x\n";
  return source + R"(
    #define TRIP(x, n, at)                                   \
      NAME(vstore, x)(vload##n(0, in + at), 0, narrow + at); \
      vstore##n(NAME(vload, x)(0, narrow + at), 0, out + at);
    kernel void trip(const global float* in, global STORED* narrow, global float* out) {
      const size_t i = 34 * get_global_id(0);
      NAME(vstore, )(in[i], i, narrow);
      out[i] = NAME(vload, )(i, narrow);
      TRIP(x2, 2, i + 1) TRIP(x3, 3, i + 3) TRIP(x4, 4, i + 6) TRIP(x8, 8, i + 10) TRIP(x16, 16, i + 18)
    })";
}

TEST(header, every_width_gives_the_hosts_bits) {
  std::vector<float> given;
  for (const float each : hard_floats()) given.insert(given.end(), 34, each);
  const array in = to(given, first_device);
  for (const dtype type : {dtype::bf16, dtype::f8e4m3fn, dtype::f8e5m2}) {
    const array narrow(type, in.shape(), first_device);
    const array out(dtype::f32, in.shape(), first_device);
    run(round_trip(type), "trip", given.size() / 34,
        {opencl::locate(in).buffer, opencl::locate(narrow).buffer, opencl::locate(out).buffer});
    const array wanted = convert(given, type);
    EXPECT_TRUE(same_bytes(narrow, wanted)) << name(type);
    EXPECT_TRUE(same_bytes(out, convert(wanted, dtype::f32))) << name(type);
  }
}

}  // namespace
}  // namespace mezzo::test
