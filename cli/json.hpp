// Reports for scripts.
#pragma once

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <string>

namespace mezzo::cli {

using json = nlohmann::ordered_json;

inline json text_or_null(const std::string& text) { return text.empty() ? json() : json(text); }

/// A file's name need not be UTF-8, but JSON must be. In ASCII, no name can act on a terminal.
inline void print_json(const json& report) {
  fmt::print("{}\n", report.dump(2, ' ', true, json::error_handler_t::replace));
}

}  // namespace mezzo::cli
