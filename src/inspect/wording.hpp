// Numbers as a report shows them, in any locale.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include <mezzo/detail/decimal.hpp>

#include "core/fail.hpp"

namespace mezzo::analysis {

inline std::string rounded_text(double number, int digits) {
  return detail::text_of(number, std::chars_format::general, digits);
}

inline std::string error_text(double error) {
  if (error == 0) return "0";
  return std::isinf(error) ? "inf" : detail::text_of(error, std::chars_format::scientific, 1);
}

inline std::string bytes_text(std::int64_t bytes) {
  constexpr std::array units{" B", " kB", " MB", " GB", " TB", " PB", " EB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 999.5; ++unit) size /= 1000;
  return rounded_text(size, 3) + units[unit];
}

inline std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return core::concat(count, " ", count == 1 ? one : many);
}

}  // namespace mezzo::analysis
