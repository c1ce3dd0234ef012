// Quantised matrices and their products.
#include <mezzo/quantized.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

namespace {

scheme scheme_from(std::int32_t code) { return enumerator(code, scheme::int8_scaled, "a scheme"); }

quantization quantization_from(const mezzo_quantization& given) {
  quantization format{scheme_from(given.scheme), std::nullopt, dtype_or_default(given.dtype)};
  if (given.block[0] != MEZZO_DEFAULT || given.block[1] != MEZZO_DEFAULT) {
    format.block = block_shape{given.block[0], given.block[1]};
  }
  return format;
}

quantized_view quantized_from(const mezzo_quantized& q) {
  const quantized_view stored(quantization_from(q.format), {q.shape[0], q.shape[1]},
                              view_of(q.values), view_of(q.scales), view_or_none(q.tensor_scale));
  return q.transposed ? transposed(stored) : stored;
}

}  // namespace

/// `view` points into this object, so the object must not be copied.
struct mezzo_quantized_array {
  explicit mezzo_quantized_array(quantized_array given) : held(std::move(given)) {
    const quantized_view q = held;
    const block_shape block = q.format().block.value_or(per_row);
    view = {{static_cast<std::int32_t>(q.format().scheme),
             static_cast<mezzo_dtype>(q.format().dtype.value_or(q.values().dtype())),
             {block.rows, block.columns}},
            {q.shape()[0], q.shape()[1]},
            to_c(q.values()),
            to_c(q.scales()),
            nullptr,
            false};
    if (held.tensor_scale) {
      tensor_scale = to_c(*held.tensor_scale);
      view.tensor_scale = &tensor_scale;
    }
  }

  quantized_array held;
  mezzo_view tensor_scale{};
  mezzo_quantized view{};
};

mezzo_status mezzo_scheme_name(int32_t scheme, const char** name) {
  return return_value(name, [&] { return thread_local_copy(mezzo::name(scheme_from(scheme))); });
}

mezzo_status mezzo_parse_scheme(const char* text, int32_t* scheme) {
  return return_value(scheme, [&] { return static_cast<int32_t>(parse_scheme(&MEZZO_AT(text))); });
}

mezzo_status mezzo_quantize(const mezzo_view* w, const mezzo_quantization* format,
                            mezzo_quantized_array** made) {
  return return_handle(
      made, [&] { return quantize(MEZZO_VIEW(w), quantization_from(MEZZO_AT(format))); });
}

const mezzo_quantized* mezzo_quantized_array_view(const mezzo_quantized_array* q) {
  return q != nullptr ? &q->view : nullptr;
}

void mezzo_quantized_array_free(mezzo_quantized_array* q) { delete q; }

mezzo_status mezzo_dequantize(const mezzo_quantized* q, const mezzo_view* into) {
  return guarded([&] { dequantize(quantized_from(MEZZO_AT(q)), MEZZO_VIEW(into)); });
}

mezzo_status mezzo_dense_times_quantized(const mezzo_view* a, const mezzo_quantized* b,
                                         const mezzo_view* c, const mezzo_matmul_options* options) {
  return guarded([&] {
    matmul(MEZZO_VIEW(a), quantized_from(MEZZO_AT(b)), MEZZO_VIEW(c), product_options(options));
  });
}

mezzo_status mezzo_quantized_times_dense(const mezzo_quantized* a, const mezzo_view* b,
                                         const mezzo_view* c, const mezzo_matmul_options* options) {
  return guarded([&] {
    matmul(quantized_from(MEZZO_AT(a)), MEZZO_VIEW(b), MEZZO_VIEW(c), product_options(options));
  });
}

mezzo_status mezzo_sparse_times_quantized(const mezzo_sparse* a, const mezzo_quantized* b,
                                          const mezzo_view* c,
                                          const mezzo_matmul_options* options) {
  return guarded([&] {
    matmul(MEZZO_AT(a).held, quantized_from(MEZZO_AT(b)), MEZZO_VIEW(c), product_options(options));
  });
}
