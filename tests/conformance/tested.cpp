#include "tested.hpp"

#include <algorithm>
#include <utility>

#include "harness.hpp"

namespace conformance::tested {
namespace {

/// Inputs have none after them, so that a sanitizer sees any stray read.
constexpr std::int64_t guard = 64;
constexpr std::uint8_t untouched = 0xff;

std::pair<std::byte*, std::byte*> span_of(const const_view& v) {
  auto* first = static_cast<std::byte*>(const_cast<void*>(v.data()));
  std::byte* end = first + size_of(v.dtype());
  for (int axis = 0; axis < v.rank(); ++axis) {
    const std::int64_t reach = (v.shape()[axis] - 1) * v.strides()[axis] * size_of(v.dtype());
    (reach < 0 ? first : end) += reach;
  }
  return {first, end};
}

/// Calls `act(staged)`, and returns its result, on the host.
template <class Act>
auto run(const std::vector<const_view>& inputs, const std::vector<view>& outputs, const Act& act) {
  const staging staged(inputs, outputs);
  using result = decltype(act(staged));
  if constexpr (std::is_void_v<result>) {
    act(staged);
    staged.finish();
  } else if constexpr (std::is_same_v<result, array>) {
    array made = act(staged);
    require(made.device() == device, "the result is on ", name(made.device()));
    if (device.is_host()) return made;
    return to(made, {});
  } else {
    return act(staged);
  }
}

}  // namespace

std::int64_t staging::block::lead() const {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(first) % guard) +
         (written ? guard : 0);
}

staging::staging(const std::vector<const_view>& inputs, const std::vector<view>& outputs) {
  if (device.is_host()) return;
  std::vector<block> spans;
  const auto add = [&](const const_view& v, bool written) {
    if (v.size() > 0) spans.push_back({span_of(v).first, span_of(v).second, written});
  };
  for (const const_view& each : inputs) add(each, false);
  for (const view& each : outputs) add(each, true);
  std::ranges::sort(spans, {}, &block::first);
  for (block& next : spans) {
    if (blocks_.empty() || blocks_.back().end <= next.first) {
      blocks_.push_back(std::move(next));
    } else {
      blocks_.back().end = std::max(blocks_.back().end, next.end);
      blocks_.back().written |= next.written;
    }
  }
  for (block& each : blocks_) {
    std::vector<std::uint8_t> bytes(
        each.lead() + (each.end - each.first) + (each.written ? guard : 0), untouched);
    std::copy(each.first, each.end, reinterpret_cast<std::byte*>(&bytes[each.lead()]));
    each.copy = to(bytes, device);
  }
}

const_view staging::operator()(const const_view& v) const {
  if (device.is_host()) return v;
  const auto* data = static_cast<const std::byte*>(v.data());
  const std::byte* moved = nullptr;
  for (const block& each : blocks_) {
    if (v.size() == 0 || data < each.first || data >= each.end || !each.copy) continue;
    moved = static_cast<const std::byte*>(each.copy->data()) + each.lead() + (data - each.first);
  }
  const const_view stored(moved, v.dtype(), v.shape(), v.strides(), device);
  return v.is_conjugated() ? conjugated(stored) : stored;
}

view staging::operator()(const view& v) const {
  const void* data = (*this)(const_view(v)).data();
  const view stored(const_cast<void*>(data), v.dtype(), v.shape(), v.strides(), device);
  return v.is_conjugated() ? conjugated(stored) : stored;
}

void staging::finish() const {
  for (const block& each : blocks_) {
    if (!each.written || !each.copy) continue;
    const array back = to(*each.copy, {});
    const std::span bytes = back.elements<std::uint8_t>();
    require(std::ranges::count(bytes.first(each.lead()), untouched) == each.lead() &&
                std::ranges::count(bytes.last(guard), untouched) == guard,
            "a byte outside the output was written");
    std::copy_n(reinterpret_cast<const std::byte*>(&bytes[each.lead()]), each.end - each.first,
                each.first);
  }
}

void matmul(const sparse_matrix& a, const const_view& b, const view& c, matmul_options options) {
  run({b}, {c, options.winners.value_or(view())}, [&](const staging& on) {
    if (options.winners) options.winners = on(*options.winners);
    mezzo::matmul(to(a, device), on(b), on(c), options);
  });
}

void matmul(const const_view& a, const sparse_matrix& b, const view& c,
            const matmul_options& options) {
  run({a}, {c}, [&](const staging& on) { mezzo::matmul(on(a), to(b, device), on(c), options); });
}

