// Sparse matrices and their products.
#include <array>
#include <memory>

#include <mezzo/row_sparse.hpp>
#include <mezzo/sparse.hpp>
#include <mezzo/transfer.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

namespace {

/// Gives the caller either all of the arrays or, on failure, none.
template <std::size_t Count>
void hand_over(std::array<array, Count> arrays, const std::array<mezzo_array**, Count>& results) {
  std::array<std::unique_ptr<mezzo_array>, Count> made;
  for (std::size_t i = 0; i < Count; ++i) {
    at(results[i], "a result");
    made[i] = std::make_unique<mezzo_array>(std::move(arrays[i]));
  }
  for (std::size_t i = 0; i < Count; ++i) *results[i] = made[i].release();
}

row_sparse_view row_sparse_from(const mezzo_row_sparse& given) {
  const view values = view_of(given.values);
  dims shape{given.total_rows};
  for (int axis = 1; axis < values.rank(); ++axis) shape.push_back(values.shape()[axis]);
  return {shape, view_of(given.rows), values};
}

}  // namespace

mezzo_status mezzo_sparse_new(const mezzo_entries* entries, const mezzo_sparse_options* options,
                              mezzo_sparse** made) {
  return return_handle(made, [&] {
    return with_entries(MEZZO_AT(entries), [&](const auto& given) {
      return sparse_matrix(given, sparse_options_from(options));
    });
  });
}

mezzo_status mezzo_sparse_with_values(const mezzo_sparse* a, const mezzo_view* values,
                                      const mezzo_sparse_options* options, mezzo_sparse** made) {
  return return_handle(made, [&] {
    return MEZZO_AT(a).held.with_values(MEZZO_VIEW(values), sparse_options_from(options));
  });
}

mezzo_status mezzo_sparse_transposed(const mezzo_sparse* a, mezzo_sparse** made) {
  return return_handle(made, [&] { return transposed(MEZZO_AT(a).held); });
}

mezzo_status mezzo_sparse_conjugated(const mezzo_sparse* a, mezzo_sparse** made) {
  return return_handle(made, [&] { return conjugated(MEZZO_AT(a).held); });
}

mezzo_status mezzo_sparse_coalesce(const mezzo_sparse* a, mezzo_sparse** made) {
  return return_handle(made, [&] { return coalesce(MEZZO_AT(a).held); });
}

mezzo_status mezzo_sparse_to(const mezzo_sparse* a, mezzo_device where, mezzo_sparse** made) {
  return return_handle(made, [&] { return to(MEZZO_AT(a).held, device_from(where)); });
}

void mezzo_sparse_free(mezzo_sparse* a) { delete a; }

mezzo_status mezzo_sparse_get_info(const mezzo_sparse* a, mezzo_sparse_info* info) {
  return return_struct(info, [&] {
    const sparse_matrix& m = MEZZO_AT(a).held;
    return mezzo_sparse_info{0,
                             m.rows(),
                             m.columns(),
                             m.nnz(),
                             m.nbytes(),
                             m.underflows(),
                             m.degraded(),
                             to_c(m.device()),
                             static_cast<mezzo_dtype>(m.dtype()),
                             static_cast<int32_t>(m.scaling()),
                             m.scaled(),
                             m.num_entries(),
                             static_cast<int32_t>(m.repeats())};
  });
}

mezzo_status mezzo_sparse_is_coalesced(const mezzo_sparse* a, bool* coalesced) {
  return return_value(coalesced, [&] { return MEZZO_AT(a).held.is_coalesced(); });
}

mezzo_status mezzo_sparse_scales(const mezzo_sparse* a, mezzo_array** rows, mezzo_array** columns) {
  return guarded([&] {
    const sparse_matrix& m = MEZZO_AT(a).held;
    hand_over<2>({m.row_scales(), m.column_scales()}, {rows, columns});
  });
}

mezzo_status mezzo_sparse_to_csr(const mezzo_sparse* a, mezzo_dtype type, mezzo_array** values,
                                 mezzo_array** columns, mezzo_array** offsets) {
  return guarded([&] {
    csr_matrix m = to_csr(MEZZO_AT(a).held, dtype_or_default(type));
    hand_over<3>({std::move(m.values), std::move(m.column_indices), std::move(m.row_offsets)},
                 {values, columns, offsets});
  });
}

