#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/fail.hpp"
#include "io/limits.hpp"
#include "io/printable.hpp"

namespace mezzo::io {
namespace {

struct descriptor {
  std::string_view code;
  dtype type;
};

constexpr auto descriptors = std::to_array<descriptor>({
    {"f8", dtype::f64},
    {"f4", dtype::f32},
    {"f2", dtype::f16},
    {"c16", dtype::cf64},
    {"c8", dtype::cf32},
    {"i1", dtype::i8},
    {"i2", dtype::i16},
    {"i4", dtype::i32},
    {"i8", dtype::i64},
    {"u1", dtype::u8},
    {"u2", dtype::u16},
    {"u4", dtype::u32},
    {"u8", dtype::u64},
    {"b1", dtype::boolean},
});

/// ml_dtypes gives these two a code of their own, but NumPy cannot load them, so they are only
/// read.
constexpr auto foreign_descriptors =
    std::to_array<descriptor>({{"f1", dtype::f8e5m2}, {"c4", dtype::cf16}});

/// The size of NumPy's raw items, or zero.
std::int64_t raw_size(std::string_view code) {
  return code.size() == 2 && code[0] == 'V' && code[1] >= '1' && code[1] <= '4' ? code[1] - '0' : 0;
}

dtype stated_type(std::string_view descr, std::int64_t size, std::optional<dtype> stated) {
  if (stated && size_of(*stated) == size) return *stated;
  const std::string what = core::concat("its type is ", excerpt(descr), ", raw items of ", size,
                                        size == 1 ? " byte" : " bytes");
  if (stated) {
    core::fail<error_kind::type>(what, ", but the raw dtype ", *stated, " has ", size_of(*stated));
  }
  core::fail<error_kind::type>(what,
                               ", which is how NumPy saves the types of ml_dtypes; state the ",
                               "type, as with --raw-dtype ",
                               size == 1   ? "f8e4m3fn"
                               : size == 2 ? "bf16"
                                           : "cbf16");
}

/// Reads the few Python literals that a header holds.
class literal_parser {
 public:
  explicit literal_parser(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse();
  }

  /// Calls `item` for each member of a bracketed list, which may end in a comma.
  template <class Item>
  void list(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (accept(",")) continue;
      expect(close);
      return;
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  std::vector<std::int64_t> shape() {
    std::vector<std::int64_t> sizes;
    list("(", ")", [&] {
      std::int64_t size = 0;
      const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (fault != std::errc{}) refuse();
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 marked its long integers.
      sizes.push_back(size);
    });
    return sizes;
  }

  [[noreturn]] void refuse() const { core::fail("its header is malformed at ", excerpt(rest_)); }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  std::string_view rest_;
};

npy_header parse_dictionary(std::string_view text) {
  literal_parser parser(text);
  std::optional<std::string_view> type;
  std::optional<bool> fortran_order;
  std::optional<std::vector<std::int64_t>> shape;
  parser.list("{", "}", [&] {
    const std::string_view key = parser.string();
    parser.expect(":");
    if (key == "descr") {
      if (parser.accept("[")) core::fail<error_kind::type>("it holds records, not numbers");
      type = parser.string();
    } else if (key == "fortran_order") {
      fortran_order = parser.boolean();
    } else if (key == "shape") {
      shape = parser.shape();
    } else {
      core::fail("its header has the unknown key ", excerpt(key));
    }
  });
  if (!type || !fortran_order || !shape) {
    core::fail("its header lacks one of 'descr', 'fortran_order' and 'shape'");
  }
  view_shape(*shape);
  return {std::string(*type), *fortran_order, *shape};
}

}  // namespace

npy_header read_npy_header(byte_source& source) {
  const auto read_exactly = [&](auto&& items) {
    const auto bytes = std::as_writable_bytes(std::span(items));
    if (source.read(bytes) != bytes.size()) core::fail("its header is cut short");
  };
  std::string magic(npy_magic.size(), ' ');
  read_exactly(magic);
  if (magic != npy_magic) core::fail("it is not a .npy file");
  std::array<std::uint8_t, 2> version{};
  read_exactly(version);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    core::fail("it has .npy version ", version[0], ".", version[1], ", not 1.0, 2.0 or 3.0");
  }
  std::array<std::uint16_t, 2> length{};
  read_exactly(std::span(length).first(version[0] == 1 ? 1 : 2));
  if (length[1] != 0) core::fail("its header is longer than 65535 bytes");
  std::string text(length[0], ' ');
  read_exactly(text);
  return parse_dictionary(text);
}

std::string_view npy_header::code() const {
  return std::string_view(descr).substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
}

tensor_info describe(const npy_header& header, std::optional<dtype> raw_dtype) {
  const std::string_view code = header.code();
  tensor_info info{"", header.shape};
  if (const auto* known = std::ranges::find(descriptors, code, &descriptor::code);
      known != descriptors.end()) {
    info.dtype = known->type;
  } else if (const auto* foreign = std::ranges::find(foreign_descriptors, code, &descriptor::code);
             foreign != foreign_descriptors.end()) {
    info.dtype = foreign->type;
  } else if (const std::int64_t size = raw_size(code); size > 0) {
    info.dtype = stated_type(header.descr, size, raw_dtype);
  } else if (sizeof(long double) == 16 && (code == "f16" || code == "c32")) {
    info.dtype = code == "f16" ? dtype::f64 : dtype::cf64;
    info.extended = true;
  } else {
    core::fail<error_kind::type>("its type is ", excerpt(header.descr), ", which ",
                                 code.starts_with('O')
                                     ? "means pickled Python objects; those could run any code, "
                                       "and are never loaded"
                                     : "is not a number type that Mezzo has");
  }
  return info;
}

bool npy_can_name(dtype type) {
  return std::ranges::find(descriptors, type, &descriptor::type) != descriptors.end();
}

std::string npy_descr(dtype type) {
  return core::concat(size_of(type) == 1 ? "|" : "<",
                      std::ranges::find(descriptors, type, &descriptor::type)->code);
}

std::string format_npy_header(std::string_view descr, std::span<const std::int64_t> shape) {
  constexpr std::size_t preamble = 10;
  constexpr std::size_t alignment = 64;
  std::string sizes;
  for (const std::int64_t size : shape) sizes += core::concat(sizes.empty() ? "" : ", ", size);
  std::string text = core::concat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
                                  sizes, shape.size() == 1 ? "," : "", "), }");
  text.append(alignment - 1 - ((preamble + text.size()) % alignment), ' ') += '\n';
  const std::string version_and_length{'\1', '\0', static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return core::concat(npy_magic, version_and_length, text);
}

}  // namespace mezzo::io
