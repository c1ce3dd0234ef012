#include "sparse/store.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <mezzo/detail/lanes.hpp>
#include <mezzo/runtime.hpp>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "core/nan.hpp"
#include "core/parallel.hpp"
#include "sparse/blocks.hpp"

namespace mezzo::sparse {
namespace {

using number = std::complex<double>;

/// Entries are screened in groups of this many.
constexpr std::int64_t group = 128;

/// Whether some of the numbers are not normal. Only those can have lost more than rounding costs.
template <class T>
bool has_unusual(const std::byte* stored, std::int64_t count) {
  using bits = std::make_unsigned_t<detail::signed_of<sizeof(T)>>;
  constexpr bits magnitude = std::numeric_limits<bits>::max() / 2;
  constexpr auto low = std::bit_cast<bits>(std::numeric_limits<T>::min());
  constexpr auto high = std::bit_cast<bits>(std::numeric_limits<T>::max());
  const auto* each = reinterpret_cast<const bits*>(stored);
  bits outside = 0;  // In its top bit, which a difference sets by wrapping round.
  for (std::int64_t i = 0; i < count; ++i) {
    const bits size = each[i] & magnitude;
    outside |= static_cast<bits>((size - low) | (high - size));
  }
  return outside > magnitude;
}

double modulus(number z) { return z.imag() == 0 ? std::abs(z.real()) : std::abs(z); }

struct overflow {
  std::int64_t position;
  double value;
};

/// One attempt at storing the values, and what it cost.
class attempt {
 public:
  attempt(const plan& planned, const store_request& request, const core::backend& host)
      : planned_(planned),
        request_(request),
        host_(host),
        format_(request.type),
        roundoff_(format_.roundoff()),
        values_{request.type, core::buffer<std::byte>(planned.entries * size_of(request.type))},
        given_(request.given),
        stored_(values_.column()) {}

  void store_plain() {
    const std::vector<std::uint8_t> unusual = round(request_.given);
    for (std::int64_t first = 0; first < planned_.entries && !overflow_; first += group) {
      if (unusual[first / group] == 0) continue;
      core::check_interrupt();
      for (std::int64_t e = first; e < std::min(first + group, planned_.entries); ++e) {
        if (screen_(stored_at(e), parts())) examine(e, 0);
      }
    }
  }

  void store_scaled(const csr& matrix, const scales& by) {
    values_.row_exponents = by.rows;
    values_.column_exponents = by.columns;
    values_.factors = core::buffer<std::uint8_t>(planned_.entries);
    core::buffer<double> scaled(planned_.entries * parts());
    matrix.for_each_entry([&](std::int64_t row, index column, std::int64_t e) {
      const number z = times_power_of_two(given_[e], -values_.exponent(row, column));
      scaled[(e * parts()) + parts() - 1] = z.imag();
      scaled[e * parts()] = z.real();
    });
    round(core::const_matrix::dense(reinterpret_cast<const std::byte*>(scaled.data()),
                                    parts() == 2 ? dtype::cf64 : dtype::f64, planned_.entries, 1));
    matrix.for_each_entry([&](std::int64_t row, index column, std::int64_t e) {
      const int exponent = values_.exponent(row, column);
      values_.factors[e] = factor_for(finite_size(examine(e, exponent)), exponent);
      values_.has_extremes = values_.has_extremes || values_.factors[e] == extreme;
    });
  }

  /// Underflow may add a quarter to the bound on what rounding costs a row or column.
  [[nodiscard]] bool is_good() const {
    return !in_any(request_.blocks, overflow_.has_value()) && damaged(roundoff_ / 4) == 0;
  }

  stored_values finish(bool known_good) && {
    if (overflow_) refuse(*overflow_);
    return {std::move(values_), total_over(request_.blocks, underflows_),
            known_good ? 0 : damaged(roundoff_)};
  }

 private:
  [[nodiscard]] int parts() const { return is_complex(request_.type) ? 2 : 1; }
  [[nodiscard]] std::byte* stored_at(std::int64_t e) { return values_.stored.data() + (e * size_); }

  [[nodiscard]] std::int64_t damaged(double share) const {
    return count_damaged(planned_, given_, losses_, share, request_.kept, request_.blocks);
  }

  /// Returns whether each group has unusual numbers.
  std::vector<std::uint8_t> round(const core::const_matrix& from) {
    constexpr std::int64_t band = 128 * group;
    const std::int64_t count = planned_.entries;
    std::vector<std::uint8_t> unusual(core::divide_up(count, group));
    std::ignore = instruction_set();  // A bad MEZZO_ISA throws here, where it may.
    const int threads = core::threads_for(count, 4 * band);
    core::parallel_for(core::divide_up(count, band), threads, [&](std::int64_t i, int) {
      const std::int64_t end = std::min(count, (i + 1) * band);
      host_.convert({from.row_range(i * band, end - (i * band)),
                     core::matrix::dense(stored_at(i * band), request_.type, end - (i * band), 1)});
      for (std::int64_t e = i * band; e < end; e += group) {
        unusual[e / group] =
            static_cast<std::uint8_t>(screen_(stored_at(e), std::min(group, end - e) * parts()));
      }
    });
    return unusual;
  }

