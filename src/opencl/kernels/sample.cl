// SDDMM. A work-item takes some runs, and fills a vector with results before it stores them.

KERNEL sample(ADDRESS(runs), ADDRESS(columns), ADDRESS(x), ADDRESS(y), ADDRESS(out),
              const sample_arguments with) {
  const int at_once = LANES / with.out_parts;
  const long first_run = get_global_id(0) * with.share;
  for (long r = first_run; r < min(first_run + with.share, with.runs); ++r) {
    const run now = ((const global run*)AT(runs))[r];
    const global uchar* x = AT(x) + now.row * with.x_step;
    const long end = first_of(now) + length_of(now);
    for (long done = first_of(now); done < end; done += at_once) {
      real results[LANES] = {0};
      for (int e = 0; e < at_once && done + e < end; ++e) {
        const global uchar* y = AT(y) + ((const global uint*)AT(columns))[done + e] * with.y_step;
        reals straight = 0;
        reals crossed = 0;
        for (long i = 0; i < with.numbers; i += LANES) {
          const reals left = load_dense(x, with.part, i);
          const reals right = load_dense(y, with.part, i);
          straight = multiply_add(left, right, straight);
          if (with.in_pairs) crossed = multiply_add(left, swapped(right), crossed);
        }
        results[e * with.out_parts] = sum_of_lanes(with.in_pairs ? conjugated(straight) : straight);
        if (with.in_pairs) results[2 * e + 1] = sum_of_lanes(crossed);
      }
      store(AT(out), &with.out, done * with.out_parts, end * with.out_parts, N(vload)(0, results));
    }
  }
}
