// What is particular to a device that is not the host: moving data, streams, and scratch memory.
#include <algorithm>
#include <cmath>
#include <vector>

#include "dense_case.hpp"
#include "sparse_case.hpp"

namespace conformance {
namespace {

using mezzo::array;
using mezzo::sparse_matrix;
using tested::device;

void require_refusal(std::string_view wanted, const auto& act) {
  const std::string message = refusal(act);
  require(message.find(wanted) != std::string::npos, "'", message, "' lacks '", wanted, "'");
}

std::vector<float> floats(const mezzo::const_view& x) {
  const array held = mezzo::convert(to(x, {}), dtype::f32);
  return {held.elements<float>().begin(), held.elements<float>().end()};
}

const check transfers("devices: arrays go and come back in any layout", where::on_devices, [] {
  for (const dtype type : {dtype::i8, dtype::f16, dtype::cf16, dtype::i64, dtype::cf64}) {
    for (const layout from : layouts) {
      const dense given = integers(type, 9, 13, from, random_integer(0, 1) == 1);
      const dense back(type, 13, 9, any_of(layouts));
      array there(type, {13, 9}, device);
      transfer(given.view(), transposed(there));
      transfer(there, back.view());
      dense wanted(type, 13, 9);
      wanted.fill([&](auto i, auto j) { return given.at(j, i); });
      require_same(back, wanted, name(type), ", ", from);
      back.require_guards_intact();
    }
  }
  require(to(to(std::vector<float>(), device), {}).size() == 0, "an empty array grew");
});

const check mixed("devices: operands on different devices are refused", where::on_devices, [] {
  const sparse_matrix here = ragged(3, 3, 2).stored_as(dtype::f16);
  const sparse_matrix a = to(here, device);
  array host(dtype::f32, {3, 3});
  array x(dtype::f32, {3, 3}, device);
  array y(dtype::f32, {3, 3}, device);
  array winners(dtype::i64, {3, 3});
  const std::string on_both = "is on " + name(device) + " but";
  require_refusal("the sparse matrix " + on_both + " b is on cpu", [&] { return matmul(a, host); });
  require_refusal("the sparse matrix is on cpu but a is", [&] { return matmul(x, here); });
  require_refusal(on_both + " the output is on cpu", [&] { matmul(a, x, host); });
  require_refusal(on_both + " winners is on cpu", [&] {
    matmul(a, x, y, {.reduce = mezzo::aggregation::max, .winners = winners.view()});
  });
  require_refusal(on_both + " b is on cpu", [&] { return matmul(x, host); });
  require_refusal(on_both + " the output is on cpu", [&] { syrk(x, host); });
  require_refusal(on_both + " y is on cpu", [&] { return sddmm(a, x, host); });
  require_refusal(on_both + " the output is on cpu", [&] { convert(x, host); });
  require_refusal(on_both + " y is on cpu", [&] { axpy(1, x, host); });
  require_refusal(on_both + " y is on cpu", [&] { mezzo::swap(x, host); });
  require_refusal("product 1: it is on cpu but product 0", [&] {
    array other(dtype::f32, {3, 3});
    matmul(std::vector<mezzo::product>{{x, x, y}, {host, host, other}});
  });
  require_refusal("not on the host", [&] { return x.elements<float>(); });
});

const check no_room("devices: running out of memory is an error, and no more", where::on_devices,
                    [] {
                      try {
                        const array vast(dtype::f32, {std::int64_t{1} << 42}, device);
                        require(false, "it was allocated");
                      } catch (const mezzo::error& e) {
                        require(e.kind() == mezzo::error_kind::memory, e.what());
                      }
                      require_exact(ragged(5, 5, 3), {});
                    });

const check far_apart("devices: offsets beyond 2^32 bytes", where::on_devices, [] {
  constexpr std::int64_t stride = (std::int64_t{1} << 30) + 64;
  array vast(dtype::f16, {(2 * stride) + 64}, device);
  auto* first = static_cast<mezzo::f16*>(vast.data());
  const mezzo::view x(first, {3, 16}, {stride, 1}, device);
  const mezzo::view y(first + 16, {3, 16}, {stride, 1}, device);
  const dense given = integers(dtype::f16, 3, 16, layout::tight);
  const sparse_matrix here = with_row_lengths({3, 3, 3}, 3).stored_as(dtype::f16);
  const sparse_matrix a = to(here, device);
  transfer(given.view(), x);
  matmul(a, x, y);
  const array wanted = matmul(here, given.view());
  require(floats(y) == floats(wanted), "the sparse product is wrong");
  require(floats(sddmm(a, x, y)) == floats(sddmm(here, given.view(), wanted)), "sddmm is wrong");
  require(floats(syrk(x)) == floats(syrk(given.view())), "the dense product is wrong");
});

const check little_scratch("devices: work is cut to fit the scratch", where::on_devices, [] {
  const mezzo::stream cramped(device, {.scratch_bytes = 20'000});
  const mezzo::stream_scope scope(cramped);
  for (const dtype type : {dtype::f16, dtype::cf32}) {
    const auto ran = require_exact(with_hubs(), {.width = 301, .b = type, .c = type, .beta = 2});
    require(ran.kernel.find("in panels") != std::string::npos, ran.kernel);
  }
  for (const dtype a : {dtype::f8e5m2, dtype::bf16, dtype::cf16, dtype::i8}) {
    const dtype b = a == dtype::i8 ? a : any_of(std::array{dtype::f16, dtype::cbf16, dtype::f64});
    const dtype c = a == dtype::i8 ? dtype::i32 : result_type(result_type(a, b), dtype::f32);
    require_exact({70, 90, 210, a, b, c, any_of(layouts), any_of(layouts), any_of(layouts), 2, 3});
    for (const auto part : {mezzo::triangle::lower, mezzo::triangle::upper}) {
      for (const layout order : {layout::padded, layout::column_major}) {
        require_exact({.m = 130,
                       .k = 70,
                       .a = a,
                       .c = c,
                       .c_layout = order,
                       .beta = 1,
                       .part = part,
                       .hermitian = true});
      }
    }
  }
});

const check staged_batches(
    "devices: batches of mixed types give the host's results", where::on_devices, [] {
      const mezzo::stream cramped(device, {.scratch_bytes = 20'000});
      const mezzo::stream_scope scope(cramped);
      for (const dtype type : {dtype::f8e4m3fn, dtype::cf16, dtype::i8}) {
        const dense numbers = integers(type, 1, 2000, layout::tight);
        for (const std::int64_t shared : {1, 11}) {
          const mezzo::const_view a(numbers.view().data(), type, {2, 11, 3, 5}, {1, 20, 5, 1});
          const mezzo::const_view b(numbers.view().data(), type, {shared, 5, 4});
          const array got = tested::matmul(a, b);
          const array wide = mezzo::convert(got, dtype::cf64);
          const array wanted = mezzo::convert(matmul(a, b), dtype::cf64);
          require(std::ranges::equal(wide.elements<number>(), wanted.elements<number>()),
                  name(type));
        }
      }
    });

const check same_sums(
    "devices: a row of 70,000 entries has the host's reproducible bits", where::on_devices, [] {
      const triples pattern = with_row_lengths({128, 129, 2049, 32'768, 32'769, 70'000}, 70'000);
      const sparse_matrix a = with_real_values(pattern, false).stored_as(dtype::f32);
      dense x(dtype::f32, a.columns(), 5);
      x.fill([](auto...) { return random_real(); });
      for (const auto reduce : {mezzo::aggregation::mean, mezzo::aggregation::min}) {
        const mezzo::matmul_options options{.reproducible = true, .reduce = reduce};
        require(
            floats(tested::matmul(a, x.view(), options)) == floats(matmul(a, x.view(), options)),
            name(reduce));
      }
    });

const check new_values("devices: new values may come from the device", where::on_devices, [] {
  for (const bool flip : {false, true}) {
    const sparse_matrix stored = with_hubs().stored_as(dtype::f16);
    const sparse_matrix here = flip ? transposed(stored) : stored;
    for (const double size : {1.0, 1e9}) {
      for (const dtype type : {dtype::f16, dtype::f32}) {
        dense values(type, here.nnz(), 1);
        values.fill([&](auto...) { return random_real() * (type == dtype::f32 ? size : 1); });
        const mezzo::const_view given(values.view().data(), type, {here.nnz()});
        const sparse_matrix wanted = here.with_values(given);
        const sparse_matrix got = to(here, device).with_values(to(given, device));
        require(got.device() == device && got.scaled() == wanted.scaled(), "it is not alike");
        for (const auto& [a, b] : {std::pair(got, wanted), {transposed(got), transposed(wanted)}}) {
          const dense x = integers(dtype::f32, a.columns(), 9, layout::tight);
          require(floats(tested::matmul(a, x.view(), {.reproducible = true})) ==
                      floats(matmul(b, x.view(), {.reproducible = true})),
                  "the product differs");
          require(floats(to_coo(a).values) == floats(to_coo(b).values), "the values differ");
        }
      }
    }
  }
});

const check from_device("devices: a matrix is made where its values are", where::on_devices, [] {
  const array values = to(std::vector{2.0F, 3.0F}, device);
  const array indices = to(std::vector{1, 0}, device);
  const sparse_matrix a(mezzo::coo_view{{2, 2}, values, indices, indices},
                        {.row_scales = to(std::vector{2, 4}, device)});
  require(a.device() == device && a.nbytes() > to(a, {}).nbytes(), "it is not on the device");
  require(floats(matmul(a, values)) == std::vector{6.0F, 6.0F}, "the product is wrong");
});

const check whole_numbers(
    "devices: conversion to integers, and its refusals", where::on_devices, [] {
      const std::vector<double> given{-1e30, -129.5, -2.5,  -0.5, 0,
                                      0.5,   1.5,    254.5, 1e10, std::nan("")};
      for (const dtype type : types_where(mezzo::is_integer)) {
        for (const auto mode :
             {mezzo::rounding::nearest_even, mezzo::rounding::down, mezzo::rounding::stochastic}) {
          const mezzo::convert_options options{mode, true, 5};
          const array got = convert(to(given, device), type, options);
          const array wanted = mezzo::convert(given, type, options);
          require(floats(got) == floats(wanted), name(type), ", ", name(mode));
          require(floats(convert(got, dtype::i8, options)) ==
                      floats(convert(wanted, dtype::i8, options)),
                  "from ", name(type));
        }
      }
      require_refusal("element 0", [&] { return convert(to(given, device), dtype::i16); });
      const array ones = to(std::vector<std::int8_t>{1}, device);
      const std::int32_t large = 2'147'483'000;
      array sum = to(mezzo::const_view(&large, mezzo::dims{}), device);
      require_refusal("could overflow i32", [&] { matmul(ones, ones, sum, {.beta = 1}); });
    });

const check two_streams("devices: an event orders one stream after another", where::on_devices, [] {
  const mezzo::stream first(device);
  const mezzo::stream second(device);
  array x = to(std::vector<float>(5000, 1), device);
  const sparse_matrix pattern = to(with_row_lengths({5000}, 5000).stored_as(dtype::f32), device);
  std::optional<sparse_matrix> a;
  {
    const mezzo::stream_scope scope(first);
    scal(3, x);
    second.wait(first.record());
    a = pattern.with_values(x);
  }
  const mezzo::stream_scope scope(second);
  require(mezzo::stream::current(device).handle() == second.handle(), "it is not current");
  require(asum(x) == 15'000, "it did not wait for the event");
  require(floats(matmul(*a, x))[0] == 45'000, "it did not wait for the values");
});

const check own_memory(
    "devices: a scope's allocator gives the results' memory", where::on_devices, [] {
      const auto lent = std::make_shared<array>(dtype::f32, mezzo::dims{2, 2}, device);
      const array x = to(mezzo::const_view(std::array{1.0F, 2.0F}.data(), {2, 1}), device);
      const mezzo::stream_scope scope(
          mezzo::stream::current(device),
          [&](dtype, const mezzo::dims&) { return std::shared_ptr<void>(lent, lent->data()); });
      require(syrk(x).data() == lent->data(), "it was not asked");
      require(floats(*lent) == std::vector<float>{1, 0, 2, 4}, "the result is wrong");
    });

}  // namespace
}  // namespace conformance
