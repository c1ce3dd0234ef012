// The arrays in which scipy.sparse.save_npz keeps a matrix.
#include <algorithm>
#include <array>
#include <complex>
#include <limits>
#include <utility>
#include <vector>

#include <mezzo/detail/batches.hpp>

#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/printable.hpp"
#include "io/tensor_sets.hpp"
#include "io/triples.hpp"

namespace mezzo::io {
namespace {

struct data_share {
  array own;
  dims whole;
  index_range kept;
  std::int64_t used;  ///< The rest of the shared axis is spare capacity.
};

class saved_matrix {
 public:
  saved_matrix(const tensor_set& arrays, file_share share) : arrays_(arrays), share_(share) {
    const array sizes = checked_integers("'shape'", load_member(arrays, "shape"));
    if (sizes.size() < 1 || sizes.size() > 2) {
      core::fail("it is a sparse array of ", sizes.size(), " axes, not a matrix or a vector");
    }
    is_vector_ = sizes.size() == 1;
    shape_ = {sizes.elements<std::int64_t>()[0],
              is_vector_ ? 1 : sizes.elements<std::int64_t>()[1]};
    const std::optional<std::size_t> data = find_tensor(arrays, "data");
    const tensor_info& info = arrays.tensors[data.value_or(0)];
    check_sparse_size(shape_, static_cast<double>(element_count(info.shape)) / share.count,
                      info.dtype, share);
  }

  [[nodiscard]] coo_matrix from_compressed(bool by_rows) const {
    const array offsets = line_offsets();
    data_share values = data(1, 0, end_of(offsets));
    // A vector is saved as one row, and read as one column.
    const int major = by_rows && !is_vector_ ? 0 : 1;
    std::array indices{lines(offsets, shape_[major], values),
                       index_vector("indices", values, shape_[1 - major])};
    return {shape_, std::move(values.own), std::move(indices[major]),
            std::move(indices[1 - major])};
  }

  [[nodiscard]] coo_matrix from_coordinates() const {
    data_share values = data(1);
    const std::int64_t count = values.kept.count;
    if (!find_tensor(arrays_, "coords")) {
      return {shape_, std::move(values.own), index_vector("row", values, shape_[0]),
              index_vector("col", values, shape_[1])};
    }
    member_share saved = load_share(arrays_, "coords", share_, 1);
    check_shape("coords", saved.whole, {is_vector_ ? 1 : 2, values.whole[0]});
    const array coordinates = std::move(saved.values).take();
    const auto along = [&](int axis) {
      static constexpr std::int64_t zero = 0;
      const std::int64_t offset = axis * count * size_of(coordinates.dtype());
      const const_view numbers =
          axis == 1 && is_vector_
              ? const_view(&zero, {count}, {0})
              : const_view(static_cast<const std::byte*>(coordinates.data()) + offset,
                           coordinates.dtype(), {count});
      return checked_indices("'coords'", numbers, shape_[axis], values.kept.first);
    };
    return {shape_, std::move(values.own), along(0), along(1)};
  }

  [[nodiscard]] coo_matrix from_blocks() const {
    const array offsets = line_offsets();
    const data_share values = data(3, 0, end_of(offsets));
    const array& blocks = values.own;
    const auto [count, height, width] =
        std::array{blocks.shape()[0], blocks.shape()[1], blocks.shape()[2]};
    if (height == 0 || width == 0 || shape_[0] % height != 0 || shape_[1] % width != 0) {
      core::fail("blocks of ", dims{height, width}, " cannot make a ", shape_, " matrix");
    }
    const array block_rows = lines(offsets, shape_[0] / height, values);
    const array block_columns = index_vector("indices", values, shape_[1] / width);
    coo_matrix result = with_room(shape_, blocks.size(), blocks.dtype(), share_);
    convert(blocks, view(result.values.data(), blocks.dtype(), blocks.shape()));
    auto row = indices_of(result.row_indices).begin();
    auto column = indices_of(result.column_indices).begin();
    for (std::int64_t block = 0; block < count; ++block) {
      for (std::int64_t i = 0; i < height; ++i) {
        for (std::int64_t j = 0; j < width; ++j) {
          *row++ = (indices_of(block_rows)[block] * height) + i;
          *column++ = (indices_of(block_columns)[block] * width) + j;
        }
      }
    }
    return result;
  }

