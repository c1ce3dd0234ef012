// The BLAS's level 1.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "dense_case.hpp"

namespace conformance {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Round a vector, four vectors, a patch and a chunk.
constexpr std::array<std::int64_t, 14> lengths{0,  1,  2,    3,    15,   17,   63,
                                               64, 67, 1024, 1025, 2049, 4096, 4099};

dense any_row(dtype type, std::int64_t length) {
  return integers(type, 1, length, any_of(layouts), random_integer(0, 1) == 1);
}

mezzo::view as_vector(const dense& row) {
  const mezzo::view& v = row.view();
  const mezzo::view stored(v.data(), v.dtype(), {row.columns()}, {v.strides()[1]});
  return v.is_conjugated() ? conjugated(stored) : stored;
}

double magnitude(number z) { return std::abs(z.real()) + std::abs(z.imag()); }

/// Calls `body(type of x, type of y)` for each pair.
template <class Body>
void for_each_pair(const Body& body) {
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  for (const dtype x : types) {
    for (const dtype y : types) body(x, y);
  }
}

void require_dots(dtype x_type, dtype y_type, std::int64_t length) {
  const dense x = any_row(x_type, length);
  const dense y = any_row(y_type, length);
  number plain;
  number conjugate;
  for (std::int64_t i = 0; i < length; ++i) {
    plain += x.at(0, i) * y.at(0, i);
    conjugate += conj(x.at(0, i)) * y.at(0, i);
  }
  require(tested::dot(as_vector(x), as_vector(y)) == plain &&
              tested::dotc(as_vector(x), as_vector(y)) == conjugate,
          length, " of ", name(x_type), " and ", name(y_type));
}

const check dots("level 1: dot and dotc", [] {
  for_each_pair([](dtype x, dtype y) {
    for (const std::int64_t length : lengths) {
      if (x == y || length == any_of(lengths)) require_dots(x, y, length);
    }
    require_dots(x, y, 67);
  });
  require_dots(dtype::bf16, dtype::bf16, 140'001);
});

const check one_vector("level 1: nrm2, asum, iamax and iamin", [] {
  for (const dtype type : types_where(mezzo::is_product_type)) {
    for (const std::int64_t length : lengths) {
      dense x = any_row(type, length);
      // No zeros, and the extremes twice, anywhere.
      x.fill([&](auto, auto i) { return x.at(0, i) == 0.0 ? 1 : x.at(0, i); });
      for (const double extreme : {0.5, -0.5, 16.0, -16.0}) {
        if (length > 0) x.set(0, random_integer(0, length - 1), extreme);
      }
      std::vector<double> sizes;
      double squares = 0;
      double sum = 0;
      for (std::int64_t i = 0; i < length; ++i) {
        sum += sizes.emplace_back(magnitude(x.at(0, i)));
        squares += std::norm(x.at(0, i));
      }
      const dtype result = part_type(type) == dtype::f64 ? dtype::f64 : dtype::f32;
      const auto index = [&](auto place) { return length == 0 ? -1 : place - sizes.begin(); };
      require(tested::nrm2(as_vector(x)) == round_to(result, std::sqrt(squares)), "nrm2 of ",
              length, " ", name(type));
      require(tested::asum(as_vector(x)) == sum, "asum of ", length, " ", name(type));
      require(tested::iamax(as_vector(x)) == index(std::ranges::max_element(sizes)), "iamax of ",
              length, " ", name(type));
      require(tested::iamin(as_vector(x)) == index(std::ranges::min_element(sizes)), "iamin of ",
              length, " ", name(type));
    }
  }
});

const check norm_range("level 1: nrm2 holds over the whole range of each type", [] {
  for (const auto& [type, least, most] : {std::tuple(dtype::bf16, -133, 124),
                                          {dtype::f32, -149, 124},
                                          {dtype::cf32, -149, 124},
                                          {dtype::f64, -1074, 1020}}) {
    for (int exponent = least; exponent <= most; ++exponent) {
      dense x(type, 1, 2);
      x.fill([&](auto, auto i) { return std::ldexp(3 + i, exponent); });
      require(tested::nrm2(as_vector(x)) == std::ldexp(5, exponent), name(type), " at 2^",
              exponent);
    }
    // In different chunks, which may be scaled differently.
    dense far(type, 1, 5000);
    far.fill([](auto...) { return 0; });
    for (const int exponent : {-452, -42, 48, 448}) {
      if (exponent < least || exponent > most) continue;
      far.set(0, 0, std::ldexp(3, exponent));
      far.set(0, 4999, std::ldexp(4, exponent));
      require(tested::nrm2(as_vector(far)) == std::ldexp(5, exponent), name(type), " apart at 2^",
              exponent);
    }
  }
});

const check payloads("level 1: a NaN's payload is not rounded into a number", [] {
  std::vector<mezzo::bf16> x(100, 1);
  tested::scal(std::bit_cast<double>(~std::uint64_t{0}), x);
  require(std::ranges::all_of(x, [](auto each) { return isnan(each); }), "alpha's NaN is lost");
  std::ranges::fill(x, mezzo::bf16::from_bits(0x7fff));
  tested::scal(3, x);
  require(std::ranges::all_of(x, [](auto each) { return isnan(each); }), "x's NaN is lost");
});

const check specials("level 1: infinity and NaN follow the reference BLAS", [] {
  for (const dtype type : {dtype::f16, dtype::f64, dtype::cf32}) {
    dense x(type, 1, 5000);
    x.fill([](auto, auto i) { return i == 4500 ? -infinity : (i == 77 ? 1 : 2); });
    require(tested::nrm2(as_vector(x)) == infinity && tested::asum(as_vector(x)) == infinity,
            "infinity is lost");
    x.set(0, 9, nan);
    require(std::isnan(tested::nrm2(as_vector(x))) && std::isnan(tested::asum(as_vector(x))),
            "NaN is lost");
    require(tested::iamax(as_vector(x)) == 4500 && tested::iamin(as_vector(x)) == 77,
            "NaN is not passed over");
    const dense y = any_row(type, 5000);
    tested::axpy(0, x.view(), y.view());
    require(!std::isnan(tested::asum(as_vector(y))), "axpy read x with alpha zero");
    tested::scal(0, x.view());
    require(std::isnan(x.get(0, 4500)) && x.get(0, 0) == 0, "scal did not multiply");
    x.set(0, 0, nan);
    require(tested::iamax(as_vector(x)) == 0 && tested::iamin(as_vector(x)) == 0,
            "a first NaN does not win");
  }
});

const check repeatable("level 1: the same bits for any threads and layout", [] {
  dense x(dtype::f16, 1, 200'003);
  x.fill([](auto...) { return random_real(); });
  const dense other(dtype::f16, 1, x.columns(), layout::spaced);
  tested::convert(x.view(), other.view());
  const auto results = [](const dense& of) {
    const mezzo::view v = as_vector(of);
    return std::array{tested::dot(v, v).real(), tested::nrm2(v), tested::asum(v),
                      static_cast<double>(tested::iamax(v))};
  };
  const auto wanted = results(x);
  for (const int threads : {1, 2, 7}) {
    mezzo::set_num_threads(threads);
    require(results(x) == wanted && results(other) == wanted, "on ", threads, " threads");
  }
});

/// Runs `act(x, y)`, after which they must be h[0] * x + h[1] * y and h[2] * x + h[3] * y.
template <class Act>
void require_mixed(std::string_view what, dtype x_type, dtype y_type,
                   const std::array<number, 4>& h, const Act& act) {
  const std::int64_t rows = any_of(std::array{1, 1, 3, 35});
  const std::int64_t columns = rows == 1 ? any_of(lengths) : random_integer(1, 70);
  dense x = integers(x_type, rows, columns, any_of(layouts), random_integer(0, 1) == 1);
  dense y = integers(y_type, rows, columns, any_of(layouts), random_integer(0, 1) == 1);
  dense new_x(x_type, rows, columns);
  dense new_y(y_type, rows, columns);
  new_x.fill([&](auto i, auto j) { return (h[0] * x.at(i, j)) + (h[1] * y.at(i, j)); });
  new_y.fill([&](auto i, auto j) { return (h[2] * x.at(i, j)) + (h[3] * y.at(i, j)); });
  act(x.view(), y.view());
  for (dense* each : {&x, &y, &new_x, &new_y}) drop_signs_of_zeros(*each);
  require_same(x, new_x, what, ": x is ", name(x_type), " and y ", name(y_type));
  require_same(y, new_y, what, ": y is ", name(y_type), " and x ", name(x_type));
  x.require_guards_intact();
  y.require_guards_intact();
}

const check updates("level 1: axpy and scal", [] {
  for_each_pair([](dtype x_type, dtype y_type) {
    if (is_complex(x_type) && !is_complex(y_type)) return;
    for (int turn = 0; turn < (x_type == y_type ? 8 : 1); ++turn) {
      const number alpha = small_integer(turn % 2 == 0 ? y_type : dtype::f32, 40) / 8.0;
      require_mixed("axpy", x_type, y_type, {1, 0, alpha, 1},
                    [&](const auto& x, const auto& y) { tested::axpy(alpha, x, y); });
      require_mixed("scal", x_type, y_type, {1, 0, 0, alpha},
                    [&](const auto&, const auto& y) { tested::scal(alpha, y); });
    }
  });
  std::vector<mezzo::f16> many(300'000, 3);
  tested::axpy(2, many, many);
  require(std::ranges::count(many, 9) == std::ssize(many), "axpy onto itself is wrong");
});

const check exchanges("level 1: swap, rot and rotm", [] {
  for_each_pair([](dtype x_type, dtype y_type) {
    if (is_complex(x_type) != is_complex(y_type)) return;
    require_mixed("swap", x_type, y_type, {0, 1, 1, 0},
                  [](const auto& x, const auto& y) { tested::swap(x, y); });
    const number s = small_integer(x_type, 9) / 4.0;
    require_mixed("rot", x_type, y_type, {0.75, s, -conj(s), 0.75},
                  [&](const auto& x, const auto& y) { tested::rot(x, y, 0.75, s); });
    const std::int64_t flag = random_integer(-2, 1);
    const std::array<std::array<number, 4>, 4> by_flag{
        {{1, 0, 0, 1}, {2, 4, 3, 5}, {1, 4, 3, 1}, {2, 1, -1, 5}}};
    require_mixed("rotm", x_type, y_type, by_flag.at(flag + 2), [&](const auto& x, const auto& y) {
      tested::rotm(x, y, {static_cast<double>(flag), 2, 3, 4, 5});
    });
  });
});

/// Each value below is at most ten roundings from exact.
bool is_near(number got, number wanted, double size) {
  return std::abs(got - wanted) <= 10 * std::numeric_limits<double>::epsilon() * size;
}

const check givens("level 1: rotg", [] {
  const auto as_array = [](mezzo::rotation g) { return std::array{g.c, g.s, g.r, g.z}; };
  require(as_array(mezzo::rotg(4, 3)) == std::array{0.8, 0.6, 5.0, 0.6}, "a leads");
  require(as_array(mezzo::rotg(3, -4)) == std::array{-0.6, 0.8, -5.0, 1 / -0.6}, "b leads");
  require(as_array(mezzo::rotg(-2, 0)) == std::array{1.0, 0.0, -2.0, 0.0}, "b is zero");
  require(as_array(mezzo::rotg(0, -2)) == std::array{0.0, 1.0, -2.0, 1.0}, "a is zero");
  for (const double scale : {0x1p-1074, 1.0, 0x1p1023}) {
    require(is_near(mezzo::rotg(scale, scale).c, std::sqrt(0.5), 1), "real, at ", scale);
    const mezzo::complex_rotation g = mezzo::rotg(number(scale, scale), number(scale, -scale));
    require(is_near(g.c, std::sqrt(0.5), 1) && is_near(g.s, {0, std::sqrt(0.5)}, 1), "complex, at ",
            scale);
  }
  for (int turn = 0; turn < 200; ++turn) {
    const number a = small_integer(dtype::cf64, 2);
    const number b = small_integer(dtype::cf64, 2);
    const auto [c, s, r] = mezzo::rotg(a, b);
    require(c >= 0 && is_near((c * c) + std::norm(s), 1, 1) && is_near((c * a) + (s * b), r, 4) &&
                is_near(c * b, conj(s) * a, 4),
            "it does not rotate ", a, " and ", b);
  }
});

const check modified_givens("level 1: rotmg", [] {
  for (int turn = 0; turn < 500; ++turn) {
    const auto weight = [] {
      return std::ldexp(std::abs(random_real()), static_cast<int>(random_integer(-60, 60)));
    };
    const double d1 = weight();
    const double d2 = weight();
    std::array x{random_real()};
    std::array y{random_real()};
    const double squares = (d1 * x[0] * x[0]) + (d2 * y[0] * y[0]);
    const mezzo::modified_rotation made = mezzo::rotmg(d1, d2, x[0], y[0]);
    tested::rotm(x, y, made.h);
    require(is_near(x[0], made.x1, std::abs(made.x1)) &&
                is_near(made.d1 * x[0] * x[0], squares, squares) &&
                is_near(std::sqrt(made.d2) * y[0], 0, std::sqrt(squares)),
            "it does not rotate, with weights ", d1, " and ", d2);
    require(std::min(made.d1, made.d2) > 0x1p-24 && std::max(made.d1, made.d2) < 0x1p24,
            "it does not rescale");
  }
  require(mezzo::rotmg(-1, 1, 1, 1).h == mezzo::rotm_parameters{-1, 0, 0, 0, 0}, "d1 is negative");
  require(mezzo::rotmg(1, 1, 1, 0).h[0] == -2, "y1 is zero");
  require(mezzo::rotmg(infinity, 1, 1, 1).d1 == infinity, "an infinite weight is lost");
});

}  // namespace
}  // namespace conformance
