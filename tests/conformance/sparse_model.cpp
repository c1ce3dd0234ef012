#include "sparse_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

constexpr std::size_t run_length = 128;

template <class Real>
struct term {
  std::complex<Real> a;
  std::complex<Real> b;
};

/// `a` has its scales applied. If Real cannot hold it, `b` takes the difference.
template <class Real>
term<Real> make_term(number a, number b, bool scaled) {
  using limits = std::numeric_limits<Real>;
  const double size = std::max(std::abs(a.real()), std::abs(a.imag()));
  const int exponent = scaled && size > 0 && std::isfinite(size) ? std::ilogb(size) : 0;
  const int excess =
      exponent - std::clamp(exponent, limits::min_exponent - 1, limits::max_exponent - 1);
  const auto shifted = [](number z, int by) {
    return std::complex(static_cast<Real>(std::ldexp(z.real(), by)),
                        static_cast<Real>(std::ldexp(z.imag(), by)));
  };
  return {shifted(a, -excess), shifted(b, excess)};
}

/// Every `step`th term. `sign` is that of A's imaginary parts, or zero if A is real.
template <class Real>
std::complex<Real> partial_sum(std::span<const term<Real>> terms, std::size_t step, Real sign) {
  std::complex<Real> p;  // The real parts of A times B.
  std::complex<Real> q;  // The imaginary parts of A times B.
  for (std::size_t e = 0; e < terms.size(); e += step) {
    const auto [a, b] = terms[e];
    p = {std::fma(a.real(), b.real(), p.real()), std::fma(a.real(), b.imag(), p.imag())};
    q = {std::fma(a.imag(), b.real(), q.real()), std::fma(a.imag(), b.imag(), q.imag())};
  }
  return sign == 0 ? p : p + std::complex(-sign * q.imag(), sign * q.real());
}

template <class Real>
// NOLINTNEXTLINE(misc-no-recursion)
std::complex<Real> sum(std::span<const term<Real>> terms, Real sign) {
  if (terms.size() > run_length) {
    const std::size_t half = std::bit_ceil(terms.size()) / 2;
    return sum(terms.first(half), sign) + sum(terms.subspan(half), sign);
  }
  const std::size_t ways = terms.size() >= 64 ? 4 : terms.size() >= 16 ? 2 : 1;
  const auto s = [&](std::size_t way) { return partial_sum(terms.subspan(way), ways, sign); };
  return ways == 4 ? (s(0) + s(1)) + (s(2) + s(3)) : ways == 2 ? s(0) + s(1) : s(0);
}

/// Nothing here is fused.
template <class Real>
std::complex<Real> times(number factor, std::complex<Real> z) {
  const std::complex<Real> share = z * static_cast<Real>(factor.real());
  if (factor.imag() == 0) return share;
  return share + (std::complex(-z.imag(), z.real()) * static_cast<Real>(factor.imag()));
}

template <class Real>
void multiply(const mezzo::sparse_matrix& a, bool conjugate, const dense& b, dense& c,
              const mezzo::matmul_options& options) {
  const auto rows = terms_by_row(a);
  const Real sign = !is_complex(a.dtype()) ? 0 : conjugate ? -1 : 1;
  std::vector<term<Real>> terms;
  c.fill([&](std::int64_t i, std::int64_t j) {
    terms.clear();
    for (const stored_term& each : rows[i]) {
      terms.push_back(make_term<Real>(each.value, b.at(each.column, j), a.scaled()));
    }
    std::complex<Real> total = sum<Real>(terms, sign);
    if (options.reduce == mezzo::aggregation::mean && !terms.empty()) {
      total /= static_cast<Real>(terms.size());
    }
    total = times(options.alpha, total);
    if (options.beta != 0.0) total += times(options.beta, std::complex<Real>(c.at(i, j)));
    return number(total);
  });
}

}  // namespace

void model_product(const mezzo::sparse_matrix& a, bool conjugate, const dense& b, dense& c,
                   const mezzo::matmul_options& options) {
  const dtype widest = result_type(result_type(a.dtype(), b.view().dtype()), c.view().dtype());
  (part_type(widest) == dtype::f64 ? multiply<double> : multiply<float>)(a, conjugate, b, c,
                                                                         options);
}

}  // namespace conformance
