// Faults that other BLAS libraries have had.
#include <limits>
#include <vector>

#include "dense_case.hpp"

namespace conformance {
namespace {

using mezzo::bf16;
using mezzo::const_view;
using mezzo::f16;
using mezzo::view;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

const check narrow_sums("blas pitfall: a product does not sum in 16 bits", [] {
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    for (const std::int64_t side : {1, 20}) {
      dense ones(type, side, 3008);
      ones.fill([](auto...) { return 1; });
      const dense c(type, side, side);
      tested::matmul(ones.view(), transposed(ones.view()), c.view());
      require(c.get(0, 0) == 3008, name(type), " gives ", c.get(0, 0));
    }
  }
});

// Kernels that did their arithmetic in `half` would not build on a device without cl_khr_fp16.
const check no_extension("opencl pitfall: halves are added on any device", [] {
  std::vector<f16> sum{2.25};
  tested::axpy(1, std::vector<f16>{1.5}, sum);
  require(sum[0] == 3.75, "it gives ", static_cast<float>(sum[0]));
});

const check norm_range("blas pitfall: a norm's squares neither overflow nor underflow", [] {
  require(tested::nrm2(std::vector<f16>{210, 280}) == 350, "it overflowed");
  require(tested::nrm2(std::vector<f16>{0x3p-20, 0x4p-20}) == 0x5p-20, "it underflowed");
});

const check beta_zero("blas pitfall: with beta zero an old NaN does not survive", [] {
  const std::vector<f16> a{1, 2, 3, 5};
  std::vector<f16> y{nan, std::numeric_limits<f16>::infinity()};
  tested::matmul(const_view(a.data(), {2, 2}), std::vector<f16>{2, 1}, y);
  require(y == std::vector<f16>{4, 11}, "y is ", y[0], ", ", y[1]);
});

const check backwards("blas pitfall: a negative stride is honoured", [] {
  const std::vector<f16> buffer{2, 99, 3, 99, 6};
  require(tested::nrm2(const_view(&buffer.back(), {3}, {-2})) == 7, "the norm is wrong");
});

const check alpha_value("blas pitfall: alpha is a value and not a bit pattern", [] {
  const std::vector<f16> a{3};
  const std::vector<f16> b{1};
  require(tested::matmul(a, b, {.alpha = 2}).elements<f16>()[0] == 6, "the product is wrong");
});

const check odd_size("blas pitfall: an odd size touches nothing past the end", [] {
  const std::vector<bf16> a{1, 2, 3, nan};
  const std::vector<bf16> b{4, 5, 6, nan};
  std::vector<bf16> c{0, -77};
  tested::matmul(const_view(a.data(), {1, 3}), const_view(b.data(), {3, 1}),
                 view(c.data(), {1, 1}));
  require(c == std::vector<bf16>{32, -77}, "c is ", c[0], ", ", c[1]);
});

const check in_place("blas pitfall: an output that is an input is refused", [] {
  std::vector<f16> numbers{1, 2, 3, 5};
  const view a(numbers.data(), {2, 2});
  const std::string message = refusal([&] { tested::matmul(a, a, a); });
  require(message == "matmul: the output overlaps a", "the message is '", message, "'");
  require(numbers == std::vector<f16>{1, 2, 3, 5}, "a changed");
});

}  // namespace
}  // namespace conformance
