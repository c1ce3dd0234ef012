// Hand-made safetensors files. The command's tests exchange real ones with the format's package.
#include <cmath>
#include <stdexcept>

#include "unit/support.hpp"

namespace mezzo::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using reals = std::vector<double>;
using safetensors = with_files;

std::string with_header(std::string_view header, std::string_view data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8).append(header).append(data);
}

std::string one(const std::string& fields, std::string_view data = "") {
  return with_header(R"({"x":{)" + fields + "}}", data);
}

TEST_F(safetensors, writes_column_major_memory_in_row_major_order) {
  const std::vector<f16> columns{1, 7, 2, 8, 3, 9};
  write(folder / "w.safetensors", const_view(columns.data(), {2, 3}, {1, 2}));
  const std::vector<f16> rows{1, 2, 3, 7, 8, 9};
  EXPECT_EQ(content_of(folder / "w.safetensors"),
            with_header(R"({"w":{"dtype":"F16","shape":[2,3],"data_offsets":[0,12]}}       )",
                        {reinterpret_cast<const char*>(rows.data()), 12}));
}

TEST_F(safetensors, reads_misaligned_tensors_and_passes_over_what_it_does_not_know) {
  const fs::path path = file_with(with_header(
      R"({"__metadata__":null,"b":{"shape":[],"dtype":"F32","data_offsets":[2,6],"new":[{"shape":-1}]},)"
      R"("a":{"dtype":"BOOL","shape":[1],"data_offsets":[0,1]},)"
      R"("c":{"dtype":"F4","shape":[2],"data_offsets":[1,2]}})",
      "\7\0\0\0\xc0\x3f"s));
  EXPECT_EQ(values_of(read_dense(path, {.name = "b"})), reals{1.5});
  EXPECT_EQ(values_of(read_dense(path, {.name = "a"})), reals{1});
  EXPECT_TRUE(refuses([&] { std::ignore = read_dense(path, {.name = "c"}); },
                      "input:c: its type is 'F4'", error_kind::type));
  EXPECT_TRUE(refuses([&] { std::ignore = read_dense(path); }, "name one of them: 'a', 'c', 'b'"));
}

TEST_F(safetensors, copies_types_that_it_cannot_read) {
  const auto set = std::get<tensor_set>(
      read(file_with(with_header(R"({"p":{"dtype":"F4","shape":[3,2],"data_offsets":[0,3]},)"
                                 R"("w":{"dtype":"F16","shape":[1],"data_offsets":[3,5]},)"
                                 R"("n":{"dtype":"NEW\"32","shape":[],"data_offsets":[5,9]}})",
                                 "abcdefghi"))));
  EXPECT_EQ(set.tensors[0].foreign_type, "F4");
  EXPECT_EQ(set.tensors[1].foreign_type, "");
  EXPECT_EQ(values_of(set.tensors[0].load_bytes()), (reals{'a', 'b', 'c'}));
  EXPECT_TRUE(refuses([&] { set.load(0); }, "its type is 'F4'", error_kind::type));
  write(folder / "copy.safetensors", set);
  EXPECT_EQ(content_of(folder / "copy.safetensors"),
            with_header(R"({"n":{"dtype":"NEW\"32","shape":[],"data_offsets":[0,4]},)"
                        R"("w":{"dtype":"F16","shape":[1],"data_offsets":[4,6]},)"
                        R"("p":{"dtype":"F4","shape":[3,2],"data_offsets":[6,9]}}    )",
                        "fghideabc"));
  EXPECT_TRUE(refuses([&] { write(folder / "copy.npz", set); },
                      "cannot hold 'p', whose type is 'F4'", error_kind::type));
}

TEST_F(safetensors, is_recognised_however_its_header_starts) {
  const std::string json = R"({"x":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})";
  const auto padded = [&](std::size_t size) { return json + std::string(size - json.size(), ' '); };
  // The lengths spell the magic strings of gzip and of a pickle.
  for (const std::string& header : {" \n" + json, std::string(600, ' ') + json, padded(0x8b1f),
                                    padded(0x088b1f), padded(0x0280)}) {
    EXPECT_EQ(values_of(read_dense(file_with(with_header(header, "\7")))), reals{7});
  }
}

TEST_F(safetensors, a_tensor_outlives_its_set_and_its_file) {
  write(folder / "x.safetensors", reals{4, 5});
  const shared_array values = std::get<tensor_set>(read(folder / "x.safetensors")).load(0);
  write(folder / "x.safetensors", reals{6});
  EXPECT_EQ(values_of(values), (reals{4, 5}));
}

