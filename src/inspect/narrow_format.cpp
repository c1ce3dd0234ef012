#include "inspect/narrow_format.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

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

std::vector<narrow_format> every_format(bool complex) {
  std::vector<narrow_format> formats;
  for (int code = 0; code < detail::dtype_count; ++code) {
    visit(static_cast<dtype>(code), [&]<class T>(std::type_identity<T>) {
      if constexpr (narrow_float<part_of<T>>) {
        if (complex_number<T> == complex) formats.push_back(describe<T>());
      }
    });
  }
  return formats;
}

}  // namespace

std::span<const narrow_format> formats_for(dtype data) {
  static const std::array both{every_format(false), every_format(true)};
  return both[is_complex(data) ? 1 : 0];
}

const narrow_format& format_of(dtype type) {
  return *std::ranges::find(formats_for(type), type, &narrow_format::type);
}

}  // namespace mezzo::analysis
