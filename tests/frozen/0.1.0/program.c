/* Written against Mezzo 0.1.0. */
#include <mezzo.h>
#include <stdio.h>

#define CHECK(holds) \
  if (!(holds)) return printf("line %d failed: %s\n", __LINE__, mezzo_error_message())

int main(void) {
  const float values[] = {1, 2, 3};
  const int32_t offsets[] = {0, 2, 3};
  const int32_t columns[] = {0, 2, 1};
  const mezzo_entries csr = {{2, 3},
                             true,
                             mezzo_vector(values, MEZZO_F32, 3),
                             mezzo_vector(offsets, MEZZO_I32, 3),
                             mezzo_vector(columns, MEZZO_I32, 3)};
  mezzo_sparse_options storage = MEZZO_SPARSE_OPTIONS;
  storage.dtype = MEZZO_F16;
  mezzo_sparse* a = NULL;
  CHECK(mezzo_sparse_new(&csr, &storage, &a) == MEZZO_OK);
  mezzo_sparse_info info = {.size = sizeof info};
  CHECK(mezzo_sparse_get_info(a, &info) == MEZZO_OK && info.nnz == 3 && info.dtype == MEZZO_F16);

  uint16_t x[3];
  float y[] = {1, 1};
  const mezzo_view wide = mezzo_vector((const double[]){1, 10, 100}, MEZZO_F64, 3);
  const mezzo_view b = mezzo_vector(x, MEZZO_BF16, 3);
  const mezzo_view c = mezzo_vector(y, MEZZO_F32, 2);
  CHECK(mezzo_convert(&wide, &b, NULL) == MEZZO_OK && x[0] == 0x3f80);
  mezzo_matmul_options options = MEZZO_MATMUL_OPTIONS;
  options.beta.re = 1;
  options.reduce = MEZZO_REDUCE_MEAN;
  CHECK(mezzo_sparse_times_dense(a, &b, &c, &options) == MEZZO_OK && y[0] == 101.5 && y[1] == 31);
  CHECK(mezzo_sparse_times_dense(a, &c, &b, NULL) == MEZZO_VALUE_ERROR);
  mezzo_complex sum;
  CHECK(mezzo_dot(&b, &wide, &sum) == MEZZO_OK && sum.re == 10101);

  mezzo_array* read = NULL;
  CHECK(mezzo_write("y.npy", &c, NULL) == MEZZO_OK);
  CHECK(mezzo_read_dense("y.npy", NULL, &read) == MEZZO_OK &&
        mezzo_array_view(read)->shape[0] == 2);
  mezzo_array_free(read);
  mezzo_sparse_free(a);
  puts("passed");
}
