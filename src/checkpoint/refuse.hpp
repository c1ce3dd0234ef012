// Errors whose messages are formatted with {fmt}.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include <mezzo/error.hpp>

namespace mezzo::checkpoint {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw error(error_kind::value, fmt::format(message, std::forward<Values>(values)...));
}

/// Runs `step`, and says which file or tensor an error came from.
template <class Step>
auto with_error_context(std::string_view source, const Step& step) {
  try {
    return step();
  } catch (const error& e) {
    refuse("{}: {}", source, e.what());
  }
}

}  // namespace mezzo::checkpoint