void matmul(const const_view& a, const const_view& b, const view& c,
            const matmul_options& options) {
  run({a, b}, {c}, [&](const staging& on) { mezzo::matmul(on(a), on(b), on(c), options); });
}

void matmul(std::span<const mezzo::product> products) {
  std::vector<const_view> inputs;
  std::vector<view> outputs;
  for (const mezzo::product& each : products) {
    inputs.insert(inputs.end(), {each.a, each.b});
    outputs.push_back(each.c);
  }
  run(inputs, outputs, [&](const staging& on) {
    std::vector<mezzo::product> moved;
    for (const auto& [a, b, c, options] : products) moved.push_back({on(a), on(b), on(c), options});
    mezzo::matmul(moved);
  });
}

array matmul(const sparse_matrix& a, const const_view& b, const matmul_options& options) {
  return run({b}, {},
             [&](const staging& on) { return mezzo::matmul(to(a, device), on(b), options); });
}

array matmul(const const_view& a, const sparse_matrix& b, const matmul_options& options) {
  return run({a}, {},
             [&](const staging& on) { return mezzo::matmul(on(a), to(b, device), options); });
}

array matmul(const const_view& a, const const_view& b, const matmul_options& options) {
  return run({a, b}, {}, [&](const staging& on) { return mezzo::matmul(on(a), on(b), options); });
}

void syrk(const const_view& a, const view& c, mezzo::triangle part, const matmul_options& options) {
  run({a}, {c}, [&](const staging& on) { mezzo::syrk(on(a), on(c), part, options); });
}

void herk(const const_view& a, const view& c, mezzo::triangle part, const matmul_options& options) {
  run({a}, {c}, [&](const staging& on) { mezzo::herk(on(a), on(c), part, options); });
}

void sddmm(const sparse_matrix& a, const const_view& x, const const_view& y, const view& out) {
  run({x, y}, {out},
      [&](const staging& on) { mezzo::sddmm(to(a, device), on(x), on(y), on(out)); });
}

array sddmm(const sparse_matrix& a, const const_view& x, const const_view& y) {
  return run({x, y}, {},
             [&](const staging& on) { return mezzo::sddmm(to(a, device), on(x), on(y)); });
}

void convert(const const_view& from, const view& to, const mezzo::convert_options& options) {
  run({from}, {to}, [&](const staging& on) { mezzo::convert(on(from), on(to), options); });
}

array convert(const const_view& from, mezzo::dtype type) {
  return run({from}, {}, [&](const staging& on) { return mezzo::convert(on(from), type); });
}

std::complex<double> dot(const const_view& x, const const_view& y) {
  return run({x, y}, {},
             [&](const staging& on) { return mezzo::dot<std::complex<double>>(on(x), on(y)); });
}

std::complex<double> dotc(const const_view& x, const const_view& y) {
  return run({x, y}, {}, [&](const staging& on) { return mezzo::dotc(on(x), on(y)); });
}

double nrm2(const const_view& x) { return mezzo::nrm2(staging({x}, {})(x)); }
double asum(const const_view& x) { return mezzo::asum(staging({x}, {})(x)); }
std::int64_t iamax(const const_view& x) { return mezzo::iamax(staging({x}, {})(x)); }
std::int64_t iamin(const const_view& x) { return mezzo::iamin(staging({x}, {})(x)); }

void axpy(std::complex<double> alpha, const const_view& x, const view& y) {
  run({x}, {y}, [&](const staging& on) { mezzo::axpy(alpha, on(x), on(y)); });
}

void scal(std::complex<double> alpha, const view& x) {
  run({}, {x}, [&](const staging& on) { mezzo::scal(alpha, on(x)); });
}

// NOLINTNEXTLINE(performance-noexcept-swap, bugprone-exception-escape): the BLAS routine.
void swap(const view& x, const view& y) {
  run({}, {x, y}, [&](const staging& on) { mezzo::swap(on(x), on(y)); });
}

void rot(const view& x, const view& y, double c, std::complex<double> s) {
  run({}, {x, y}, [&](const staging& on) { mezzo::rot(on(x), on(y), c, s); });
}

void rotm(const view& x, const view& y, const mezzo::rotm_parameters& h) {
  run({}, {x, y}, [&](const staging& on) { mezzo::rotm(on(x), on(y), h); });
}

}  // namespace conformance::tested
