// A result whose type Mezzo chose must fit it.
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {
namespace {

using mezzo::array;
using mezzo::const_view;

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Act>
bool overflows(const Act& act) {
  try {
    act();
  } catch (const mezzo::overflow_error&) {
    return true;
  }
  return false;
}

/// A sum of two terms, each of which its type holds.
struct edge {
  dtype type;
  double large;
  double small;
  bool fits;
};

/// The last sums that round to each type's largest value, and the first that do not.
const std::array edges{edge{dtype::f16, 65504, 16 - 0x1p-7, true},
                       edge{dtype::f16, 65504, 16, false},
                       edge{dtype::f16, -65504, -16, false},
                       edge{dtype::cf16, 65504, 16, false},
                       edge{dtype::bf16, 0x1.fep127, 0x1.fep118, true},
                       edge{dtype::bf16, 0x1.fep127, 0x1p119, false},
                       edge{dtype::bf16, -0x1p127, -0x1p127, false},
                       edge{dtype::cbf16, 0x1.fep127, 0x1p119, false},
                       edge{dtype::f32, 0x1p127, 0x1p126, true},
                       edge{dtype::f32, 0x1p127, 0x1p127, false}};

/// All zeros, but for the two terms at the ends of one column. With `spoiled`, another column has
/// an infinity, which is no overflow and must hide none.
dense operand_with(const edge& sum, std::int64_t depth, std::int64_t width, bool spoiled,
                   layout how = layout::row_major) {
  dense b(sum.type, depth, width, how);
  const std::int64_t column = random_integer(0, width - 1);
  b.fill([&](auto i, auto j) -> double {
    if (j != column) return spoiled && i == 0 && j == (column + 1) % width ? infinity : 0;
    return i == 0 ? sum.large : (i == depth - 1 ? sum.small : 0);
  });
  return b;
}

dense ones(dtype type, std::int64_t rows, std::int64_t columns, layout how = layout::row_major) {
  dense result(type, rows, columns, how);
  result.fill([](auto...) { return 1; });
  return result;
}

triples full(std::int64_t rows, std::int64_t columns) {
  triples a{rows, columns};
  for (std::int64_t e = 0; e < rows * columns; ++e) a.add(e / columns, e % columns, 1);
  return a;
}

const check sparse_edges("a default-typed sparse product that does not fit is refused", [] {
  for (const edge& sum : edges) {
    for (const std::int64_t depth : {2, 2500}) {
      const mezzo::sparse_matrix a = full(depth > 2 ? 1 : 7, depth).stored_as(sum.type);
      for (const std::int64_t width : {1, 3, 16, 70}) {
        const dense b = operand_with(sum, depth, width, random_integer(0, 1) == 1);
        const bool reproducible = width == 3 && on_host();
        const bool left =
            overflows([&] { tested::matmul(a, b.view(), {.reproducible = reproducible}); });
        const bool right = overflows([&] { tested::matmul(transposed(b.view()), transposed(a)); });
        require(left != sum.fits && right != sum.fits, name(sum.type), " ", sum.large, " + ",
                sum.small, " over ", depth, " entries at ", width, " columns: ", left, right);
        tested::matmul(a, b.view(), {.dtype = sum.type});
      }
    }
  }
});

const check dense_edges("a default-typed dense product that does not fit is refused", [] {
  using shape = std::array<std::int64_t, 3>;
  for (const edge& sum : edges) {
    // cuBLAS keeps IEEE's infinity, both where it writes the result and in its own sums.
    const bool staged = is_complex(sum.type);
    if (tested::device.kind == mezzo::device_kind::cuda && !staged) continue;
    for (const auto [rows, depth, width] : {shape{1, 2, 1}, {2, 40, 19}, {19, 3, 2}, {20, 9, 37}}) {
      for (const layout how : {layout::row_major, layout::column_major}) {
        const dense a = ones(sum.type, rows, depth, how);
        const dense b = operand_with(sum, depth, width, random_integer(0, 1) == 1, how);
        require(overflows([&] { tested::matmul(a.view(), b.view()); }) != sum.fits, name(sum.type),
                " ", sum.large, " + ", sum.small, " in ", rows, "x", depth, "x", width);
        tested::matmul(a.view(), b.view(), {.dtype = sum.type});
      }
    }
  }
});

const check long_sum("an overflow in the join of a dense product's pieces is refused",
                     where::on_the_host, [] {
                       const dense x = ones(dtype::f16, 1, 70'000);
                       require(overflows([&] { tested::matmul(x.view(), transposed(x.view())); }),
                               "70000 was taken for an f16");
                     });

const check sampled_edges("a default-typed SDDMM that does not fit is refused", [] {
  for (const edge& sum : edges) {
    for (const std::int64_t columns : {1, 21}) {
      const mezzo::sparse_matrix a = full(2, columns).stored_as(dtype::f16);
      const dense x = ones(sum.type, 2, 19);
      const dense y = operand_with(sum, 19, columns, random_integer(0, 1) == 1);
      require(overflows([&] { tested::sddmm(a, x.view(), transposed(y.view())); }) != sum.fits,
              name(sum.type), " ", sum.large, " + ", sum.small, " at ", columns, " columns");
    }
  }
});

const check infinite_operands("an infinite operand is no overflow", [] {
  for (const dtype type : {dtype::f16, dtype::bf16, dtype::f32, dtype::cf16}) {
    for (const double special : {infinity, std::nan("")}) {
      for (const std::int64_t depth : {5, 2500}) {
        triples entries = full(2, depth);
        entries.values[3] = special;
        const mezzo::sparse_matrix a = entries.stored_as(type);
        const dense b = ones(type, depth, 9);
        dense dense_a(type, 5, depth);
        dense_a.fill([&](auto i, auto j) { return i == 1 && j == 3 ? special : 1; });
        require(!overflows([&] {
          tested::matmul(a, b.view());
          tested::matmul(dense_a.view(), b.view());
          tested::matmul(transposed(b.view()), transposed(dense_a.view()));
          tested::sddmm(full(5, 9).stored_as(type), dense_a.view(), transposed(b.view()));
        }),
                name(type), " with ", special);
      }
    }
  }
});

const check other_causes("alpha, scales and a max can overflow, and a mean need not", [] {
  const mezzo::sparse_matrix a = full(1, 2).stored_as(dtype::f16);
  const dense b = operand_with({dtype::f16, 60000, 60000, false}, 2, 8, false);
  const auto refused = [&](const mezzo::matmul_options& options) {
    return overflows([&] { tested::matmul(a, b.view(), options); });
  };
  require(!refused({.alpha = 0.5}) && !refused({.reduce = mezzo::aggregation::mean}), "it fits");
  require(refused({.alpha = 2, .reduce = mezzo::aggregation::max}), "twice the max fits");
  const dense small = ones(dtype::f16, 2, 8);
  require(overflows([&] { tested::matmul(a, small.view(), {.alpha = 40000}); }), "alpha");

  triples huge{1, 2};
  huge.add(0, 0, 1e60);
  const std::string message =
      refusal([&] { tested::matmul(huge.stored_as(dtype::f16), small.view()); });
  require(message == "matmul: the 1x8 result overflows f32, its default type; ask for f64",
          message);

  triples loser = full(1, 2);
  loser.values[0] = -0x1p127;
  const dense fours = operand_with({dtype::f32, 4, 4, true}, 2, 8, false);
  tested::matmul(loser.stored_as(dtype::f32), fours.view(), {.reduce = mezzo::aggregation::max});
});

const check given_output("refuse_overflow watches a given output", [] {
  const mezzo::sparse_matrix a = to(full(3, 2).stored_as(dtype::f16), tested::device);
  const array b = to(operand_with(edges[1], 2, 5, false).view(), tested::device);
  array c(dtype::f16, {5, 3}, tested::device);
  const auto refused = [&](bool asked) {
    return overflows([&] {
      mezzo::matmul(a, b, transposed(c), {.refuse_overflow = asked});
      std::ignore = to(c, {});
    });
  };
  require(refused(true), "it was not refused");
  require(!refused(false), "the next product kept the last one's flag");
  array wide(dtype::f32, {3, 5}, tested::device);
  require(refusal([&] {
            mezzo::matmul(a, b, wide, {.refuse_overflow = true});
          }).find("needs the default type, f16") != std::string::npos,
          "another type was taken");
});

/// Products on the device under test, of which `spoiled` overflows.
struct on_device {
  mezzo::sparse_matrix a = to(full(2, 2).stored_as(dtype::f16), tested::device);
  array large = to(operand_with(edges[1], 2, 3, false).view(), tested::device);
  array small = to(ones(dtype::f16, 2, 3).view(), tested::device);

  [[nodiscard]] array spoiled() const { return mezzo::matmul(a, large); }
  [[nodiscard]] array fine() const { return mezzo::matmul(a, small); }
};

bool copy_throws(const const_view& x) {
  return overflows([&] { std::ignore = to(x, {}); });
}

const check own_flag("a device's overflow flag belongs to the result", where::on_devices, [] {
  const on_device with;
  array spoiled = with.spoiled();
  require(!copy_throws(with.fine()), "another result threw");
  const std::string message = refusal([&] { std::ignore = to(spoiled, {}); });
  require(message == "matmul: the 2x3 result overflows f16, its default type; ask for f32",
          message);
  require(copy_throws(transposed(spoiled)), "a second copy did not throw");
  const const_view flat(spoiled.data(), dtype::f16, {6}, {1}, tested::device);
  require(overflows([&] { std::ignore = mezzo::nrm2(flat); }), "a reduction did not throw");
  mezzo::transfer(ones(dtype::f16, 2, 3).view(), spoiled);
  require(!copy_throws(spoiled), "the flag outlived the elements");

  std::ignore = with.spoiled();
  const auto wait = [] { mezzo::synchronize(tested::device); };
  require(!overflows(wait), "a result that was dropped threw");
  spoiled = with.spoiled();
  require(overflows(wait) && !overflows(wait), "the device's wait did not throw just once");

  const mezzo::stream own(tested::device);
  {
    const mezzo::stream_scope scope(own);
    spoiled = with.spoiled();
  }
  require(!overflows([] { mezzo::stream::current(tested::device).synchronize(); }),
          "another stream threw");
  require(overflows([&] { own.synchronize(); }), "its stream did not throw");
});

const check inherited("what is computed from an overflow inherits it", where::on_devices, [] {
  const on_device with;
  require(copy_throws(mezzo::matmul(with.a, with.spoiled(), {.dtype = dtype::f32})), "a product");
  require(copy_throws(mezzo::convert(with.spoiled(), dtype::f32)), "a conversion");
  array sum = with.fine();
  mezzo::axpy(1, with.spoiled(), sum);
  require(copy_throws(sum), "axpy");
  const mezzo::sparse_matrix weighted =
      with.a.with_values(mezzo::sddmm(with.a, with.large, with.large));
  require(copy_throws(mezzo::matmul(weighted, with.small)), "new values");

  // Longer than the chain of flags that is kept.
  array last = with.spoiled();
  for (int step = 0; step < 1100; ++step) last = mezzo::convert(last, dtype::f16);
  require(copy_throws(last), "a long chain");
});

}  // namespace
}  // namespace conformance
