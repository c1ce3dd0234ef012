// Real dense products in which A has only a few rows. Each row reads B once, in the order that it
// lies in memory. The host defines VECTORS.

typedef struct {
  const global uchar* a;
  const global uchar* b;
  global uchar* c;
  long first;
} task;

/// One row of C has a task for each `width` columns.
INLINE task task_of(long index, int width, const global uchar* a, const global uchar* b,
                    global uchar* c, const gemm_arguments* with) {
  const long across = divide_up(with->numbers, width);
  const long row = index % with->rows;
  const long member = index / with->rows / across;
  const task result = {
      a + member * with->a.member_step + row * with->a.row_step, b + member * with->b.member_step,
      c + member * with->to.y.member_step + row * with->to.y.row_step,
      member < with->members ? index / with->rows % across * width : with->numbers};
  return result;
}

INLINE void write_sums(const task* own, global uchar* flag, const gemm_arguments* with, long first,
                       reals sums) {
  const int count = lanes_in(with->numbers - first);
  deliver(own->c, &with->to, first, 0, count, sums);
  if (may_overflow(&with->overflow, sums * sums)) {
    check_dense(flag, own->a, own->b, own->c, with, 0, first, 0, count);
  }
}

/// For a transposed (`turned`) B. A work-group takes LANES of its columns, four at a time.
KERNEL dots(ADDRESS(a), ADDRESS(b), ADDRESS(c), ADDRESS(flag), const gemm_arguments with) {
  const task own = task_of(get_group_id(0), LANES, AT(a), AT(b), AT(c), &with);
  const int count = lanes_in(with.numbers - own.first);
  real results[LANES] = {0};
  for (int j = 0; j < count; j += 4) {
    const global uchar* columns[4];
    reals sums[4];
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      columns[e] = own.b + (own.first + min(j + e, count - 1)) * with.b.row_step;
      sums[e] = 0;
    }
    for (long p = get_local_id(0) * LANES; p < with.depth; p += GROUP * LANES) {
      const reals x = load(own.a, &with.a, p, with.depth);
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        sums[e] = multiply_add(x, load(columns[e], &with.b, p, with.depth), sums[e]);
      }
    }
#pragma unroll
    for (int e = 0; e < 4; ++e) results[j + e] = sum_of_lanes(sums[e]);
  }
  local reals of_items[GROUP];
  of_items[get_local_id(0)] = N(vload)(0, results);
  local_barrier();
  if (get_local_id(0) != 0) return;
  reals total = of_items[0];
  for (int item = 1; item < GROUP; ++item) total += of_items[item];
  write_sums(&own, AT(flag), &with, own.first, total);
}

/// Adds LANES dense rows of whole vectors, side by side, so that they are all being fetched at
/// once.
INLINE void add_rows(const int part, const global uchar* b, long step, long first, int vectors,
                     const real* weights, reals* sums) {
  for (int v = 0; v < vectors; ++v) {
    reals sum = sums[v];
#pragma unroll
    for (int p = 0; p < LANES; ++p) {
      sum = multiply_add((reals)weights[p], load_dense(b + p * step, part, first + v * LANES), sum);
    }
    sums[v] = sum;
  }
}

/// A work-item takes VECTORS vectors of each row of B.
KERNEL axpys(ADDRESS(a), ADDRESS(b), ADDRESS(c), ADDRESS(flag), const gemm_arguments with) {
  const task own = task_of(get_global_id(0), VECTORS * LANES, AT(a), AT(b), AT(c), &with);
  const int vectors = min(divide_up(with.numbers - own.first, LANES), (long)VECTORS);
  const int whole_vectors = min((with.numbers - own.first) / LANES, (long)VECTORS);
  reals sums[VECTORS];
  for (int v = 0; v < vectors; ++v) sums[v] = 0;
  for (long done = 0; vectors > 0 && done < with.depth; done += LANES) {
    real weights[LANES];
    N(vstore)(load(own.a, &with.a, done, with.depth), 0, weights);
    int taken = 0;
#define ADD(type)                                                            \
  add_rows(type, own.b + done * with.b.row_step, with.b.row_step, own.first, \
           taken = whole_vectors, weights, sums)
    if (with.b.dense && done + LANES <= with.depth) FOR_THE_TYPE(with.b.part, ADD);
    for (int p = 0; p < lanes_in(with.depth - done); ++p) {
      const global uchar* row = own.b + (done + p) * with.b.row_step;
      for (int v = taken; v < vectors; ++v) {
        sums[v] = multiply_add((reals)weights[p],
                               load(row, &with.b, own.first + v * LANES, with.numbers), sums[v]);
      }
    }
  }
  for (int v = 0; v < vectors; ++v)
    write_sums(&own, AT(flag), &with, own.first + v * LANES, sums[v]);
}
