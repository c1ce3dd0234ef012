// NumPy's .npy format: a header, and then the data of one array.
#include "io/npy.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <utility>

#include <mezzo/convert.hpp>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "io/dense.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"

namespace mezzo::io {
namespace {

/// How many of a tensor's own elements one of the file's takes the room of.
std::int64_t widths_of(const tensor_info& info) { return info.extended ? 2 : 1; }

/// The shape in which the data is row-major.
dims stored_shape(const npy_header& header) {
  if (!header.fortran_order) return view_shape(header.shape);
  return view_shape(std::vector(header.shape.rbegin(), header.shape.rend()));
}

/// The file does not say which kind of long double it has. NumPy too takes it to be the host's.
array from_long_doubles(const array& stored, const dims& shape) {
  const core::default_float_mode mode;
  array result = checked_array(stored.dtype(), shape);
  const auto* wide = static_cast<const long double*>(stored.data());
  auto* parts = static_cast<double*>(result.data());
  for (std::int64_t i = 0; i < result.nbytes() / std::int64_t{sizeof(double)}; ++i) {
    parts[i] = static_cast<double>(wide[i]);
    if (std::isfinite(wide[i]) && (std::isinf(parts[i]) || (parts[i] == 0 && wide[i] != 0))) {
      core::fail("its long double number ", i, " (counted from 0) is outside the range of f64");
    }
  }
  return result;
}

/// Views data that is row-major in `stored_shape` in the shape that the header gives.
shared_array oriented(shared_array stored, const npy_header& header) {
  if (!header.fortran_order) return stored;
  if (header.shape.size() <= dims::max_rank) {
    return {with_axes_reversed(stored.view()), std::make_shared<shared_array>(stored)};
  }
  // There are too many axes for a view. Each pass moves one more of them to its place.
  const dtype type = stored.view().dtype();
  const std::int64_t count = stored.view().size();
  if (count == 0) return array(type, view_shape(header.shape));
  for (std::int64_t placed = 1; const std::int64_t size : header.shape) {
    array next = checked_array(type, view_shape(header.shape));
    const std::int64_t rest = count / placed / size;
    convert(transposed(const_view(stored.view().data(), type, {placed, rest, size})),
            view(next.data(), type, {placed, size, rest}));
    stored = std::move(next);
    placed *= size;
  }
  return stored;
}

}  // namespace

void check_npy_size(const npy_header& header, const tensor_info& info, std::int64_t available,
                    bool exact) {
  const dims shape = view_shape(header.shape);
  // The widths divide, since the bytes of 2^58 complex long doubles would overflow.
  const std::int64_t needed = element_count(header.shape) * size_of(info.dtype);
  if (needed > available / widths_of(info)) {
    core::fail("it is cut short: ", shape, " ", info.dtype, " needs ",
               static_cast<std::uint64_t>(needed) * widths_of(info), " bytes but there are ",
               exact ? "" : "at most ", available);
  }
  if (exact && needed * widths_of(info) < available) {
    core::fail("there is more data after its ", shape, " ", info.dtype, " array");
  }
}

shared_array read_npy_data(byte_source& source, const npy_header& header, const tensor_info& info) {
  check_npy_size(header, info, source.most_left(), false);
  const dims shape = stored_shape(header);
  array stored = checked_array(
      info.dtype, info.extended ? dims{element_count(header.shape), widths_of(info)} : shape);
  const std::span bytes(static_cast<std::byte*>(stored.data()), stored.nbytes());
  constexpr std::size_t between_reports = std::size_t{1} << 22;
  std::size_t count = 0;
  while (const std::size_t more =
             source.read(bytes.subspan(count, std::min(between_reports, bytes.size() - count)))) {
    count += more;
  }
  std::byte extra{};
  count += source.read({&extra, 1});
  check_npy_size(header, info, static_cast<std::int64_t>(count), true);

  const std::int64_t size = size_of(part_type(info.dtype)) * widths_of(info);
  for (std::int64_t at = 0; header.descr.starts_with('>') && at < stored.nbytes(); at += size) {
    std::ranges::reverse(bytes.subspan(at, size));
  }
  normalise_booleans(stored);
  return oriented(info.extended ? from_long_doubles(stored, shape) : std::move(stored), header);
}

tensor_set read_npy(input_file file, std::optional<dtype> raw_dtype) {
  const npy_header header = read_npy_header(file);
  const tensor_info info = describe(header, raw_dtype);
  const auto load = [&] {
    if (!file.is_plain() || info.extended || header.descr.starts_with('>')) {
      return read_npy_data(file, header, info);
    }
    check_npy_size(header, info, file.most_left(), true);
    const std::int64_t start = file.position();
    return oriented(
        map_array(*std::move(file).into_regular_file(), start, info.dtype, stored_shape(header)),
        header);
  };
  return {{info}, [values = load()](std::size_t) { return values; }};
}

void write_npy(output_file& file, const tensor_info& info, const const_view& values) {
  file.write(format_npy_header(npy_descr(info.dtype), info.shape));
  file.write_array(values);
}

}  // namespace mezzo::io
