// The files and types that arguments name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <mezzo/io.hpp>

namespace mezzo::cli {

std::optional<dtype> parse_type_option(std::string_view option,
                                       const std::optional<std::string>& text);

struct input_name {
  std::string path;
  std::optional<std::string> tensor;
};

/// Splits FILE:NAME. Either part may have colons of its own: FILE is the longest start that exists.
input_name split_input(const std::string& argument);

/// It fills in the options' name and progress.
file_content read_input(const std::string& argument, read_options options);

/// Throws, showing how to pick one, unless the set has just one tensor.
void require_one_tensor(const std::string& argument, const tensor_set& set);

std::string extended_warning(std::string_view source);

}  // namespace mezzo::cli
