// Products whose shapes, types, layouts and scalars are all drawn at random, from a fixed seed.
#include <vector>

#include "dense_case.hpp"
#include "sparse_case.hpp"

namespace conformance {
namespace {

bool coin() { return random_integer(0, 1) == 1; }

/// Each power of two is about as likely as the next, so that empty and tiny sizes are common.
std::int64_t any_size(int bits) {
  return random_integer(0, std::int64_t{1} << random_integer(0, bits));
}

/// Draws what the two kinds of case share.
template <class Case>
Case any_case() {
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  Case with;
  with.a = any_of(types);
  with.b = any_of(types);
  with.c = is_complex(with.a) || is_complex(with.b) ? any_of(complex_types) : any_of(types);
  with.b_layout = any_of(layouts);
  with.c_layout = any_of(layouts);
  const auto scalar = [&](double usual) {
    return coin() ? number(usual) : small_integer(with.c, 2);
  };
  with.alpha = scalar(1);
  if (with.alpha == 0.0) with.alpha = 0.5;
  with.beta = scalar(0);
  with.conjugate_a = coin();
  with.conjugate_b = coin();
  with.conjugate_c = coin();
  return with;
}

const check sparse_products("sparse: random cases", [] {
  for (int trial = 0; trial < 300; ++trial) {
    auto with = any_case<product_case>();
    with.width = any_size(8);
    with.how = any_of(forms);
    const std::int64_t rows = any_size(7);
    const std::int64_t columns = any_size(8);
    require_exact(ragged(rows, columns, std::min(columns, any_size(8))), with);
  }
});

const check dense_products("dense: random cases", [] {
  for (int trial = 0; trial < 300; ++trial) {
    auto with = any_case<dense_case>();
    with.m = any_size(6);
    with.n = any_size(6);
    with.k = any_size(7);
    with.a_layout = any_of(layouts);
    require_exact(with);
  }
});

}  // namespace
}  // namespace conformance
