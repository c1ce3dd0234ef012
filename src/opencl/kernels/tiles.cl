// Dense products. A work-group takes a square tile of C. It widens a slice of A and one of B into
// local memory, and each work-item sums blocks of ROWS rows and two vectors from them: one block on
// a GPU, and all of the tile's on a CPU. The host defines
//   SIDE      the square root of GROUP
//   TILE      the side of the tile
//   DEPTH     the length of a slice
//   INTEGERS  whether the operands are i8. A slice's sums are then exact in floats.
//   READS_I8  whether either operand is i8 or ci8
//
// A complex product is a real one, in which each row of B is followed by i times itself.

#define A_STEP (DEPTH + LANES)
#define B_STEP (TILE + LANES)
#define BLOCKS_DOWN (TILE / (SIDE * ROWS))
#define BLOCKS_ACROSS (TILE / (SIDE * 2 * LANES))

#if INTEGERS
typedef N(int) totals;
#else
typedef reals totals;
#endif

/// The size of a slice, without and with its zero padding.
typedef struct {
  int rows;
  int numbers;
  int padded_rows;
  int padded_numbers;
} outline;

/// Widens the part of x that starts at (top, left).
OUTLINE void stage(const global uchar* x, const operand* layout, bool turned, long top, long left,
                   outline size, local real* slice, int step, bool with_times_i, int down,
                   int across) {
  const int lines = turned ? size.numbers : size.rows;
  const int length = turned ? size.rows : size.numbers;
  const long start = turned ? top : left;
  const operand own = *layout;
  x += (turned ? left : top) * own.row_step;
  for (int line = down; line < (turned ? size.padded_numbers : size.padded_rows); line += SIDE) {
    for (int i = across * LANES; i < (turned ? size.padded_rows : size.padded_numbers);
         i += SIDE * LANES) {
      reals z = 0;
      if (line < lines && i < length)
        z = load(x + line * own.row_step, &own, start + i, start + length);
      if (turned) {
        real each[LANES];
        N(vstore)(z, 0, each);
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) slice[(i + lane) * step + line] = each[lane];
      } else if (with_times_i) {
        *(local reals*)(slice + 2 * line * step + i) = z;
        *(local reals*)(slice + (2 * line + 1) * step + i) = times_i(z);
      } else {
        *(local reals*)(slice + line * step + i) = z;
      }
    }
  }
}

INLINE void add_slice(const local real* a, const local real* b, int depth, bool is_first,
                      totals* block) {
  reals sums[2 * ROWS];
#pragma unroll
  for (int i = 0; i < 2 * ROWS; ++i) sums[i] = INTEGERS || is_first ? (reals)0 : as_reals(block[i]);
  for (int p = 0; p < depth; ++p) {
    const reals left = *(const local reals*)(b + p * B_STEP);
    const reals right = *(const local reals*)(b + p * B_STEP + SIDE * LANES);
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      const reals value = a[i * A_STEP + p];
      sums[2 * i] = multiply_add(value, left, sums[2 * i]);
      sums[2 * i + 1] = multiply_add(value, right, sums[2 * i + 1]);
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * ROWS; ++i) {
#if INTEGERS
    block[i] = N(convert_int)(sums[i]) + (is_first ? (totals)0 : block[i]);
#else
    block[i] = sums[i];
#endif
  }
}

INLINE void write_vector(const global uchar* a, const global uchar* b, global uchar* c,
                         global uchar* flag, const gemm_arguments* with, long row, long first,
                         totals sums) {
  const long diagonal = (row << with->complex_c) - first;
  const int begin = with->triangle > 0 ? clamp(diagonal, 0L, (long)LANES) : 0;
  long end = lanes_in(with->numbers - first);
  if (with->triangle < 0) end = min(end, diagonal + 1 + with->complex_c);
  if (row >= with->rows || end <= begin) return;
  c += row * with->to.y.row_step;
#if INTEGERS
  if (with->to.y.part == TYPE_i32) {
    int each[LANES];
    N(vstore)(sums * (int)with->to.alpha.re, 0, each);
    for (int i = begin; i < end; ++i) {
      global int* element = (global int*)(c + offset_of(&with->to.y, first + i));
      *element = each[i] + (with->to.reads ? (int)with->to.beta.re * *element : 0);
    }
    return;
  }
#endif
  reals z = to_reals(sums);
  if (with->b.lacks_imaginary) z.odd = 0;
  z = updated(c, &with->to, first, begin, end, z);
  if (with->real_diagonal && diagonal >= 0 && diagonal < LANES) {
    z = lane_numbers() == (whole)diagonal + 1 ? (reals)0 : z;
  }
  store_lanes(c, &with->to.y, first, begin, end, z);
  if (!INTEGERS && may_overflow(&with->overflow, to_reals(sums) * to_reals(sums))) {
    check_dense(flag, a, b, c, with, row, first, begin, end);
  }
}

