// The picture that `mezzo inspect --plot` draws.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <mezzo/inspect.hpp>

namespace mezzo::cli {

/// An SVG of the tensors' magnitudes, pooled, above each format's range; and of a sparse matrix's
/// pattern.
std::string plot(std::string_view title, std::span<const inspection> tensors,
                 const recommendation& advice);

}  // namespace mezzo::cli
