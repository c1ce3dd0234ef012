#include "io/dense.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <tuple>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/detail/io_support.hpp>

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
  detail::require_memory(core::concat("a ", shape, " ", type, " array"),
                         count * static_cast<double>(size_of(type)));
  return {type, shape};
}

void io::normalise_booleans(array& values) {
  if (values.dtype() != dtype::boolean) return;
  for (std::byte& each : std::span(static_cast<std::byte*>(values.data()), values.nbytes())) {
    each = std::min(each, std::byte{1});
  }
}

dims io::slice::of(const dims& shape) const {
  if (axis < 0 || axis >= shape.size() || kept.first < 0 || kept.count < 0 ||
      kept.first > shape[axis] - kept.count) {
    core::fail("the shape ", shape, " lacks ", kept.count, " indices from ", kept.first,
               " on axis ", axis);
  }
  dims result = shape;
  result[axis] = kept.count;
  return result;
}

void io::for_each_run_in(const dims& shape, const std::optional<slice>& part,
                         const std::function<void(std::int64_t, std::int64_t)>& take) {
  const std::int64_t count = const_view(nullptr, dtype::u8, shape).size();
  if (!part || count == 0) return take(0, count);
  const std::int64_t step = row_major_strides(shape)[part->axis];
  for (std::int64_t at = 0; at < count; at += step * shape[part->axis]) {
    take(at + (part->kept.first * step), part->kept.count * step);
  }
}

shared_array io::slice_of(const shared_array& whole, const slice& part) {
  std::ignore = part.of(whole.view().shape());
  return {sliced(whole.view(), part.axis, part.kept), std::make_shared<shared_array>(whole)};
}

shared_array io::map_array(const regular_file& file, std::int64_t offset, dtype type,
                           const dims& shape, const std::optional<slice>& part) {
  const dims kept = part ? part->of(shape) : shape;
  const std::int64_t size = size_of(type);
  if (const_view(nullptr, type, kept).size() == 0) return array(type, kept);
  const auto mapped = file.map(offset, const_view(nullptr, type, shape).size() * size);
  if (type != dtype::boolean && offset % size_of(part_type(type)) == 0) {
    const const_view whole(mapped.get(), type, shape);
    return {part ? sliced(whole, part->axis, part->kept) : whole, mapped};
  }
  array copy = checked_array(type, kept);
  auto* next = static_cast<std::byte*>(copy.data());
  for_each_run_in(shape, part, [&](std::int64_t first, std::int64_t count) {
    next = std::copy_n(mapped.get() + (first * size), count * size, next);
  });
  normalise_booleans(copy);
  return copy;
}

}  // namespace mezzo
