#include "conversion.hpp"

#include <charconv>
#include <filesystem>
#include <random>
#include <tuple>

#include <mezzo/convert.hpp>
#include <mezzo/detail/io_support.hpp>
#include <mezzo/detail/model_folder.hpp>

#include "input.hpp"
#include "losses.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

convert_options parse_options(const convert_arguments& arguments) {
  convert_options options{
      with_error_context("--rounding", [&] { return parse_rounding(arguments.rounding); }),
      arguments.saturate};
  if (!arguments.seed) {
    if (options.rounding == rounding::stochastic) options.seed = std::random_device()();
    return options;
  }
  if (options.rounding != rounding::stochastic) refuse("--seed needs --rounding stochastic");
  const char* const last = arguments.seed->data() + arguments.seed->size();
  const auto [end, fault] = std::from_chars(arguments.seed->data(), last, options.seed);
  if (fault != std::errc{} || end != last) {
    refuse("--seed is {} but must be a whole number from 0 to 2^64 - 1", *arguments.seed);
  }
  return options;
}

/// A folder's name may have a dot, as in Llama-3.2-fp8.
bool goes_to_folder(const convert_arguments& arguments) {
  // With a scheme, an input that is missing was likely a model, and its own error must come first.
  std::error_code unknown;
  const bool exists = std::filesystem::exists(split_input(arguments.input).path, unknown);
  if ((exists || !arguments.scheme) && !detail::is_model(arguments.input)) return false;
  try {
    std::ignore = format_of(arguments.output);
    return !std::filesystem::path(arguments.output).has_extension();
  } catch (const error&) {
    return true;
  }
}

}  // namespace

conversion::conversion(const convert_arguments& given)
    : arguments(given),
      type(parse_type_option("--dtype", given.dtype)),
      options(parse_options(given)),
      to_folder(goes_to_folder(given)),
      format(to_folder ? file_format::safetensors : format_of(given.output)),
      guard(given.input, given.output, given.force) {
  if (type && !can_hold(format, *type, tensor_kind::sparse)) {
    const bool only_sparse = format == file_format::edge_list;
    detail::check_holds(to_folder ? given.output + "/*.safetensors" : given.output, *type,
                        only_sparse ? tensor_kind::sparse : tensor_kind::dense);
  }
}

narrowed conversion::round(const std::string& source, const const_view& values,
                           const narrowing& how) {
  narrowed result = with_error_context(source, [&] { return narrow(values, how); });
  if (result.clamped > 0) {
    warnings.push_back(fmt::format("{}: {} of its values did not fit {}, and were clamped", source,
                                   result.clamped, name(how.type)));
  }
  warn_of_zeros(source, result.zeroed, how.type);
  check_changes(source, values, result.values, how);
  return result;
}

void conversion::warn_of_zeros(const std::string& source, std::int64_t count, dtype stored) {
  if (count == 0) return;
  warnings.push_back(fmt::format("{}: {} of its values became zero, being too small for {}", source,
                                 count, name(stored)));
}

bool conversion::must_keep(dtype own) const {
  return guard.active() || (is_integer(own) && !arguments.round_integers);
}

void conversion::check_changes(const std::string& source, const const_view& before,
                               const array& after, const narrowing& how) const {
  if (!must_keep(before.dtype())) return;
  const std::optional<change> found =
      first_change(before, after, options.saturate && !guard.active());
  if (!found) return;
  const std::string harm = how.harm_of(*found, before.shape());
  guard.refuse_to(source == arguments.output ? harm : fmt::format("{} of {}", harm, source));
  refuse_rounded_integer(source, how.type, harm);
}

}  // namespace mezzo::cli
