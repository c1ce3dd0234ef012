#include "overwrite.hpp"

#include <filesystem>
#include <system_error>
#include <utility>

#include "input.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

/// Writing to a terminal or a pipe takes nothing from it.
bool replaces(const std::string& output, const std::string& input) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(output, unknown) &&
         std::filesystem::equivalent(input, output, unknown);
}

}  // namespace

overwrite_guard::overwrite_guard(const std::string& input, std::string output, bool force)
    : input_(split_input(input).path),
      output_(std::move(output)),
      active_(!force && replaces(output_, input_)) {}

void overwrite_guard::refuse_to(std::string_view harm) const {
  if (!active_) return;
  refuse("{}: it is {}, and writing it would {}; write another file, or add --force", output_,
         output_ == input_ ? "an input" : "the same file as the input " + input_, harm);
}

}  // namespace mezzo::cli
