// Spans of vectors as operands, and this processor's registers beside the scalars.
#include <algorithm>
#include <bit>
#include <vector>

#include "harness.hpp"

namespace conformance {
namespace {

using namespace mezzo::cl;

const check converted(
    "vectors: convert takes a span as it is, and leaves padding alone", where::on_the_host, [] {
      std::vector<float3> from(1000);
      for (float3& v : from) v = float3(random_real(), random_real(), random_real());
      for (const auto mode : {mezzo::rounding::nearest_even, mezzo::rounding::stochastic}) {
        std::vector<half4> to(from.size(), -77);
        mezzo::convert(from, mezzo::view_as<half3>(to), {mode, false, 9});
        for (std::size_t i = 0; i < from.size(); ++i) {
          const half4 wanted(mezzo::convert<half3>(from[i], {mode, false, 9}, i), -77);
          require(all(to[i] == wanted), "row ", i, " is ", to[i], " but should be ", wanted);
        }
      }
    });

const check multiplied("vectors: a product takes and fills spans", where::on_the_host, [] {
  const std::vector values{2, 1, 3};
  const std::vector columns{0, 2, 1};
  const std::vector offsets{0, 2, 3};
  const mezzo::sparse_matrix a{mezzo::csr_view{{2, 3}, values, columns, offsets},
                               {.dtype = dtype::f16}};
  const std::vector<half4> x{{1, 2, 3, NAN}, {4, 5, 6, NAN}, {7, 8, 9, NAN}};
  std::vector<float4> y(2, -77);
  matmul(a, mezzo::view_as<half3>(x), mezzo::view_as<float3>(y));
  require(all(y[0] == float4(9, 12, 15, -77)) && all(y[1] == float4(12, 15, 18, -77)), y[0], y[1]);
});

template <class V>
void require_scalar_results() {
  using T = typename V::value_type;
  const auto random = [] { return T::from_bits(random_integer(0, 0xffff)); };
  for (int trial = 0; trial < 2000; ++trial) {
    V a;
    V b;
    std::ranges::generate(a, random);
    std::ranges::generate(b, random);
    const V product = a * b;
    const auto whole = convert_short8_sat_rte(a);
    for (std::size_t i = 0; i < V::size(); ++i) {
      const T wanted = a[i] * b[i];
      require(isnan(wanted) ? isnan(product[i]) : product[i].bits() == wanted.bits(), a, " * ", b);
      require(whole[i] == convert_short_sat_rte(a[i]), a, " gave ", whole);
    }
  }
}

// Here, so that the emulated processors run it too.
const check in_registers("vectors: narrow lanes give what their scalars do", where::on_the_host,
                         [] {
                           require_scalar_results<half8>();
                           require_scalar_results<mezzo::vec<mezzo::bf16, 8>>();
                         });

}  // namespace
}  // namespace conformance
