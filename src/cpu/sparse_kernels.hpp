// The part of a kernel set that serves sparse products.
#pragma once

#include <cstddef>
#include <cstdint>

#include <mezzo/matmul_options.hpp>

#include "core/matrix.hpp"
#include "sparse/plan.hpp"

namespace mezzo::cpu {

/// Eight accumulators hide the FMA latency and leave registers free for widening B. Complex values
/// need two accumulators for each vector of B.
inline constexpr int tile_vectors = 8;

/// With fewer, a band would wait for each multiply-add.
inline constexpr int fewest_band_vectors = 4;

/// Rows of a sparse matrix times some columns of B. Sums have f64 parts if B has, and otherwise
/// f32; they are complex if B is. Row `s.row` of `out` becomes alpha times the sum over segment s.
struct gather_task {
  const sparse::segment* segments;
  std::int64_t rows;
  const sparse::index* columns;  ///< Followed by at least `sparse::index_padding` more.
  const void* values;            ///< With the sums' precision.
  bool complex_values;           ///< Only if B is complex.
  bool conjugate_values;
  core::const_matrix b;  ///< Dense rows, at least one vector wide.
  core::matrix out;      ///< Dense rows as wide as B's, of the sum type or `result_for<B>`.
  double alpha;
  aggregation reduce;
  bool in_order;  ///< The order of a reproducible product.
  int lookahead;  ///< How many entries ahead to prefetch rows of B, or zero.
  bool stream;    ///< Write past the cache. Only if `out` is made of whole, aligned cache lines.
};

/// The dot products of rows of x with the rows of y that they name. Both are real, with dense rows
/// that are at least one vector wide.
struct sample_task {
  const sparse::segment* segments;
  std::int64_t rows;
  const sparse::index* columns;  ///< As for a gather.
  core::const_matrix x;          ///< Of y's type, or of the sum type.
  core::const_matrix y;
  void* wide_row;  ///< Room for one row of x in the sum type.
  void* out;       ///< In the sum type, and in CSR order.
  int lookahead;
};

struct sparse_kernels {
  int vector_bytes;
  bool reads_narrow;  ///< Otherwise B must be in the sum type.

  /// Unless `in_order`, an element's entries are summed one after another if B is over three
  /// vectors wide, and are otherwise dealt in turn to two or four partial sums.
  void (*gather)(const gather_task& task);

  /// The same in the order of the block's bands. The values are real, and B has f16 parts and
  /// reaches into at least `fewest_band_vectors` vectors.
  void (*gather_bands)(const gather_task& task, const sparse::banded_block& block);

  /// The same where B is one contiguous column, of the sum type or a real 16-bit one, and `out` is
  /// one column of that type or the sum type. It is never `in_order`.
  void (*gather_column)(const gather_task& task);

  /// For max and min, with `out` in the sum type and alpha one. Unless `winners` is null, it is
  /// laid out like `out`, and gets `first` plus each winner's position among the values.
  void (*select)(const gather_task& task, std::int64_t* winners, std::int64_t first);

  void (*sample)(const sample_task& task);

  /// Null, or kernels for operands that are narrower than one of these vectors.
  const sparse_kernels* narrower;
  /// Null, or kernels to use when each step must be fused, since these round twice.
  const sparse_kernels* fused;

  [[nodiscard]] const sparse_kernels& for_width(std::int64_t bytes) const {
    const sparse_kernels* best = this;
    while (bytes < best->vector_bytes && best->narrower != nullptr) best = best->narrower;
    return *best;
  }
};

}  // namespace mezzo::cpu
