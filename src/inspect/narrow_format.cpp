#include "inspect/narrow_format.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <mezzo/detail/decimal.hpp>

namespace mezzo::analysis {
namespace {

template <class Element>
constexpr narrow_format describe() {
  using part = part_of<Element>;
  using limits = std::numeric_limits<part>;
  const auto round = [](double size) {
    return detail::overflows<part>(size) ? std::numeric_limits<double>::infinity()
                                         : static_cast<double>(part(size));
  };
  return {dtype_of<Element>,
          static_cast<double>(limits::max()),
          static_cast<double>(limits::min()),
          detail::power_of_two(-limits::digits),
          limits::has_infinity,
          limits::has_quiet_NaN,
          round};
}

constexpr std::array real_formats{
    describe<f16>(),      describe<bf16>(),       describe<f8e4m3fn>(),
    describe<f8e5m2>(),   describe<f8e4m3fnuz>(), describe<f8e5m2fnuz>(),
    describe<f6e2m3fn>(), describe<f6e3m2fn>(),   describe<f4e2m1fn>()};

constexpr std::array complex_formats{describe<cf16>(), describe<cbf16>()};

}  // namespace

std::span<const narrow_format> formats_for(dtype data) {
  if (is_complex(data)) return complex_formats;
  return real_formats;
}

const narrow_format& format_of(dtype type) {
  return *std::ranges::find(formats_for(type), type, &narrow_format::type);
}

}  // namespace mezzo::analysis
