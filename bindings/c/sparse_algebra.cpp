// Selects from a sparse matrix, rescales it and reduces it.
#include <mezzo/sparse_algebra.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

namespace {

template <class T>
std::optional<T> unless_default(T given) {
  return given == MEZZO_DEFAULT ? std::nullopt : std::optional(given);
}

selection selection_from(const mezzo_selection* given) {
  if (given == nullptr) return {};
  if (given->indices != nullptr) return {.indices = view_of(*given->indices)};
  return {given->first, unless_default(given->end)};
}

}  // namespace

mezzo_status mezzo_sparse_submatrix(const mezzo_sparse* a, const mezzo_selection* rows,
                                    const mezzo_selection* columns, mezzo_sparse** made) {
  return return_handle(made, [&] {
    return submatrix(MEZZO_AT(a).held, selection_from(rows), selection_from(columns));
  });
}

mezzo_status mezzo_sparse_rescaled(const mezzo_sparse* a, mezzo_complex all, const mezzo_view* rows,
                                   const mezzo_view* columns, const mezzo_sparse_options* options,
                                   mezzo_sparse** made) {
  return return_handle(made, [&] {
    return rescaled(MEZZO_AT(a).held, {number_from(all), view_or_none(rows), view_or_none(columns)},
                    sparse_options_from(options));
  });
}

mezzo_status mezzo_sparse_sum(const mezzo_sparse* a, int32_t axis, mezzo_dtype type,
                              mezzo_array** made) {
  return return_handle(
      made, [&] { return sum(MEZZO_AT(a).held, unless_default(axis), dtype_or_default(type)); });
}

mezzo_status mezzo_sparse_mean(const mezzo_sparse* a, int32_t axis, mezzo_dtype type,
                               mezzo_array** made) {
  return return_handle(
      made, [&] { return mean(MEZZO_AT(a).held, unless_default(axis), dtype_or_default(type)); });
}

mezzo_status mezzo_sparse_diagonal(const mezzo_sparse* a, int64_t k, mezzo_dtype type,
                                   mezzo_array** made) {
  return return_handle(made, [&] { return diagonal(MEZZO_AT(a).held, k, dtype_or_default(type)); });
}

mezzo_status mezzo_sparse_to_dense(const mezzo_sparse* a, mezzo_dtype type, mezzo_array** made) {
  return return_handle(made, [&] { return to_dense(MEZZO_AT(a).held, dtype_or_default(type)); });
}
