// Pieces of a file, made fit for a message.
#pragma once

#include <string>
#include <string_view>

namespace mezzo::io {

/// Quoted and printable, and cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace mezzo::io
