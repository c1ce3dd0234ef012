// Views, arrays, and moving and converting them.
#include <mezzo/convert.hpp>
#include <mezzo/transfer.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

mezzo_view mezzo_vector(const void* data, mezzo_dtype type, int64_t size) {
  return {const_cast<void*>(data), type, 1, {}, {size}, {1}, false};
}

mezzo_view mezzo_matrix(const void* data, mezzo_dtype type, int64_t rows, int64_t columns) {
  return {const_cast<void*>(data), type, 2, {}, {rows, columns}, {columns, 1}, false};
}

mezzo_view mezzo_transposed(mezzo_view x) {
  if (x.rank < 2 || x.rank > MEZZO_MAX_RANK) return x;
  std::swap(x.shape[x.rank - 2], x.shape[x.rank - 1]);
  std::swap(x.strides[x.rank - 2], x.strides[x.rank - 1]);
  return x;
}

mezzo_status mezzo_column_major(const void* data, mezzo_dtype type, int64_t rows, int64_t columns,
                                int64_t leading_dimension, mezzo_view* made) {
  return return_value(made, [&] {
    const const_view result(data, dtype_from(type), {rows, columns}, {1, leading_dimension});
    if (leading_dimension < rows) {
      throw misuse("the leading dimension is " + std::to_string(leading_dimension) +
                   " but there are " + std::to_string(rows) + " rows");
    }
    return to_c(result);
  });
}

mezzo_status mezzo_strided(const void* data, mezzo_dtype type, int32_t rank, const int64_t* shape,
                           const int64_t* strides, mezzo_device where, mezzo_view* made) {
  return return_value(made, [&] {
    const dims sizes = dims_from(rank, shape);
    const dims steps = strides != nullptr ? dims_from(rank, strides) : row_major_strides(sizes);
    return to_c(const_view(data, dtype_from(type), sizes, steps, device_from(where)));
  });
}

mezzo_status mezzo_array_new(mezzo_dtype type, int32_t rank, const int64_t* shape,
                             mezzo_device where, mezzo_array** made) {
  return return_handle(
      made, [&] { return array(dtype_from(type), dims_from(rank, shape), device_from(where)); });
}

mezzo_status mezzo_share(const mezzo_view* host, mezzo_device where, mezzo_array** made) {
  return return_handle(made, [&] { return share(MEZZO_VIEW(host), device_from(where)); });
}

const mezzo_view* mezzo_array_view(const mezzo_array* x) {
  return x != nullptr ? &x->view : nullptr;
}

void mezzo_array_free(mezzo_array* x) { delete x; }

mezzo_status mezzo_transfer(const mezzo_view* from, const mezzo_view* into) {
  return guarded([&] { transfer(MEZZO_VIEW(from), MEZZO_VIEW(into)); });
}

mezzo_status mezzo_convert(const mezzo_view* from, const mezzo_view* into,
                           const mezzo_convert_options* options) {
  return guarded([&] {
    const auto how = options_or(options, mezzo_convert_options MEZZO_CONVERT_OPTIONS);
    convert(MEZZO_VIEW(from), MEZZO_VIEW(into),
            {enumerator(how.rounding, rounding::stochastic, "rounding"), how.saturate, how.seed});
  });
}
