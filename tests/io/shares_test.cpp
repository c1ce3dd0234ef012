#include <zlib.h>

#include <map>
#include <numeric>
#include <sstream>
#include <tuple>

#include "unit/support.hpp"

namespace mezzo::test {
namespace {

using Shares = with_files;
using entries = std::multimap<std::pair<double, double>, double>;

/// Sorted by place, with duplicates in the order in which they came.
entries entries_in(const std::filesystem::path& path, int readers) {
  entries all;
  for (int index = 0; index < readers; ++index) {
    const coo_matrix share = read_sparse(path, {.share = {index, readers}});
    EXPECT_EQ(share.shape, read_sparse(path).shape);
    EXPECT_LE(share.values.size(), read_sparse(path).values.size() * 3 / 2 / readers);
    const auto rows = values_of(share.row_indices);
    const auto columns = values_of(share.column_indices);
    for (std::size_t e = 0; const double value : values_of(share.values)) {
      all.emplace(std::pair(rows[e], columns[e]), value);
      ++e;
    }
  }
  return all;
}

TEST_F(Shares, HoldEachEntryOnceAndEvenly) {
  std::ostringstream lines;
  for (int e = 0; e < 1200; ++e)
    lines << (e % 400) + 3 << ' ' << (e % 400) + 1 + (e % 2) << ' ' << e << "e9\n";
  const std::string banner = "%%MatrixMarket matrix coordinate real ";
  for (const std::string& head :
       {std::string(), std::string("% sym weighted\n% 1200 450 450\n"),
        std::string("% bip weighted\n"), std::string("col row value\n"),
        banner + "general\n500 600 1200\n", banner + "skew-symmetric\n500 500 1200\n"}) {
    const auto text = file_with(head + lines.str());
    write(folder / "a.npz", read_sparse(text));
    write(folder / "a.safetensors", read_sparse(text));
    write(folder / "scaled.safetensors.gz",
          sparse_matrix(read_sparse(text), {.dtype = dtype::f16}));
    for (const auto& each : std::filesystem::directory_iterator(folder)) {
      EXPECT_EQ(entries_in(each, 3), entries_in(each, 1)) << each;
    }
  }
}

TEST_F(Shares, AgreeOnEdgesThatAreListedBothWays) {
  std::ostringstream lines;
  lines << "# Undirected graph\n";
  for (int e = 0; e < 300; ++e) lines << e << ' ' << e + 1 << '\n';
  for (int e = 0; e < 300; e += 2) lines << e + 1 << ' ' << e << '\n';
  const auto text = file_with(lines.str());
  EXPECT_EQ(entries_in(text, 1).size(), 600);
  EXPECT_EQ(entries_in(text, 3), entries_in(text, 1));
}

TEST_F(Shares, LeaveOutTheSpareCapacityOfScipy) {
  const std::vector<int> columns{0, 1, 2, 3, 4, 5, 6, 7};
  write(folder / "a.npz", coo_view{{1, 8}, columns, std::vector<int>(8), columns});
  // The last offset falls from 8 to 6, which changes its member's checksum.
  std::string zip = content_of(folder / "a.npz");
  const std::size_t start = zip.find("\x93NUMPY", zip.find("indptr.npy"));
  const std::size_t end = zip.find('\n', start) + 1 + (2 * sizeof(std::int32_t));
  const auto checksum = [&] {
    const auto sum = crc32_z(0, reinterpret_cast<const Bytef*>(&zip[start]), end - start);
    return std::string(reinterpret_cast<const char*>(&sum), 4);
  };
  const std::string old = checksum();
  zip[end - sizeof(std::int32_t)] = 6;
  for (int copy = 0; copy < 2; ++copy) zip.replace(zip.find(old), old.size(), checksum());
  EXPECT_EQ(entries_in(file_with(zip), 1).size(), 6);
  EXPECT_EQ(entries_in(file_with(zip), 3), entries_in(file_with(zip), 1));
}

TEST_F(Shares, LeaveDenseTensorsToBeSliced) {
  std::vector<double> counting(63'000);
  std::iota(counting.begin(), counting.end(), 0);
  const const_view whole(counting.data(), {700, 90});
  for (const char* name : {"a.npy", "a.npy.gz", "a.npz", "a.safetensors", "a.mtx"}) {
    write(folder / name, whole);
    for (const auto& [axis, kept] :
         {std::pair(0, index_range{3, 600}), {1, {80, 10}}, {0, {700, 0}}}) {
      for (const int readers : {1, 2}) {
        const auto set = std::get<tensor_set>(read(folder / name, {.share = {0, readers}}));
        EXPECT_EQ(set.tensors[0].shape, (std::vector<std::int64_t>{700, 90}));
        EXPECT_EQ(values_of(set.load_slice(0, axis, kept)), values_of(sliced(whole, axis, kept)))
            << name;
      }
    }
    const auto set = std::get<tensor_set>(read(folder / name, {.share = {1, 2}}));
    EXPECT_TRUE(refuses([&] { set.load_slice(0, 1, {80, 11}); },
                        "700x90 lacks 11 indices from 80 on axis 1"));
  }
}

TEST_F(Shares, RefuseWhatTheyCannotDo) {
  write(folder / "a.npy.gz", std::vector<float>(5));
  EXPECT_TRUE(refuses([&] { std::ignore = read(folder / "a.npy.gz", {.share = {2, 2}}); },
                      "there is no share 2 of 2"));
  const auto set = std::get<tensor_set>(read(folder / "a.npy.gz", {.share = {0, 2}}));
  EXPECT_EQ(set.load(0).view().size(), 5);
  EXPECT_TRUE(refuses([&] { set.load(0); }, "can be loaded only once"));
}

}  // namespace
}  // namespace mezzo::test
