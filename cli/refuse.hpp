// The command's own errors.
#pragma once

#include <fmt/core.h>

#include <string_view>

#include <mezzo/error.hpp>

#include "checkpoint/refuse.hpp"

namespace mezzo::cli {

using checkpoint::refuse;

/// Runs `step`, and says which file or option an error came from.
template <class Step>
auto with_error_context(std::string_view source, const Step& step) {
  try {
    return step();
  } catch (const error& e) {
    // The library names its own option, which a user of the command spells as a flag.
    constexpr std::string_view option = "allow_underflow";
    std::string_view cause = e.what();
    const bool names_option = cause.ends_with(option);
    if (names_option) cause.remove_suffix(option.size());
    refuse("{}: {}{}", source, cause, names_option ? "--allow-underflow" : "");
  }
}

}  // namespace mezzo::cli
