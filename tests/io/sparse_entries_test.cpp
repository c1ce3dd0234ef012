// Files of sparse matrices whose entries are out of order, or repeat.
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "unit/support.hpp"

namespace mezzo::test {
namespace {

namespace fs = std::filesystem;
using reals = std::vector<double>;
using sparse_entries = with_files;

/// [0 0 6; 2 0 0], where the 6 is given as 1 and 5.
sparse_matrix example(repeats rule, double unit = 1, dtype type = dtype::f16) {
  const reals values{unit, 2 * unit, 5 * unit};
  return sparse_matrix(coo_view{{2, 3}, values, std::vector{0, 1, 0}, std::vector{2, 0, 2}},
                       {.dtype = type, .repeats = rule});
}

void expect_same_entries(const coo_matrix& got, const coo_matrix& wanted) {
  EXPECT_EQ(got.shape, wanted.shape);
  EXPECT_EQ(complex_values_of(got.values), complex_values_of(wanted.values));
  EXPECT_EQ(values_of(got.row_indices), values_of(wanted.row_indices));
  EXPECT_EQ(values_of(got.column_indices), values_of(wanted.column_indices));
}

void expect_same(const sparse_matrix& got, const sparse_matrix& wanted) {
  EXPECT_EQ(got.dtype(), wanted.dtype());
  EXPECT_EQ(got.repeats(), wanted.repeats());
  EXPECT_EQ(got.nnz(), wanted.nnz());
  EXPECT_EQ(got.scaled(), wanted.scaled());
  EXPECT_EQ(values_of(got.row_scales()), values_of(wanted.row_scales()));
  EXPECT_EQ(values_of(got.column_scales()), values_of(wanted.column_scales()));
  expect_same_entries(to_coo(got), to_coo(wanted));
}

TEST_F(sparse_entries, safetensors_keeps_order_repeats_and_scales) {
  const fs::path path = folder / "a.safetensors";
  for (const repeats rule : {repeats::sum, repeats::keep}) {
    for (const dtype type : {dtype::f16, dtype::f8e4m3fn, dtype::f64, dtype::cbf16}) {
      for (const double unit : {1.1, 1e50}) {
        const sparse_matrix a = example(rule, unit, type);
        for (const sparse_matrix& saved : {a, adjoint(a)}) {
          write(path, saved);
          expect_same(std::get<sparse_matrix>(read(path)), saved);
          expect_same_entries(read_sparse(path), to_coo(saved));
        }
      }
    }
  }
}

TEST_F(sparse_entries, a_coalesced_matrix_has_version_1) {
  const fs::path path = folder / "a.safetensors";
  for (const double unit : {1.0, 1e50}) {
    write(path, example(repeats::sum, unit));
    EXPECT_NE(content_of(path).find(R"(version":"2")"), std::string::npos);
    write(path, coalesce(example(repeats::keep, unit)));
    EXPECT_NE(content_of(path).find(R"(version":"1")"), std::string::npos);
  }
}

TEST_F(sparse_entries, shares_follow_the_order) {
  write(folder / "a.safetensors", example(repeats::keep, 0x1p40));
  reals all;
  for (int index = 0; index < 4; ++index) {
    const reals part =
        values_of(read_sparse(folder / "a.safetensors", {.share = {index, 4}}).values);
    all.insert(all.end(), part.begin(), part.end());
  }
  EXPECT_EQ(all, (reals{0x1p40, 0x2p40, 0x5p40}));
}

TEST_F(sparse_entries, other_formats_refuse_only_repeats_that_were_kept) {
  const sparse_matrix distinct(coo_view{{2, 3}, reals{2, 6}, std::vector{1, 0}, std::vector{0, 2}},
                               {.repeats = repeats::keep});
  for (const char* name : {"a.mtx", "a.npz", "a.npy", "a.edges"}) {
    EXPECT_TRUE(refuses([&] { write(folder / name, example(repeats::keep, 1, dtype::f32)); },
                        "cannot keep repeated entries apart"));
    EXPECT_FALSE(fs::exists(folder / name));
  }
  for (const char* name : {"a.mtx", "a.npz"}) {
    for (const sparse_matrix& a : {example(repeats::sum, 1, dtype::f32), distinct}) {
      write(folder / name, a);
      EXPECT_EQ(values_of(read_sparse(folder / name).values), (reals{6, 2}));
    }
  }
}

// Every later Mezzo must read these files, so never write them again.
TEST_F(sparse_entries, version_2_is_read) {
  const fs::path kept = fs::path(MEZZO_IO_TESTS) / "sparse_version_2_kept.safetensors";
  const fs::path summed = fs::path(MEZZO_IO_TESTS) / "sparse_version_2_summed.safetensors";
  expect_same(std::get<sparse_matrix>(read(kept)), example(repeats::keep));
  const auto scaled = std::get<sparse_matrix>(read(summed));
  EXPECT_TRUE(scaled.scaled() && scaled.nnz() == 2);
  expect_same_entries(to_coo(scaled), to_coo(example(repeats::sum, 0x1p40)));

  const auto changed = [&](std::string_view from, std::string_view to) {
    std::string bytes = content_of(kept);
    return bytes.replace(bytes.find(from), from.size(), to);
  };
  EXPECT_TRUE(unreadable(changed("keep", "drop"), "is 'drop', not 'sum' or 'keep'"));
  EXPECT_TRUE(unreadable(changed("repeats", "repeatz"), "lacks 'mezzo.sparse.repeats'"));
  EXPECT_TRUE(unreadable(changed("row_indices", "row_indicez"), "no array 'row_indices'"));
  EXPECT_TRUE(unreadable(changed(R"(rows":"2")", R"(rows":"1")"), "row indices must be from 0"));
  EXPECT_TRUE(unreadable(changed("F16", "I16"), "i16 cannot be in version 2"));
}

}  // namespace
}  // namespace mezzo::test