  /// Returns what the entry stands for.
  number examine(std::int64_t e, int exponent) {
    const number wanted = given_[e];
    const number got = times_power_of_two(stored_[e], exponent);
    if (!std::isfinite(got.real()) || !std::isfinite(got.imag())) {
      check_special(e, 0, wanted.real(), got.real());
      check_special(e, 1, wanted.imag(), got.imag());
      return got;
    }
    underflows_ += static_cast<int>(got == 0.0 && wanted != 0.0);
    const double excess = modulus(got - wanted) - modulus(roundoff_ * wanted);
    if (excess > 0) losses_.push_back({e, excess});
    return got;
  }

  /// A type with no infinity overflows to NaN.
  void check_special(std::int64_t e, int part, double wanted, double got) {
    if (std::isfinite(got) || got == wanted) return;
    if (!std::isnan(wanted)) {
      if (!overflow_) overflow_ = {e, wanted};
      return;
    }
    const double plain = core::without_payload(wanted);
    host_.convert(
        {core::const_matrix::dense(reinterpret_cast<const std::byte*>(&plain), dtype::f64, 1, 1),
         core::matrix::dense(stored_at(e) + (part * size_ / 2), part_type(request_.type), 1, 1)});
  }

  static std::uint8_t factor_for(double size, int exponent) {
    using limits = std::numeric_limits<float>;
    constexpr int bias = limits::max_exponent - 1;
    if (exponent <= -bias || exponent > bias) return size == 0 ? bias : extreme;
    const bool fits = size == 0 || (size >= limits::min() && size <= limits::max());
    return fits ? static_cast<std::uint8_t>(bias + exponent) : extreme;
  }

  [[noreturn]] void refuse(const overflow& first) const {
    const csr matrix = to_csr(planned_);
    const auto* after = std::ranges::upper_bound(matrix.row_offsets, first.position);
    const auto like = [&](dtype real) { return parts() == 2 ? complex_type(real) : real; };
    std::string advice = request_.supplied ? "give larger scales" : "let scaling be auto";
    if (std::isinf(first.value)) {
      advice = "store it in a type that has infinity";
    } else if (request_.rules.may_scale && !request_.supplied) {
      advice = core::concat("store it as ", like(dtype::f64));
    } else if (!request_.supplied && std::abs(first.value) <= std::numeric_limits<bf16>::max()) {
      advice += core::concat(", or store it as ", like(dtype::bf16), " or ", like(dtype::f32));
    }
    core::fail(request_.operation, ": the value ", first.value, " at ",
               place_in(request_.blocks, after - matrix.row_offsets.begin() - 1,
                        matrix.column_indices[first.position]),
               " (counted from 0, with duplicates summed) is too large for ", request_.type,
               ", whose largest value is ", format_.largest, "; ", advice);
  }

  using screen = bool (*)(const std::byte*, std::int64_t);

  const plan& planned_;
  const store_request& request_;
  const core::backend& host_;
  format_range format_;
  double roundoff_;
  std::int64_t size_ = size_of(request_.type);
  screen screen_ = visit(request_.type, []<class T>(std::type_identity<T>) -> screen {
    if constexpr (is_product_type(dtype_of<T>)) return has_unusual<part_of<T>>;
    return nullptr;
  });
  sparse::values values_;
  numbers given_;
  numbers stored_;
  std::vector<loss> losses_;
  std::optional<overflow> overflow_;
  std::int64_t underflows_ = 0;
};

stored_values store_as_well_as_possible(const plan& planned, const store_request& request,
                                        const core::backend& host) {
  const bool may_scale = request.rules.may_scale;
  if (!request.supplied) {
    attempt plain(planned, request, host);
    plain.store_plain();
    if (!may_scale || plain.is_good()) return std::move(plain).finish(may_scale);
  }
  const csr matrix = to_csr(planned);
  attempt scaled(planned, request, host);
  scaled.store_scaled(matrix, request.supplied
                                  ? *request.supplied
                                  : choose_scales(matrix, numbers(request.given),
                                                  format_range(request.type), request.blocks));
  return std::move(scaled).finish(false);
}

/// The narrowest type with more range in which the matrix is not degraded.
dtype type_that_works(const plan& planned, store_request request, const core::backend& host) {
  const dtype failed = request.type;
  const auto like = [&](dtype real) { return is_complex(failed) ? complex_type(real) : real; };
  for (const dtype real : {dtype::f16, dtype::bf16, dtype::f32}) {
    request.type = like(real);
    if (size_of(request.type) < size_of(failed) || request.type == failed) continue;
    if (store_as_well_as_possible(planned, request, host).degraded == 0) return request.type;
  }
  return like(dtype::f64);
}

}  // namespace

stored_values store(const plan& planned, const store_request& request, const core::backend& host) {
  const core::default_float_mode mode;
  stored_values stored = store_as_well_as_possible(planned, request, host);
  const bool chose_scales = request.rules.may_scale && !request.supplied;
  if (stored.degraded > 0 && chose_scales && !request.rules.allows_underflow) {
    core::fail(request.operation, ": even with scales, ", stored.degraded,
               " rows and columns would lose accuracy to values that are too small for ",
               request.type, "; store it as ", type_that_works(planned, request, host),
               ", or accept the loss with allow_underflow");
  }
  return stored;
}

}  // namespace mezzo::sparse
