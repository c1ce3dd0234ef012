// Tints an RGBA image in an OpenCL kernel, which works on the program's own pixels.
#include <CL/opencl.hpp>
#include <exception>
#include <iostream>

#include <mezzo/mezzo.hpp>

using namespace mezzo::cl;

namespace {

struct pixel {
  uchar red, green, blue, alpha;
};

constexpr const char* source = R"(
  kernel void tint(global uchar4* pixels, float4 colour) {
    global uchar4* p = &pixels[get_global_id(0)];
    *p = convert_uchar4_sat_rte(convert_float4(*p) * colour);
  })";

}  // namespace

int main() try {
  cl::CommandQueue queue = cl::CommandQueue::getDefault();
  const mezzo::stream ours = mezzo::opencl::borrow(queue());
  const mezzo::stream_scope scope(ours);

  mezzo::aligned_vector<pixel> image{{200, 100, 50, 255}, {10, 250, 250, 128}};
  const auto pixels =
      mezzo::opencl::buffer<uchar4>::sharing(mezzo::view_as<uchar4>(image), ours.device());
  const float4 warm{1.5, 1, 0.5, 1};

  cl::KernelFunctor<cl::Buffer, float4> tint(cl::Program(source, /*build=*/true), "tint");
  tint(cl::EnqueueArgs(queue, pixels.size()), cl::Buffer(pixels.handle(), /*retainObject=*/true),
       warm);

  for (const uchar4 p : pixels.map()) std::cout << p << '\n';  // (255,100,25,255), (15,250,125,128)
} catch (const std::exception& e) {
  std::cerr << "tint: " << e.what() << '\n';
  return 1;
}