  /// Element (k, j) of the data lies in column j of diagonal k. Like SciPy, this takes zeros for
  /// padding.
  [[nodiscard]] coo_matrix from_diagonals() const {
    const data_share values = data(2, 1);
    const array& diagonals = values.own;
    const array offset_array = checked_integers("'offsets'", load_member(arrays_, "offsets"));
    check_shape("offsets", offset_array.shape(), {diagonals.shape()[0]});
    const auto offsets = offset_array.elements<std::int64_t>();
    const std::int64_t length = diagonals.shape()[1];
    std::vector<std::int64_t> positions;
    detail::for_each_batch<std::complex<double>>(diagonals, [&](auto batch, std::int64_t at) {
      for (const std::complex<double> value : batch) {
        const std::int64_t column = values.kept.first + (at % length);
        const std::int64_t offset = offsets[at / length];
        if (value != 0.0 && column < shape_[1] && offset <= column && offset > column - shape_[0]) {
          positions.push_back(at);
        }
        ++at;
      }
    });
    coo_matrix result{shape_, gather(diagonals, positions),
                      index_array(shape_[0], std::ssize(positions)),
                      index_array(shape_[1], std::ssize(positions))};
    for (std::size_t e = 0; e < positions.size(); ++e) {
      const std::int64_t column = values.kept.first + (positions[e] % length);
      indices_of(result.row_indices)[e] = column - offsets[positions[e] / length];
      indices_of(result.column_indices)[e] = column;
    }
    return result;
  }

 private:
  static void check_shape(std::string_view name, const dims& shape, const dims& wanted) {
    if (shape != wanted) core::fail("'", name, "' is ", shape, " but 'data' needs ", wanted);
  }

  [[nodiscard]] data_share data(
      int rank, int shared_axis = 0,
      std::int64_t used = std::numeric_limits<std::int64_t>::max()) const {
    member_share saved = load_share(arrays_, "data", share_, shared_axis, used);
    if (saved.whole.size() != rank) {
      core::fail("'data' is ", saved.whole, " but must have ", rank, rank > 1 ? " axes" : " axis");
    }
    return {std::move(saved.values).take(), saved.whole, saved.kept,
            std::min(used, saved.whole[shared_axis])};
  }

  [[nodiscard]] array line_offsets() const {
    return checked_integers("'indptr'", load_member(arrays_, "indptr"));
  }

  /// SciPy ignores any data and indices beyond the last offset.
  static std::int64_t end_of(const array& offsets) {
    const auto all = offsets.elements<std::int64_t>();
    return all.empty() ? 0 : std::max<std::int64_t>(all.back(), 0);
  }

  static array lines(const array& offsets, std::int64_t count, const data_share& values) {
    return expanded_offsets("'indptr'", offsets, count, values.used, values.kept);
  }

  [[nodiscard]] array index_vector(std::string_view name, const data_share& values,
                                   std::int64_t limit) const {
    const member_share numbers = load_share(arrays_, name, share_, 0, values.used);
    check_shape(name, numbers.whole, {values.whole[0]});
    return checked_indices(excerpt(name), numbers.values, limit, values.kept.first);
  }

  const tensor_set& arrays_;
  file_share share_;
  dims shape_;
  bool is_vector_;
};

}  // namespace

bool is_scipy_part(std::string_view name) {
  constexpr std::array parts{"_is_array", "col",    "coords",  "data", "format",
                             "indices",   "indptr", "offsets", "row",  "shape"};
  return std::ranges::count(parts, name) > 0;
}

coo_matrix read_scipy_sparse(const tensor_set& arrays, std::string_view format, file_share share) {
  const saved_matrix saved(arrays, share);
  if (format == "csr" || format == "csc") return saved.from_compressed(format == "csr");
  if (format == "coo") return saved.from_coordinates();
  if (format == "bsr") return saved.from_blocks();
  if (format == "dia") return saved.from_diagonals();
  core::fail("its sparse format is ", excerpt(format), ", not csr, csc, coo, bsr or dia");
}

void write_scipy_sparse(output_file& file, const csr_view& matrix) {
  static constexpr bool is_array = true;  // As opposed to the older csr_matrix.
  write_npz(file,
            named_tensors({{"shape", {const_view(matrix.shape.begin(), {2}), nullptr}},
                           {"data", {matrix.values, nullptr}},
                           {"indices", {matrix.column_indices, nullptr}},
                           {"indptr", {matrix.row_offsets, nullptr}},
                           {"_is_array", {const_view(&is_array, {}), nullptr}}}),
            "csr");
}

}  // namespace mezzo::io
