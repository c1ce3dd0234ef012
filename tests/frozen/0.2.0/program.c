/* Written against Mezzo 0.2.0. */
#include <mezzo.h>
#include <stdio.h>

#define CHECK(holds) \
  if (!(holds)) return printf("line %d failed: %s\n", __LINE__, mezzo_error_message())

static const float inputs[] = {1, 10, 100};

static int entries(const mezzo_sparse* a) {
  mezzo_sparse_info info = {.size = sizeof info};
  CHECK(mezzo_sparse_get_info(a, &info) == MEZZO_OK);
  CHECK(info.num_entries == 3 && info.nnz == 3 && info.repeats == MEZZO_REPEATS_KEEP);
  mezzo_sparse* summed = NULL;
  mezzo_array* sums = NULL;
  CHECK(mezzo_sparse_coalesce(a, &summed) == MEZZO_OK);
  CHECK(mezzo_sparse_sum(summed, 1, MEZZO_F32, &sums) == MEZZO_OK);
  CHECK(*(const float*)mezzo_array_view(sums)->data == 6);
  mezzo_array_free(sums);
  mezzo_sparse_free(summed);
  return 0;
}

static int products(const mezzo_sparse* a) {
  float y[2] = {0};
  const mezzo_view x = mezzo_vector(inputs, MEZZO_F32, 3);
  const mezzo_view c = mezzo_vector(y, MEZZO_F32, 2);
  const mezzo_view bias = mezzo_vector((const float[]){1, -3}, MEZZO_F32, 2);
  mezzo_matmul_options options = MEZZO_MATMUL_OPTIONS;
  options.bias = &bias;
  options.activation = MEZZO_ACTIVATION_RELU;
  options.refuse_overflow = 1;
  CHECK(mezzo_sparse_times_dense(a, &x, &c, &options) == MEZZO_OK && y[0] == 601 && y[1] == 0);

  float shares[3] = {0};
  const mezzo_view scores = mezzo_vector((const float[]){7, 7, 7}, MEZZO_F32, 3);
  const mezzo_view weights = mezzo_vector(shares, MEZZO_F32, 3);
  CHECK(mezzo_softmax(a, &scores, &weights) == MEZZO_OK && shares[0] == 0.5);
  CHECK(mezzo_spmm(a, &x, &weights, &c, NULL) == MEZZO_OK && y[0] == 100 && y[1] == 1);

  const mezzo_row_sparse some = {3, mezzo_vector((const int32_t[]){2, 0}, MEZZO_I32, 2), bias};
  CHECK(mezzo_sparse_times_row_sparse(a, &some, &c, NULL) == MEZZO_OK && y[0] == 6 && y[1] == -6);
  return 0;
}

static int quantized(void) {
  const float columns[] = {6, 1, 0, -3, 0, 0, 0.5F, 2, 0};
  mezzo_view w;
  CHECK(mezzo_column_major(columns, MEZZO_F32, 2, 3, 3, &w) == MEZZO_OK);
  const mezzo_quantization format = MEZZO_QUANTIZATION(MEZZO_SCHEME_MXFP4);
  mezzo_quantized_array* q = NULL;
  CHECK(mezzo_quantize(&w, &format, &q) == MEZZO_OK);

  float y[2] = {0};
  const mezzo_view x = mezzo_vector(inputs, MEZZO_F32, 3);
  const mezzo_view c = mezzo_vector(y, MEZZO_F32, 2);
  CHECK(mezzo_quantized_times_dense(mezzo_quantized_array_view(q), &x, &c, NULL) == MEZZO_OK);
  CHECK(y[0] == 26 && y[1] == 201);
  mezzo_quantized_array_free(q);
  return 0;
}

int main(void) {
  const mezzo_entries coo = {{2, 3},
                             false,
                             mezzo_vector((const float[]){1, 2, 5}, MEZZO_F32, 3),
                             mezzo_vector((const int32_t[]){0, 1, 0}, MEZZO_I32, 3),
                             mezzo_vector((const int32_t[]){2, 0, 2}, MEZZO_I32, 3)};
  mezzo_sparse_options storage = MEZZO_SPARSE_OPTIONS;
  storage.repeats = MEZZO_REPEATS_KEEP;
  storage.layout = "rows";
  mezzo_sparse* a = NULL;
  CHECK(mezzo_sparse_new(&coo, &storage, &a) == MEZZO_OK);
  if (entries(a) || products(a) || quantized()) return 1;
  mezzo_sparse_free(a);
  puts("passed");
}
