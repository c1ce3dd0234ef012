#include "io/dense.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include <mezzo/convert.hpp>

#include "core/fail.hpp"

namespace mezzo {

static_assert(std::endian::native == std::endian::little);

array shared_array::take() && {
  if (array_.use_count() == 1) return std::move(*array_);
  array copy = io::checked_array(view_.dtype(), view_.shape());
  convert(view_, copy);
  return copy;
}

array io::checked_array(dtype type, const dims& shape) {
  const auto count = static_cast<double>(const_view(nullptr, type, shape).size());
  require_memory(core::concat("a ", shape, " ", type, " array"),
                 count * static_cast<double>(size_of(type)));
  return {type, shape};
}

void io::normalise_booleans(array& values) {
  if (values.dtype() != dtype::boolean) return;
  for (std::byte& each : std::span(static_cast<std::byte*>(values.data()), values.nbytes())) {
    each = std::min(each, std::byte{1});
  }
}

shared_array io::map_array(const regular_file& file, std::int64_t offset, dtype type,
                           const dims& shape) {
  const std::int64_t bytes = const_view(nullptr, type, shape).size() * size_of(type);
  if (bytes == 0) return array(type, shape);
  const std::shared_ptr<const std::byte> mapped = file.map(offset, bytes);
  if (type != dtype::boolean && offset % size_of(part_type(type)) == 0) {
    return {const_view(mapped.get(), type, shape), mapped};
  }
  array copy = checked_array(type, shape);
  std::memcpy(copy.data(), mapped.get(), bytes);
  normalise_booleans(copy);
  return copy;
}

}  // namespace mezzo
