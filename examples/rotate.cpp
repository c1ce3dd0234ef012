// Rotates points by a quaternion in an OpenCL kernel. The points arrive packed, as from a mesh
// file.
#include <CL/opencl.hpp>
#include <exception>
#include <iomanip>
#include <iostream>
#include <vector>

#include <mezzo/mezzo.hpp>

using namespace mezzo::cl;

namespace {

struct point {
  float x, y, z;
};

constexpr const char* source = R"(
  kernel void turn(global float3* points, float4 q) {
    global float3* p = &points[get_global_id(0)];
    const float3 twist = 2 * cross(q.xyz, *p);
    *p += q.w * twist + cross(q.xyz, twist);
  })";

float4 turn_about(float3 axis, float radians) {
  return {normalize(axis) * std::sin(radians / 2), std::cos(radians / 2)};
}

}  // namespace

int main() try {
  std::vector<point> mesh{{1, 2, 3}, {4, 5, 6}};
  const float4 third_of_a_turn = turn_about({1, 1, 1}, 2.0943951F);
  const mezzo::opencl::buffer<float3> points(mezzo::unpack<float3>(mesh));

  cl::CommandQueue queue(mezzo::opencl::current_queue(), /*retainObject=*/true);
  const cl::Program program(queue.getInfo<CL_QUEUE_CONTEXT>(), source, /*build=*/true);
  cl::KernelFunctor<cl::Buffer, float4> turn(program, "turn");
  turn(cl::EnqueueArgs(queue, points.size()), cl::Buffer(points.handle(), /*retainObject=*/true),
       third_of_a_turn);
  mezzo::pack(points.download(), mesh);

  std::cout << std::setprecision(4);
  for (const auto [x, y, z] : mesh) std::cout << x << ' ' << y << ' ' << z << '\n';  // 3 1 2, 6 4 5
} catch (const std::exception& e) {
  std::cerr << "rotate: " << e.what() << '\n';
  return 1;
}
