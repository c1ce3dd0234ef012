#include "losses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>

#include <mezzo/convert.hpp>
#include <mezzo/detail/batches.hpp>

namespace mezzo::cli {
namespace {

using exact_number = std::complex<long double>;
static_assert(std::numeric_limits<long double>::digits >= 64, "it must hold every integer");

constexpr std::uint8_t had_value = 1;
constexpr std::uint8_t has_value = 2;

template <class Wide>
tally tally_as(const const_view& values) {
  tally found;
  detail::for_each_batch<Wide>(values, [&](std::span<const Wide> batch, std::int64_t) {
    for (const Wide each : batch) {
      if (std::isfinite(std::real(each)) && std::isfinite(std::imag(each))) {
        found.largest =
            std::max({found.largest, std::abs(std::real(each)), std::abs(std::imag(each))});
      } else {
        ++found.not_finite;
      }
    }
  });
  return found;
}

template <class Wide>
std::vector<exact_number> exactly_as(const const_view& values) {
  const array wide = convert(values, dtype_of<Wide>);
  return {wide.elements<Wide>().begin(), wide.elements<Wide>().end()};
}

std::vector<exact_number> exactly(const const_view& values) {
  if (values.dtype() == dtype::i64) return exactly_as<std::int64_t>(values);
  if (values.dtype() == dtype::u64) return exactly_as<std::uint64_t>(values);
  return exactly_as<std::complex<double>>(values);
}

bool same(long double a, long double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

std::string shown(long double part, bool whole) {
  return whole ? fmt::format("{:.0f}", part) : fmt::format("{}", static_cast<double>(part));
}

}  // namespace

tally tally_of(const const_view& values) {
  return is_complex(values.dtype()) ? tally_as<std::complex<double>>(values)
                                    : tally_as<double>(values);
}

std::optional<change> first_change(const const_view& before, const array& after,
                                   bool but_clamping) {
  constexpr std::int64_t batch = 4096;
  const bool whole = is_integer(before.dtype());
  const std::array infinities{-HUGE_VAL, HUGE_VAL};
  const std::vector<exact_number> range = exactly(
      convert(const_view(infinities.data(), dtype::f64, {2}), after.dtype(), {.saturate = true}));
  std::optional<change> found;
  detail::for_each_part(before, batch, [&](const const_view& part, std::int64_t first) {
    if (found) return;
    const auto* stored =
        static_cast<const std::byte*>(after.data()) + (first * size_of(after.dtype()));
    const std::vector<exact_number> was = exactly(part);
    const std::vector<exact_number> now = exactly({stored, after.dtype(), {part.size()}});
    for (std::int64_t i = 0; i < part.size() && !found; ++i) {
      const auto [from, to] = same(was[i].real(), now[i].real())
                                  ? std::pair(was[i].imag(), now[i].imag())
                                  : std::pair(was[i].real(), now[i].real());
      if (same(from, to)) continue;
      if (but_clamping && (from < range[0].real() || from > range[1].real())) continue;
      found = {first + i, fmt::format("{} to {}", shown(from, whole), shown(to, whole))};
    }
  });
  return found;
}

line_marks::line_marks(const coo_matrix& matrix, const array& rounded)
    : rows(matrix.shape[0]), columns(matrix.shape[1]) {
  const auto mark = [&](const array& values, std::uint8_t bit) {
    detail::for_each_batch<std::complex<double>>(values, [&](auto batch, std::int64_t first) {
      for (std::int64_t i = 0; i < std::ssize(batch); ++i) {
        if (batch[i] == 0.0) continue;
        rows[index_at(matrix.row_indices, first + i)] |= bit;
        columns[index_at(matrix.column_indices, first + i)] |= bit;
      }
    });
  };
  mark(matrix.values, had_value);
  mark(rounded, has_value);
}

std::optional<std::int64_t> first_vanished(std::span<const std::uint8_t> marks) {
  const auto found = std::ranges::find(marks, had_value);
  if (found == marks.end()) return std::nullopt;
  return found - marks.begin();
}

}  // namespace mezzo::cli