KERNEL tiles(ADDRESS(a), ADDRESS(b), ADDRESS(c), ADDRESS(flag), const gemm_arguments with) {
  local reals a_slice[TILE * A_STEP / LANES];
  local reals b_slice[DEPTH * B_STEP / LANES];
  const long tiles_across = divide_up(with.numbers, TILE);
  const long tiles_down = divide_up(with.rows, TILE);
  const long member = get_group_id(0) / (tiles_across * tiles_down);
  const long top = get_group_id(0) / tiles_across % tiles_down * TILE;
  const long left = get_group_id(0) % tiles_across * TILE;
  const bool outside = with.triangle < 0   ? left >= (top + TILE) << with.complex_c
                       : with.triangle > 0 ? left + TILE <= top << with.complex_c
                                           : false;
  const int rows = outside ? 0 : min(with.rows - top, (long)TILE);
  const int numbers = outside ? 0 : min(with.numbers - left, (long)TILE);
  const int blocks_down = BLOCKS_DOWN == 1 ? 1 : divide_up(rows, SIDE * ROWS);
  const int blocks_across = BLOCKS_ACROSS == 1 ? 1 : divide_up(numbers, SIDE * 2 * LANES);
  const int down = get_local_id(0) / SIDE;
  const int across = get_local_id(0) % SIDE;

  totals blocks[BLOCKS_ACROSS][BLOCKS_DOWN][2 * ROWS];
  // An empty sum takes one slice too.
  for (long done = 0; done < (outside ? 0 : max(with.depth, 1L)); done += DEPTH) {
    const int depth = min(with.depth - done, (long)DEPTH);
    const int b_rows = depth >> with.complex_a;
    const outline of_a = {rows, depth, blocks_down * SIDE * ROWS, depth};
    const outline of_b = {b_rows, numbers, b_rows, blocks_across * SIDE * 2 * LANES};
    stage(AT(a) + member * with.a.member_step, &with.a, with.a_turned, top, done, of_a,
          (local real*)a_slice, A_STEP, false, down, across);
    stage(AT(b) + member * with.b.member_step, &with.b, with.b_turned, done >> with.complex_a, left,
          of_b, (local real*)b_slice, B_STEP, with.complex_a, down, across);
    local_barrier();
    for (int j = 0; j < blocks_across; ++j) {
      for (int i = 0; i < blocks_down; ++i) {
        add_slice((const local real*)a_slice + (i * SIDE + down) * ROWS * A_STEP,
                  (const local real*)b_slice + (2 * j * SIDE + across) * LANES, depth, done == 0,
                  blocks[j][i]);
      }
    }
    local_barrier();
  }

  for (int i = 0; !outside && i < blocks_down; ++i) {
    for (int j = 0; j < blocks_across; ++j) {
      totals block[2 * ROWS];  // A copy, so that a GPU can keep the original in registers.
#pragma unroll
      for (int v = 0; v < 2 * ROWS; ++v) block[v] = blocks[j][i][v];
#pragma unroll 1
      for (int v = 0; v < 2 * ROWS; ++v) {
        write_vector(AT(a) + member * with.a.member_step, AT(b) + member * with.b.member_step,
                     AT(c) + member * with.to.y.member_step, AT(flag), &with,
                     top + (i * SIDE + down) * ROWS + v / 2,
                     left + ((2 * j + v % 2) * SIDE + across) * LANES, block[v]);
      }
    }
  }
}