mezzo_status mezzo_sparse_to_coo(const mezzo_sparse* a, mezzo_dtype type, mezzo_array** values,
                                 mezzo_array** rows, mezzo_array** columns) {
  return guarded([&] {
    coo_matrix m = to_coo(MEZZO_AT(a).held, dtype_or_default(type));
    hand_over<3>({std::move(m.values), std::move(m.row_indices), std::move(m.column_indices)},
                 {values, rows, columns});
  });
}

mezzo_status mezzo_sparse_layouts(size_t position, const char** name) {
  return return_value(name, [&] {
    const auto all = sparse_layouts();
    return position < all.size() ? thread_local_copy(all[position]) : nullptr;
  });
}

mezzo_status mezzo_sparse_layout(const mezzo_sparse* a, const char** name) {
  return return_value(name, [&] { return thread_local_copy(MEZZO_AT(a).held.layout()); });
}

mezzo_status mezzo_sparse_layout_for(const mezzo_sparse* a, int64_t columns, mezzo_dtype type,
                                     const char** name) {
  return return_value(name, [&] {
    return thread_local_copy(layout_for(MEZZO_AT(a).held, columns, dtype_or_default(type)));
  });
}

mezzo_status mezzo_sparse_optimize(const mezzo_sparse* a, const mezzo_optimize_options* options,
                                   mezzo_sparse** made) {
  return return_handle(made, [&] {
    const auto from = options_or(options, mezzo_optimize_options MEZZO_OPTIMIZE_OPTIONS);
    return optimize(MEZZO_AT(a).held,
                    {from.columns, dtype_or_default(from.dtype), from.measure != 0});
  });
}

mezzo_status mezzo_sparse_times_dense(const mezzo_sparse* a, const mezzo_view* b,
                                      const mezzo_view* c, const mezzo_matmul_options* options) {
  return guarded(
      [&] { matmul(MEZZO_AT(a).held, MEZZO_VIEW(b), MEZZO_VIEW(c), product_options(options)); });
}

mezzo_status mezzo_dense_times_sparse(const mezzo_view* a, const mezzo_sparse* b,
                                      const mezzo_view* c, const mezzo_matmul_options* options) {
  return guarded(
      [&] { matmul(MEZZO_VIEW(a), MEZZO_AT(b).held, MEZZO_VIEW(c), product_options(options)); });
}

mezzo_status mezzo_sddmm(const mezzo_sparse* a, const mezzo_view* x, const mezzo_view* y,
                         const mezzo_view* out) {
  return guarded([&] { sddmm(MEZZO_AT(a).held, MEZZO_VIEW(x), MEZZO_VIEW(y), MEZZO_VIEW(out)); });
}

mezzo_status mezzo_sparse_without_empty_rows(const mezzo_sparse* a, mezzo_array** rows,
                                             mezzo_sparse** made) {
  return guarded([&] {
    mezzo_sparse*& result = MEZZO_AT(made);
    nonempty_rows kept = without_empty_rows(MEZZO_AT(a).held);
    auto matrix = std::make_unique<mezzo_sparse>(mezzo_sparse{kept.matrix});
    hand_over<1>({std::move(kept.rows)}, {rows});
    result = matrix.release();
  });
}

mezzo_status mezzo_sparse_times_row_sparse(const mezzo_sparse* a, const mezzo_row_sparse* b,
                                           const mezzo_view* c,
                                           const mezzo_matmul_options* options) {
  return guarded([&] {
    matmul(MEZZO_AT(a).held, row_sparse_from(MEZZO_AT(b)), MEZZO_VIEW(c), product_options(options));
  });
}

mezzo_status mezzo_dense_times_row_sparse(const mezzo_view* a, const mezzo_row_sparse* b,
                                          const mezzo_view* c,
                                          const mezzo_matmul_options* options) {
  return guarded([&] {
    matmul(MEZZO_VIEW(a), row_sparse_from(MEZZO_AT(b)), MEZZO_VIEW(c), product_options(options));
  });
}

mezzo_status mezzo_row_sparse_to_dense(const mezzo_row_sparse* x, mezzo_array** made) {
  return return_handle(made, [&] { return to_dense(row_sparse_from(MEZZO_AT(x))); });
}
