// Hand-made .npy files. The command's tests exchange real ones with NumPy.
#include "unit/support.hpp"

namespace mezzo::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using reals = std::vector<double>;
using npy = with_files;

std::string with_header(std::string_view header, std::string_view data = "") {
  return ("\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0').append(header).append(data);
}

std::string of_type(const std::string& descr, const std::string& shape,
                    std::string_view data = "") {
  return with_header("{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}",
                     data);
}

TEST_F(npy, round_trips_any_layout) {
  const std::vector<f16> data{1, 2, 3, 7, 8, 9};
  write(folder / "x", transposed(const_view(data.data(), {2, 3})));
  const array back = read_dense(folder / "x");
  EXPECT_EQ(back.dtype(), dtype::f16);
  EXPECT_EQ(back.shape(), (dims{3, 2}));
  EXPECT_EQ(values_of(back), (reals{1, 7, 2, 8, 3, 9}));
  EXPECT_EQ((fs::file_size(folder / "x") - 12) % 64, 0);

  write(folder / "x", const_view(&data[5], {3}, {-2}));
  EXPECT_EQ(values_of(read_dense(folder / "x")), (reals{9, 7, 2}));
  write(folder / "x", const_view(nullptr, dtype::f32, {0, 4}));
  EXPECT_EQ(read_dense(folder / "x").shape(), (dims{0, 4}));
}

TEST_F(npy, round_trips_complex_numbers) {
  const complexes data{{1, 2}, {3, 4}};
  write(folder / "x", conjugated(const_view(data)));
  EXPECT_EQ(complex_values_of(read_dense(folder / "x")), (complexes{{1, -2}, {3, -4}}));
  const std::string big_endian = of_type("'>c8'", "()", "\x3f\x80\0\0\x40\0\0\0"s);
  EXPECT_EQ(complex_values_of(read_dense(file_with(big_endian))), (complexes{{1, 2}}));
}

TEST_F(npy, reads_the_headers_of_other_writers) {
  const auto read_values = [&](const std::string& file) {
    return values_of(read_dense(file_with(file)));
  };
  EXPECT_EQ(read_values(
                with_header(R"({"shape":(2L,2L,),"fortran_order":True,"descr":"u1"})", "\1\2\3\4")),
            (reals{1, 3, 2, 4}));
  EXPECT_EQ(read_values(of_type("'>i2'", "()", "\1\2")), reals{258});
  EXPECT_EQ(read_values(of_type("'|b1'", "(2,)", "\0\xff"s)), (reals{0, 1}));
}

TEST_F(npy, refuses_types_that_it_cannot_hold) {
  constexpr error_kind kind = error_kind::type;
  EXPECT_TRUE(unreadable(of_type("'<V2'", "(0,)"), "--raw-dtype bf16", kind));
  EXPECT_TRUE(unreadable(of_type("'|O'", "(0,)"), "pickled", kind));
  EXPECT_TRUE(unreadable(of_type("'<M8[s]'", "(0,)"), "'<M8[s]'", kind));
  EXPECT_TRUE(unreadable(of_type("'<U3'", "(0,)"), "'<U3'", kind));
  EXPECT_TRUE(unreadable(of_type("[('x', '<f4')]", "(0,)"), "records", kind));
}

TEST_F(npy, reads_raw_items_as_the_stated_type) {
  const fs::path path = file_with(of_type("'<V2'", "(2,)", "\xc0\x3f\x40\xc0"));
  const array values = read_dense(path, {.raw_dtype = dtype::bf16});
  EXPECT_EQ(values.elements<bf16>()[0].bits(), 0x3fc0);
  EXPECT_EQ(values.elements<bf16>()[1].bits(), 0xc040);
  EXPECT_TRUE(refuses([&] { std::ignore = read(path, {.raw_dtype = dtype::f8e5m2}); },
                      "raw items of 2 bytes, but the raw dtype f8e5m2 has 1", error_kind::type));
}

TEST_F(npy, reads_the_two_types_that_ml_dtypes_names) {
  const fs::path path = file_with(of_type("'<f1'", "(2,)", "\x3e\xc2"));
  EXPECT_EQ(values_of(read_dense(path)), (reals{1.5, -3}));
  EXPECT_EQ(read_dense(path, {.raw_dtype = dtype::f8e4m3fn}).dtype(), dtype::f8e5m2);
  for (const std::string& file :
       {of_type("'<c4'", "()", "\0\x3e\0\xc2"s), of_type("'>c4'", "()", "\x3e\0\xc2\0"s)}) {
    const array values = read_dense(file_with(file), {.raw_dtype = dtype::cbf16});
    EXPECT_EQ(values.dtype(), dtype::cf16);
    EXPECT_EQ(complex_values_of(values), (complexes{{1.5, -3}}));
  }
}

TEST_F(npy, refuses_the_long_doubles_of_another_machine) {
  const bool on_x86 = std::numeric_limits<long double>::digits == 64;
  const std::string one = on_x86 ? std::string(14, '\0') + "\xff\x3f"
                                 : std::string(7, '\0') + "\x80\xff\x3f" + std::string(6, '\0');
  EXPECT_TRUE(unreadable(of_type("'<f16'", "()", one), "long double"));
}

TEST_F(npy, merges_the_axes_that_a_view_has_no_room_for) {
  const fs::path path = file_with(of_type("'u1'", "(2,3,1,1,1,1,1,1,1)", "abcdef"));
  const auto set = std::get<tensor_set>(read(path));
  EXPECT_EQ(set.tensors[0].shape.size(), 9);
  EXPECT_EQ(set.load(0).view().shape(), (dims{6, 1, 1, 1, 1, 1, 1, 1}));
  EXPECT_TRUE(refuses([&] { std::ignore = read_dense(path); }, "it has 9 axes"));
}

TEST_F(npy, refuses_damaged_files) {
  const std::string whole = of_type("'<f2'", "(2,)", "abcd");
  for (std::size_t size = 6; size < whole.size(); ++size) {
    EXPECT_TRUE(unreadable(whole.substr(0, size), "cut short")) << size;
  }
  EXPECT_TRUE(unreadable(whole + whole, "more data after its 2 f16 array"));
  EXPECT_TRUE(unreadable("\x93NUMPY\4\0"s, "version 4.0"));
  EXPECT_TRUE(unreadable("\x93NUMPY\2\0\0\0\0\1"s, "header is longer than"));
  EXPECT_TRUE(unreadable(with_header("{'descr': '<f2"), "malformed"));
  EXPECT_TRUE(unreadable(with_header("{'descr': '<f2'}"), "lacks one of"));
  EXPECT_TRUE(unreadable(of_type("'<f2'", "(-1,)"), "negative size"));
  EXPECT_TRUE(unreadable(of_type("'<f2'", "(4294967296, 4294967296)"), "too large"));
  EXPECT_TRUE(
      unreadable(of_type("'<f8'", "(99999, 99999)"), "needs 79998400008 bytes but there are 0"));
}

TEST_F(npy, a_refused_write_leaves_the_old_file) {
  const fs::path old = file_with("precious");
  const std::vector<bf16> data{1.5, -3};
  EXPECT_TRUE(refuses([&] { write(old, data); },
                      "cannot hold bf16; convert it to f32, which is exact, or write .safetensors",
                      error_kind::type));
  EXPECT_EQ(content_of(old), "precious");
  EXPECT_TRUE(
      refuses([&] { write(folder / "no" / "x", reals{1}); }, "No such", error_kind::system));
}

TEST_F(npy, replacing_a_file_keeps_its_links_and_permissions) {
  const fs::path target = file_with("old");
  fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(target, folder / "link");
  write(folder / "link", reals{4});
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(values_of(read_dense(target)), reals{4});
  EXPECT_EQ(fs::status(target).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

}  // namespace
}  // namespace mezzo::test
