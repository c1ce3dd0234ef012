// The names of the dtypes.
#include <mezzo/dtype.hpp>

#include <string>
#include <string_view>

#include "core/fail.hpp"

namespace mezzo {

std::string_view name(dtype type) {
  const int code = static_cast<int>(type);
  if (code >= detail::dtype_count) {
    core::fail<error_kind::type>("dtype: ", code, " is not one of the enumerators");
  }
  return detail::dtype_spellings[code].name;
}

dtype parse_dtype(std::string_view text) {
  for (int code = 0; const auto& [own, in_numpy, other] : detail::dtype_spellings) {
    if (text == own || text == in_numpy || (text == other && !text.empty()))
      return static_cast<dtype>(code);
    ++code;
  }
  std::string names;
  for (const auto& known : detail::dtype_spellings) names += core::concat(" ", known.name);
  core::fail("unknown dtype '", text, "'; the dtypes are:", names);
}

}  // namespace mezzo
