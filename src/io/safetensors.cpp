// The safetensors format: the length of a header, the header, and each tensor's data with no gaps.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <mezzo/detail/models.hpp>

#include "io/dense.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/printable.hpp"
#include "io/safetensors_header.hpp"
#include "io/tensor_sets.hpp"

namespace mezzo::io {
namespace {

using detail::bytes_in;

/// The safetensors format's own limit.
constexpr std::uint64_t max_header = 100'000'000;
constexpr std::int64_t length_bytes = sizeof(std::uint64_t);

struct spelling {
  std::string_view text;
  dtype type;
};

constexpr auto spellings = std::to_array<spelling>({
    {"F64", dtype::f64},
    {"F32", dtype::f32},
    {"F16", dtype::f16},
    {"BF16", dtype::bf16},
    {"F8_E4M3", dtype::f8e4m3fn},
    {"F8_E5M2", dtype::f8e5m2},
    {"F8_E4M3FNUZ", dtype::f8e4m3fnuz},
    {"F8_E5M2FNUZ", dtype::f8e5m2fnuz},
    {"F8_E8M0", dtype::f8e8m0fnu},
    {"C64", dtype::cf32},
    {"I8", dtype::i8},
    {"I16", dtype::i16},
    {"I32", dtype::i32},
    {"I64", dtype::i64},
    {"U8", dtype::u8},
    {"U16", dtype::u16},
    {"U32", dtype::u32},
    {"U64", dtype::u64},
    {"BOOL", dtype::boolean},
});

std::string_view spelling_of(dtype type) {
  const auto* found = std::ranges::find(spellings, type, &spelling::type);
  return found == spellings.end() ? "" : found->text;
}

struct placed_tensor {
  tensor_info info;
  std::int64_t begin;
  std::int64_t end;
};

placed_tensor place(const safetensors_entry& entry) {
  if (!entry.dtype || !entry.shape || !entry.offsets || entry.offsets->size() != 2) {
    core::fail("it needs a dtype, a shape and two data_offsets");
  }
  placed_tensor tensor{{entry.name, *entry.shape}, entry.offsets->front(), entry.offsets->back()};
  if (entry.dtype->empty()) core::fail("its dtype is empty");
  if (tensor.end < tensor.begin) core::fail("its data ends before it begins");
  const std::int64_t count = element_count(*entry.shape);
  const auto* known = std::ranges::find(spellings, *entry.dtype, &spelling::text);
  if (known == spellings.end()) {
    tensor.info.fault =
        core::concat("its type is ", excerpt(*entry.dtype), ", which Mezzo does not read");
    tensor.info.dtype = dtype::u8;
    tensor.info.foreign_type = *entry.dtype;
    return tensor;
  }
  tensor.info.dtype = known->type;
  if (count * size_of(known->type) != tensor.end - tensor.begin) {
    core::fail(view_shape(*entry.shape), " ", known->type, " needs ", count * size_of(known->type),
               " bytes but it has ", tensor.end - tensor.begin);
  }
  return tensor;
}

/// Returns where the data starts.
std::int64_t find_data(const regular_file& file) {
  if (file.size < length_bytes) core::fail("its header is cut short");
  std::uint64_t length = 0;
  std::memcpy(&length, file.map(0, length_bytes).get(), sizeof length);
  if (std::cmp_greater(length, file.size - length_bytes)) {
    core::fail("it declares a header of ", length, " bytes, but the file has only ", file.size);
  }
  if (length > max_header) core::fail("its header is longer than ", max_header, " bytes");
  return length_bytes + static_cast<std::int64_t>(length);
}

void check_data_is_covered(const std::vector<placed_tensor>& tensors, std::int64_t available) {
  std::int64_t next = 0;
  for (const placed_tensor& each : tensors) {
    if (each.begin != next) {
      core::fail("the data of ", excerpt(each.info.name), " starts at ", each.begin, ", not at ",
                 next, "; tensors may neither overlap nor leave gaps");
    }
    next = each.end;
  }
  if (next != available) {
    core::fail(next > available ? "it is cut short: " : "", "its tensors take ", next,
               " bytes but there are ", available);
  }
}

std::string quoted(const output_file& file, const std::string& text) {
  std::optional<std::string> literal = json_string(text);
  if (!literal) file.refuse("safetensors cannot hold ", excerpt(text), ", which is not UTF-8");
  return std::move(*literal);
}

/// The largest power of two that divides the size of an element, or 1 if they are packed.
std::int64_t alignment_of(const tensor_info& info) {
  if (info.foreign_type.empty()) return size_of(info.dtype);
  const std::int64_t count = element_count(info.shape);
  const std::int64_t bytes = bytes_in(info);
  if (count == 0 || bytes == 0 || bytes % count != 0) return 1;
  return (bytes / count) & -(bytes / count);
}

std::string format_header(const output_file& file, const tensor_set& set,
                          const std::vector<std::size_t>& order) {
  const auto add = [](std::string& list, const auto&... parts) {
    list += core::concat(list.empty() ? "" : ",", parts...);
  };
  std::string metadata;
  for (const auto& [key, value] : set.metadata) {
    add(metadata, quoted(file, key), ":", quoted(file, value));
  }
  std::string members;
  if (!metadata.empty()) add(members, "\"", metadata_key, "\":{", metadata, "}");
  for (std::int64_t begin = 0; const std::size_t position : order) {
    const tensor_info& info = set.tensors[position];
    if (info.name == metadata_key) file.refuse("safetensors reserves the name ", metadata_key);
    std::string sizes;
    for (const std::int64_t size : info.shape) add(sizes, size);
    const std::int64_t end = begin + bytes_in(info);
    const std::string type(info.foreign_type.empty() ? spelling_of(info.dtype) : info.foreign_type);
    add(members, quoted(file, info.name), R"(:{"dtype":)", quoted(file, type), R"(,"shape":[)",
        sizes, R"(],"data_offsets":[)", std::exchange(begin, end), ",", end, "]}");
  }
  std::string header = core::concat("{", members, "}");
  header.append(-header.size() % length_bytes, ' ');
  if (header.size() > max_header) file.refuse("its header would pass ", max_header, " bytes");
  return header;
}

}  // namespace

bool safetensors_can_name(dtype type) { return !spelling_of(type).empty(); }

tensor_set read_safetensors(const std::shared_ptr<const regular_file>& file) {
  const std::int64_t start = find_data(*file);
  safetensors_header header = parse_safetensors_header(
      {reinterpret_cast<const char*>(file->map(0, start).get()) + length_bytes,
       static_cast<std::size_t>(start - length_bytes)});
  std::vector<placed_tensor> tensors;
  tensors.reserve(header.entries.size());
  for (const safetensors_entry& entry : header.entries) {
    tensors.push_back(with_error_context(excerpt(entry.name), [&] { return place(entry); }));
  }
  std::ranges::sort(tensors, {},
                    [](const auto& t) { return std::tie(t.begin, t.end, t.info.name); });
  check_data_is_covered(tensors, file->size - start);

  tensor_set set{{}, nullptr, std::move(header.metadata)};
  for (const placed_tensor& each : tensors) {
    set.tensors.push_back(each.info);
    if (each.info.foreign_type.empty()) continue;
    set.tensors.back().load_bytes = [file, at = start + each.begin, size = each.end - each.begin] {
      return map_array(*file, at, dtype::u8, {size});
    };
  }
  check_names_differ(set.tensors);
  load_with(set, [file, start, placed = std::move(tensors)](std::size_t position,
                                                            const std::optional<slice>& part) {
    const placed_tensor& tensor = placed.at(position);
    if (!tensor.info.fault.empty()) core::fail<error_kind::type>(tensor.info.fault);
    return map_array(*file, start + tensor.begin, tensor.info.dtype, view_shape(tensor.info.shape),
                     part);
  });
  return set;
}

void write_safetensors(output_file& file, const tensor_set& set) {
  // With the widest types first, every tensor is aligned although the format allows no padding.
  std::vector<std::size_t> order(set.tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::int64_t> alignments(order.size());
  std::ranges::transform(set.tensors, alignments.begin(), alignment_of);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-alignments[i], i); });
  const std::string header = format_header(file, set, order);
  const std::uint64_t length = header.size();
  file.write(std::string_view(reinterpret_cast<const char*>(&length), sizeof length));
  file.write(header);
  for (const std::size_t position : order) file.write_array(set.load(position));
}

}  // namespace mezzo::io
