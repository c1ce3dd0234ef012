// Runs the manual's C++, which the build extracts. Each test gives an example what it takes for
// granted. CUDA is the emulator's.
#include <cuda_runtime_api.h>

#include <iostream>

#include "opencl/support.hpp"

namespace mezzo::test {
namespace {

array ones(const dims& shape, dtype type = dtype::f16) {
  const double one = 1;
  return convert(const_view(&one, shape, shape.size() == 1 ? dims{0} : dims{0, 0}), type);
}

/// The graph is [[1, 2], [0, 3]].
class manual : public with_files {
 protected:
  manual() {
    std::filesystem::current_path(folder);
    const std::vector<int> values{1, 2, 3};
    const std::vector<int> rows{0, 0, 1};
    const std::vector<int> columns{0, 1, 1};
    for (const char* path : {"graph.mtx", "graph.npz"}) {
      write(path, coo_view{{2, 2}, values, rows, columns});
    }
    write("features.npy", ones({2, 1}));
    write("model.safetensors",
          tensor_set{{{"head.bias", {2}, dtype::f16}}, [](std::size_t) { return ones({2}); }});
    testing::internal::CaptureStdout();
  }
  ~manual() override { std::cout << printed(); }

  std::string printed() {
    return std::exchange(capturing_, false) ? testing::internal::GetCapturedStdout() : "";
  }

 private:
  bool capturing_ = true;
};

TEST_F(manual, cpp) {
#include "cpp_cpp_1.inc"
  EXPECT_EQ(values_of(gradient), (doubles{2.5, 8.5}));
#include "cpp_cpp_2.inc"
  EXPECT_EQ(transposed(columns).strides(), (dims{3, 1}));
#include "cpp_cpp_3.inc"
  EXPECT_NE(ran.kernel.find("f32 sums"), std::string::npos);
}

TEST_F(manual, blas) {
  const array x = ones({2, 3});
  const array w = ones({2, 3});
  array gram = ones({2, 2});
  const array a1 = ones({1, 2});
  const array b1 = ones({2, 1});
  const const_view a2 = a1;
  const const_view b2 = b1;
  array c1 = ones({1, 1});
  array c2 = ones({1, 1});
  const array u = ones({5});
  const const_view v = u;
  const std::vector<cf16> p{{1, 2}};
  const std::vector<cf16> q{{0, 1}};
#include "blas_cpp_1.inc"
  EXPECT_EQ(values_of(y), doubles(4, 3));
  EXPECT_EQ(values_of(gram), (doubles{4, 4, 1, 4}));
  EXPECT_EQ(values_of(c2), doubles{4});
  EXPECT_EQ(d, 5);
  EXPECT_EQ(z, std::complex<double>(-2, 1));
}

TEST_F(manual, complex_i8) {
#include "blas_cpp_2.inc"
  EXPECT_EQ(power.elements<std::complex<float>>()[0], 16410.0F);
}

TEST_F(manual, cuda) {
  const array given = to(ones({2, 64}), parse_device("cuda"));
  const void* device_pointer = given.data();
  cudaStream_t cuda_stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&cuda_stream, cudaStreamNonBlocking), cudaSuccess);
#include "cuda_cpp_1.inc"
  EXPECT_EQ(values_of(on_host), doubles(128, 3));
}

TEST_F(manual, files) {
#include "files_cpp_1.inc"
  EXPECT_EQ(values_of(bias), doubles(2, 1));
  EXPECT_EQ(read_sparse("graph.safetensors").values.size(), 3);
  EXPECT_TRUE(printed().starts_with("head.bias\nshape"));
}

TEST_F(manual, numbers) {
#include "numbers_cpp_1.inc"
  EXPECT_EQ(wide, 0.0999755859375F);
  EXPECT_EQ(printed(), "1.141300");
#include "numbers_cpp_2.inc"
  EXPECT_EQ(std::numeric_limits<f8e2m5>::max(), 3.9375);
}

TEST_F(manual, sparse_algebra) {
  const sparse_matrix a(read_sparse("graph.mtx"));
#include "scipy_cpp_1.inc"
  EXPECT_EQ(values_of(to_dense(weighted)), (doubles{0, 4.5, 1.5, 3, 0, 4.5}));
}

TEST_F(manual, row_sparse) {
#include "row_sparse_cpp_1.inc"
  EXPECT_EQ(values_of(gradient.rows), (doubles{7, 999'999}));
  EXPECT_EQ(values_of(back), (doubles{35, 93}));
}

TEST_F(manual, quantized) {
  const array w = ones({3, 32});
  const array x = ones({1, 32});
  const array bias = ones({3});
#include "quantized_cpp_1.inc"
  EXPECT_EQ(values_of(y), doubles(3, 33));
  EXPECT_EQ(values_of(back), doubles(96, 1));
}

TEST_F(manual, conversion) {
  const array x = ones({2});
  const std::uint64_t seed = 1;
#include "numbers_cpp_3.inc"
  EXPECT_EQ(h, 448);
  EXPECT_EQ(values_of(y), doubles(2, 1));
}

TEST_F(manual, opencl) {
  const array given = to(ones({502, 64}), first_device);
  cl_mem buffer = opencl::locate(given).buffer;
  cl_command_queue queue = opencl::current_queue();
  const std::vector<int> seven{7};
  const std::vector<int> zero{0};
  const sparse_matrix a(coo_view{{1, 500}, seven, zero, zero});
#include "opencl_cpp_1.inc"
  EXPECT_EQ(fetched(y), doubles(64, 7));
}

TEST_F(manual, opencl_buffers_and_kernels) {
  using cl::half4;
  const std::string source =
#include "opencl_c_1.inc"
      ;
  const aligned_vector<half4> host_colours{half4{2, 4, 6, 8}};
  const ::cl::Program program(current_context(), std::string(opencl::header()) + source, true);
  const ::cl::Kernel halve(program, "halve");
  cl_kernel kernel = halve();
#include "opencl_cpp_2.inc"
  EXPECT_EQ(values_of(back), (doubles{1, 2, 3, 1}));
  const array numbers = to(ones({4}, dtype::bf16), first_device);
  run(source, "halve", 1, {opencl::locate(numbers).buffer});
  EXPECT_EQ(fetched(numbers), doubles(4, 0.5));
}

TEST_F(manual, vectors) {
#include "vectors_cpp_1.inc"
  EXPECT_EQ(printed(), "(0,2,0,4)");
  EXPECT_TRUE(all(pixel == uchar4{255, 40, 200, 80}));
#include "vectors_cpp_2.inc"
  EXPECT_EQ(numbers.size(), 400);
  EXPECT_EQ(pairs.size(), 200);
}

}  // namespace
}  // namespace mezzo::test
