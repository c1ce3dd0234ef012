#include "io/text_line.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <system_error>

#include "io/printable.hpp"

namespace mezzo::io {
namespace {

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view unquoted(std::string_view field) {
  const bool quoted = field.size() > 1 && field.starts_with('"') && field.ends_with('"');
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

template <class T>
std::errc parse(std::string_view word, T& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::string respelt;
  if (const std::size_t at = word.find_first_of("dD"); at != std::string_view::npos) {
    (respelt = word)[at] = 'e';  // Fortran writes 2.5D-03.
    word = respelt;
  }
  const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? fault : std::errc::invalid_argument;
}

bool has_decimal_comma(std::string_view word) {
  std::string respelt(word);
  std::ranges::replace(respelt, ',', '.');
  double value = 0;
  return respelt != word && parse(respelt, value) == std::errc{};
}

}  // namespace

bool matches(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {},
                            [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; });
}

bool starts_comment(std::string_view text, std::string_view marks) {
  constexpr auto spreadsheet_errors = std::to_array<std::string_view>(
      {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});
  return text.substr(0, 1).find_first_of(marks) == 0 &&
         std::ranges::none_of(spreadsheet_errors,
                              [&](auto each) { return text.starts_with(each); });
}

text_line::text_line(std::string_view text, std::int64_t number, const punctuation& marks)
    : text_(text), number_(number) {
  const std::string_view separators =
      marks.separator == ' ' ? std::string_view(" \t") : std::string_view(&marks.separator, 1);
  for (std::string_view rest = trimmed(text); !rest.empty();) {
    if (starts_comment(rest, marks.comments)) break;
    const std::size_t length = std::min(rest.find_first_of(separators), rest.size());
    words_.push_back(unquoted(trimmed(rest.substr(0, length))));
    rest = trimmed(rest.substr(std::min(length + 1, rest.size())));
  }
  // A spreadsheet pads short and empty rows with separators.
  while (!words_.empty() && words_.back().empty()) words_.pop_back();
}

void text_line::expect_words(std::size_t count, std::string_view meaning) const {
  if (words_.size() != count) refuse("expected ", meaning, " but found ", excerpt(text_));
}

template <class T>
T text_line::number(std::size_t position) const {
  const std::string_view word = words_[position];
  T value{};
  const std::errc fault = parse(word, value);
  if (fault == std::errc{}) return value;
  if (fault == std::errc::result_out_of_range) {
    refuse(excerpt(word), " is outside the range of ", dtype_of<T>);
  }
  if (std::floating_point<T> && has_decimal_comma(word)) {
    refuse(excerpt(word), " has a decimal comma or a thousands separator; write numbers as 1234.5");
  }
  refuse(excerpt(word), " is not ",
         std::floating_point<T>    ? "a number such as -1.5 or 2e-3"
         : std::signed_integral<T> ? "an integer"
                                   : "an unsigned integer");
}

template double text_line::number(std::size_t) const;
template std::int64_t text_line::number(std::size_t) const;
template std::uint64_t text_line::number(std::size_t) const;

std::int64_t text_line::index(std::size_t position) const {
  constexpr double all_exact = 0x1p53;
  double value = 0;
  const bool whole = parse(words_[position], value) == std::errc{} && std::abs(value) < all_exact &&
                     value == std::trunc(value);
  return whole ? static_cast<std::int64_t>(value) : number<std::int64_t>(position);
}

bool text_line::is_number(std::size_t position) const {
  double value = 0;
  return parse(words_[position], value) != std::errc::invalid_argument;
}

}  // namespace mezzo::io
