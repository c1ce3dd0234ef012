// Splits a line of a text file into words, and turns words into numbers. This is the whole grammar;
// text_entries.cpp has a short cut for the usual line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"

namespace mezzo::io {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// Whether a word is this one, in any case.
bool matches(std::string_view word, std::string_view lower_case);

/// Whether it starts with one of the marks, and is not a spreadsheet's #N/A or the like.
bool starts_comment(std::string_view text, std::string_view marks);

struct punctuation {
  std::string_view comments;  ///< Each of these starts a comment if it starts a word.
  char separator = ' ';       ///< A space stands for any run of blanks.
};

class text_line {
 public:
  /// `number` is the line's, for errors. A line that is blank or all comment has no words.
  text_line(std::string_view text, std::int64_t number, const punctuation& marks);

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    core::fail("line ", number_, ": ", parts...);
  }

  void expect_words(std::size_t count, std::string_view meaning) const;

  /// The whole of a word as a double, std::int64_t or std::uint64_t, in any locale.
  template <class T>
  [[nodiscard]] T number(std::size_t position) const;

  /// An integer, which NumPy, pandas and MATLAB may have written as 3.0 or 3e+00.
  [[nodiscard]] std::int64_t index(std::size_t position) const;

  [[nodiscard]] bool is_number(std::size_t position) const;

 private:
  std::string_view text_;
  std::int64_t number_;
  std::vector<std::string_view> words_;
};

}  // namespace mezzo::io