TEST_F(safetensors, refuses_damaged_files) {
  const std::string u8 = R"("dtype":"U8","shape":[2],)";
  const std::string whole = u8 + R"("data_offsets":[0,2])";
  EXPECT_TRUE(unreadable(one(whole, "a"), "cut short: its tensors take 2 bytes but there are 1"));
  EXPECT_TRUE(unreadable(one(whole, "abc"), "its tensors take 2 bytes but there are 3"));
  EXPECT_TRUE(unreadable(one(whole).substr(0, 20), "but the file has only 20"));
  EXPECT_TRUE(unreadable(one(u8 + R"("data_offsets":[0,3])", "abc"), "needs 2 bytes but it has 3"));
  EXPECT_TRUE(unreadable(one(u8 + R"("data_offsets":[1,3])", "abc"), "starts at 1, not at 0"));
  EXPECT_TRUE(unreadable(one(u8 + R"("data_offsets":[2,0])", "ab"), "ends before it begins"));
  EXPECT_TRUE(unreadable(one(u8 + R"("data_offsets":[-2,0])"), "-2 where that cannot be"));
  EXPECT_TRUE(unreadable(one(u8 + R"("data_offsets":[[0,2]])"), "a list where that cannot be"));
  EXPECT_TRUE(unreadable(one(whole + R"(,"dtype":"I8")", "ab"), "under 'dtype'"));
  EXPECT_TRUE(unreadable(one(R"("dtype":"U8")"), "'x': it needs a dtype, a shape and two"));
  EXPECT_TRUE(unreadable(one(u8), "not valid JSON"));
  EXPECT_TRUE(unreadable(with_header(R"({"__metadata__":{"k":1}})"), "under 'k'"));
  EXPECT_TRUE(unreadable(
      one(R"("dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0])"), "too large"));
  EXPECT_TRUE(unreadable(one(whole + R"(},"y":{)" + whole, "ab"), "may neither overlap"));
  EXPECT_TRUE(unreadable(one(whole + R"(},"x":{)" + u8 + R"("data_offsets":[2,4])", "abcd"),
                         "two tensors are named 'x'"));
}

TEST_F(safetensors, a_failed_load_leaves_the_old_file) {
  fs::rename(file_with("precious"), folder / "m.safetensors");
  const tensor_set set{{{"a", {1}, dtype::f64}, {"b", {1}, dtype::f64}},
                       [](std::size_t position) -> shared_array {
                         return convert(reals(1 + position), dtype::f64);
                       }};
  EXPECT_TRUE(refuses([&] { write(folder / "m.safetensors", set); },
                      "tensor 1 is 2 f64 but was declared as 1 f64"));
  EXPECT_EQ(content_of(folder / "m.safetensors"), "precious");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(safetensors, keeps_a_matrix_with_its_scales_in_every_product_type) {
  const reals values{1e50, -3e48, 1e-50, HUGE_VAL};
  const std::vector<int> rows{0, 0, 1, 1};
  const std::vector<int> columns{0, 2, 1, 2};
  for (const dtype type :
       {dtype::f32, dtype::f16, dtype::bf16, dtype::f8e5m2, dtype::cf16, dtype::cbf16}) {
    const sparse_matrix saved =
        adjoint(sparse_matrix(coo_view{{2, 3}, values, rows, columns}, {.dtype = type}));
    write(folder / "a.safetensors", saved);
    const auto back = std::get<sparse_matrix>(read(folder / "a.safetensors"));
    EXPECT_EQ(back.dtype(), type);
    EXPECT_EQ(values_of(back.row_scales()), values_of(saved.row_scales()));
    EXPECT_EQ(values_of(back.column_scales()), values_of(saved.column_scales()));
    EXPECT_EQ(complex_values_of(to_coo(back).values), complex_values_of(to_coo(saved).values));
  }
}

// Every later Mezzo must read this file, so never write it again.
TEST_F(safetensors, reads_version_1_of_the_sparse_layout) {
  const fs::path path = fs::path(MEZZO_IO_TESTS) / "sparse_version_1.safetensors";
  const auto matrix = std::get<sparse_matrix>(read(path));
  EXPECT_EQ(matrix.dtype(), dtype::f16);
  EXPECT_EQ(values_of(matrix), (reals{0x1.8p30, 0, -0x1p28, 0, 0x1.4p-40, 0}));

  const auto changed = [&](std::string_view from, std::string_view to) {
    std::string bytes = content_of(path);
    return bytes.replace(bytes.find(from), from.size(), to);
  };
  EXPECT_TRUE(
      unreadable(changed(R"(version":"1")", R"(version":"3")"),
                 "version 3 of Mezzo's sparse layout, but this Mezzo reads only versions 1 and 2"));
  EXPECT_TRUE(unreadable(changed(R"(rows":"2")", R"(rows":"3")"), "must have 4 entries, not 3"));
  EXPECT_TRUE(unreadable(changed(R"(columns":"3")", R"(columns":"2")"), "must be from 0 to 1"));
  EXPECT_TRUE(unreadable(changed("row_exponents", "row_exponentz"), "no array 'row_exponents'"));
}

TEST(triples, keep_their_type_unless_duplicates_are_summed) {
  const std::vector<f16> halves{2048, 5, 1};
  const std::vector<int> rows{1, 0, 1};
  EXPECT_EQ(to_csr(coo_view{{2, 3}, halves, rows, std::vector{2, 2, 0}}).values.dtype(),
            dtype::f16);
  const coo_matrix merged = to_coo(to_csr(coo_view{{2, 2}, halves, rows, rows}));
  EXPECT_EQ(values_of(merged.values), (reals{5, 2049}));
  EXPECT_EQ(values_of(merged.row_indices), (reals{0, 1}));

  const std::vector<std::int64_t> large{std::int64_t{1} << 62, 0, std::int64_t{1} << 62};
  EXPECT_TRUE(refuses([&] { std::ignore = to_csr(coo_view{{2, 2}, large, rows, rows}); },
                      "too large for i64"));
  EXPECT_TRUE(refuses([&] { std::ignore = to_csr(coo_view{{1, 2}, halves, rows, rows}); },
                      "entry 0 has row index 1 but the matrix has 1 rows"));
}

TEST(printable, escapes_only_what_could_act) {
  EXPECT_EQ(printable("é 層 \xf0\x9f\x99\x82 <a>"), "é 層 \xf0\x9f\x99\x82 <a>");
  EXPECT_EQ(printable("\x1b[2J\n\0"s), R"(\x1b[2J\x0a\x00)");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x80\x8f"), R"(\xc2\x9b \xe2\x80\x8f)");
  EXPECT_EQ(printable("\xc0\xaf \xed\xa0\x80 \xe2\x82"), R"(\xc0\xaf \xed\xa0\x80 \xe2\x82)");
}

}  // namespace
}  // namespace mezzo::test
