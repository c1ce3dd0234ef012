// The words of a comment or of a column's name, however they were joined or capitalised.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace mezzo::io {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Runs of letters, in lower case, and runs of digits. "FromNode_1" gives from, node and 1.
inline std::vector<std::string> words_in(std::string_view text) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return (c >= 'a' && c <= 'z') || (c & 0x80) != 0; };
  std::vector<std::string> words;
  for (char before = ' '; const char c : text) {
    const bool continues =
        is_digit(c) ? is_digit(before) : is_upper(before) || (is_lower(before) && is_lower(c));
    before = c;
    if (!is_digit(c) && !is_upper(c) && !is_lower(c)) continue;
    if (!continues) words.emplace_back();
    words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return words;
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

}  // namespace mezzo::io
