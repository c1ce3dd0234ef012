// A sparse matrix in a safetensors file, with its scales. docs/files.md specifies the layout, and
// any change to it needs a new version.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <mezzo/convert.hpp>

#include "core/float_mode.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/printable.hpp"
#include "io/tensor_sets.hpp"
#include "io/triples.hpp"

namespace mezzo::io {
namespace {

constexpr const char* version_key = "mezzo.sparse.version";
constexpr std::int64_t version = 1;

/// Those of the positive powers of two in f64.
constexpr std::int64_t least_exponent = -1074;
constexpr std::int64_t most_exponent = 1023;

std::int64_t number_under(const tensor_set& set, const std::string& key) {
  const auto found = set.metadata.find(key);
  if (found == set.metadata.end()) core::fail("its metadata lacks '", key, "'");
  const char* const last = found->second.data() + found->second.size();
  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(found->second.data(), last, number);
  if (fault != std::errc{} || end != last) {
    core::fail("its '", key, "' is ", excerpt(found->second), ", not a whole number");
  }
  return number;
}

/// Complex values are saved as pairs of their parts, since the format names only one complex type.
array joined_parts(shared_array saved) {
  const const_view& parts = saved.view();
  if (parts.rank() == 1) return std::move(saved).take();
  const dtype type = complex_type(parts.dtype());
  if (parts.rank() != 2 || parts.shape()[1] != 2 || part_type(type) != parts.dtype()) {
    core::fail("'values' is ", parts.shape(), " ", parts.dtype(),
               ", but must be a vector, or the two parts of each complex number");
  }
  return shared_array(const_view(parts.data(), type, {parts.shape()[0]}), nullptr).take();
}

coo_matrix read_entries(const tensor_set& set, const dims& shape, file_share share) {
  member_share saved = load_share(set, "values", share, 0);
  array values = joined_parts(std::move(saved.values));
  const std::int64_t entries = saved.whole[0];
  const member_share columns = load_share(set, "column_indices", share, 0);
  if (columns.whole != dims{entries}) {
    core::fail("there are ", entries, " values but ", columns.whole, " column indices");
  }
  check_sparse_size(shape, static_cast<double>(values.size()), values.dtype(), share);
  return {shape, std::move(values),
          expanded_offsets("the row offsets", load_member(set, "row_offsets"), shape[0], entries,
                           saved.kept),
          checked_indices("the column indices", columns.values, shape[1], saved.kept.first)};
}

array read_scales(const tensor_set& set, std::string_view name, std::int64_t count) {
  const array exponents = checked_integers(excerpt(name), load_member(set, name));
  if (exponents.size() != count) {
    core::fail("'", name, "' must have ", count, " entries, not ", exponents.size());
  }
  array scales(dtype::f64, {count});
  std::ranges::transform(
      exponents.elements<std::int64_t>(), scales.elements<double>().begin(), [&](auto exponent) {
        if (exponent < least_exponent || exponent > most_exponent) {
          core::fail("'", name, "' has ", exponent, ", but 2 to that power is not an f64");
        }
        return std::ldexp(1.0, static_cast<int>(exponent));
      });
  return scales;
}

array exponents_of(const array& scales) {
  array exponents(dtype::i16, scales.shape());
  std::ranges::transform(scales.elements<double>(), exponents.elements<std::int16_t>().begin(),
                         [](double scale) { return static_cast<std::int16_t>(std::ilogb(scale)); });
  return exponents;
}

/// Multiplies each value, which has f64 parts, by its two scales to the power `sign`.
void rescale(coo_matrix& matrix, const array& row_scales, const array& column_scales, int sign) {
  const int parts = is_complex(matrix.values.dtype()) ? 2 : 1;
  auto* numbers = static_cast<double*>(matrix.values.data());
  for (std::int64_t e = 0; e < matrix.values.size(); ++e) {
    const int exponent =
        std::ilogb(row_scales.elements<double>()[indices_of(matrix.row_indices)[e]]) +
        std::ilogb(column_scales.elements<double>()[indices_of(matrix.column_indices)[e]]);
    for (double& part : std::span(numbers + (e * parts), parts)) {
      const double scaled = std::ldexp(part, sign * exponent);
      if (std::isfinite(part) && !std::isfinite(scaled)) {
        core::fail("entry ", e, " (counted from 0) times its scales is too large for f64");
      }
      part = scaled;
    }
  }
}

void write_arrays(output_file& file, const csr_view& matrix,
                  std::vector<std::pair<std::string, shared_array>> members) {
  const const_view& values = matrix.values;
  const const_view parts(values.data(), part_type(values.dtype()), {values.size(), 2});
  members.emplace_back("values",
                       shared_array(is_complex(values.dtype()) ? parts : values, nullptr));
  members.emplace_back("column_indices", shared_array(matrix.column_indices, nullptr));
  members.emplace_back("row_offsets", shared_array(matrix.row_offsets, nullptr));
  tensor_set set = named_tensors(std::move(members));
  set.metadata = {{version_key, core::to_text(version)},
                  {"mezzo.sparse.rows", core::to_text(matrix.shape[0])},
                  {"mezzo.sparse.columns", core::to_text(matrix.shape[1])}};
  write_safetensors(file, set);
}

}  // namespace

bool has_sparse_layout(const tensor_set& set) { return set.metadata.contains(version_key); }

bool is_layout_part(std::string_view name) {
  constexpr std::array parts{"column_exponents", "column_indices", "row_exponents", "row_offsets",
                             "values"};
  return std::ranges::count(parts, name) > 0;
}

bool is_layout_key(std::string_view key) { return key.starts_with("mezzo.sparse."); }

file_content read_sparse_layout(const tensor_set& set, file_share share) {
  if (const std::int64_t found = number_under(set, version_key); found != version) {
    core::fail("it has version ", found, " of Mezzo's sparse layout, but this Mezzo reads only ",
               "version ", version, found > version ? "; a newer Mezzo wrote it" : "");
  }
  const dims shape{number_under(set, "mezzo.sparse.rows"),
                   number_under(set, "mezzo.sparse.columns")};
  check_sparse_size(shape, 0, dtype::f64, share);
  coo_matrix matrix = read_entries(set, shape, share);
  if (!find_tensor(set, "row_exponents") && !find_tensor(set, "column_exponents")) return matrix;

  const dtype stored = matrix.values.dtype();
  if (!is_product_type(stored)) core::fail("values of type ", stored, " cannot have scales");
  const core::default_float_mode mode;
  const array row_scales = read_scales(set, "row_exponents", shape[0]);
  const array column_scales = read_scales(set, "column_exponents", shape[1]);
  matrix.values = convert(matrix.values, result_type(stored, dtype::f64));
  rescale(matrix, row_scales, column_scales, 1);
  return sparse_matrix(
      matrix,
      {.dtype = stored, .row_scales = row_scales.view(), .column_scales = column_scales.view()});
}

void write_sparse_layout(output_file& file, const csr_view& matrix) {
  write_arrays(file, matrix, {});
}

void write_sparse_layout(output_file& file, const sparse_matrix& matrix) {
  const core::default_float_mode mode;
  const array row_scales = matrix.row_scales();
  const array column_scales = matrix.column_scales();
  coo_matrix triples = to_coo(to_csr(matrix));
  rescale(triples, row_scales, column_scales, -1);
  triples.values = convert(triples.values, matrix.dtype());
  write_arrays(file, to_csr(triples),
               {{"row_exponents", exponents_of(row_scales)},
                {"column_exponents", exponents_of(column_scales)}});
}

}  // namespace mezzo::io
