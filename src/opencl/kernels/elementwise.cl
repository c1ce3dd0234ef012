// Kernels that treat each element of a product type by itself.

KERNEL update(ADDRESS(x), ADDRESS(y), const update_arguments with) {
  FOR_EACH_STRETCH(at, with.size, LANES) {
    const global uchar* from = AT(x) + at.row * with.x.row_step;
    global uchar* to = AT(y) + at.row * with.to.y.row_step;
    for (long i = at.first; i < at.end; i += LANES) {
      deliver(to, &with.to, i, 0, lanes_in(at.end - i), load(from, &with.x, i, with.x_numbers));
    }
  }
}

/// It does no arithmetic, so it keeps subnormals on a device that would flush them.
KERNEL copy(ADDRESS(x), ADDRESS(y), const update_arguments with) {
  FOR_EACH_STRETCH(at, with.size, LANES) {
    const global uchar* from = AT(x) + at.row * with.x.row_step;
    global uchar* to = AT(y) + at.row * with.to.y.row_step;
    for (long i = at.first; i < at.end; i += LANES) {
      store(to, &with.to.y, i, at.end, load(from, &with.x, i, with.x_numbers));
    }
  }
}

KERNEL mix_rows(ADDRESS(x), ADDRESS(y), const rotate_arguments with) {
  FOR_EACH_STRETCH(at, with.size, LANES) {
    global uchar* first = AT(x) + at.row * with.x.row_step;
    global uchar* second = AT(y) + at.row * with.y.row_step;
    for (long i = at.first; i < at.end; i += LANES) {
      const reals x = load(first, &with.x, i, at.end);
      const reals y = load(second, &with.y, i, at.end);
      store(first, &with.x, i, at.end,
            with.only_exchange ? y : times(with.by[0], x) + times(with.by[1], y));
      store(second, &with.y, i, at.end,
            with.only_exchange ? x : times(with.by[2], x) + times(with.by[3], y));
    }
  }
}
