// Reduces a vector to one tally for each work-group, which the host joins in double. Which lane
// takes which number depends on the device and the length alone.

/// Sums, or else a score in two parts and the position of the element that has it.
typedef struct {
  real parts[4];
  long position;
} tally;

/// This work-item's vectors start at `first`, and lie GROUP vectors apart.
typedef struct {
  const global uchar* x;
  const global uchar* y;
  long first;
  long end;
} share;

#define FOR_EACH_VECTOR(i, own) for (long i = own.first; i < own.end; i += GROUP * LANES)

INLINE tally products(share own, const reduce_arguments* with) {
  reals straight = 0;
  reals crossed = 0;
  FOR_EACH_VECTOR(i, own) {
    const reals x = load(own.x, &with->x, i, own.end);
    const reals y = load(own.y, &with->y, i, own.end);
    straight = multiply_add(x, y, straight);
    if (with->in_pairs) crossed = multiply_add(x, swapped(y), crossed);
  }
  const tally result = {
      {sum_of_lanes(with->in_pairs ? conjugated(straight) : straight), sum_of_lanes(crossed)}};
  return result;
}

OUTLINE real sum_of_squares(share own, const operand* of, real scale) {
  reals total = 0;
  FOR_EACH_VECTOR(i, own) {
    const reals x = load(own.x, of, i, own.end) * scale;
    total = multiply_add(x, x, total);
  }
  return sum_of_lanes(total);
}

/// As core::squares.
INLINE tally squares(share own, const reduce_arguments* with) {
  tally result = {{0}};
  const real plain = sum_of_squares(own, &with->x, 1);
  if (plain < real_from_bits(with->limits.re)) {
    result.parts[0] = sum_of_squares(own, &with->x, real_from_bits(with->scales.re));
  } else if (plain > real_from_bits(with->limits.im)) {
    result.parts[2] = sum_of_squares(own, &with->x, real_from_bits(with->scales.im));
  } else {
    result.parts[1] = plain;
  }
  return result;
}

INLINE tally sum_of_magnitudes(share own, const reduce_arguments* with) {
  reals total = 0;
  FOR_EACH_VECTOR(i, own) total += magnitudes(load(own.x, &with->x, i, own.end));
  const tally result = {{sum_of_lanes(total)}};
  return result;
}

/// The rounding error of a + b, for two magnitudes; or half of the sum, if it overflowed. As a
/// tie-break, this makes sums of floats compare as they would in double.
INLINE reals remainder_of(reals a, reals b) {
  const reals sum = a + b;
  const reals lost = a > b ? b - (sum - a) : a - (sum - b);
  return WIDE ? (reals)0 : sum > FLT_MAX ? a / 2 + b / 2 : lost;
}

INLINE bool leads(tally a, tally b) {
  if (a.parts[0] != b.parts[0]) return a.parts[0] > b.parts[0];
  return a.parts[1] != b.parts[1] ? a.parts[1] > b.parts[1] : a.position < b.position;
}

/// A score is a magnitude, negated if the smallest is wanted. A NaN wins only if it comes first.
INLINE tally leader(share own, const reduce_arguments* with) {
  const real sign = with->kind == of_largest ? 1 : -1;
  reals best = -INFINITY;
  reals best_rest = -INFINITY;
  wholes best_offsets = 0;
  FOR_EACH_VECTOR(i, own) {
    reals score = magnitudes(load(own.x, &with->x, i, own.end));
    reals rest = 0;
    if (with->in_pairs) {
      rest = sign * remainder_of(score, swapped(score));
      score += swapped(score);
    }
    score *= sign;
    if (i == 0) {
      const wholes wins = lane_numbers() == 0 & score != score;
      score = wins ? (reals)INFINITY : score;
      rest = wins ? (reals)INFINITY : rest;
    }
    const wholes better = (score > best | (score == best & rest > best_rest)) &
                          lane_numbers() < (whole)lanes_in(own.end - i);
    best = better ? score : best;
    best_rest = better ? rest : best_rest;
    best_offsets = better ? (wholes)(i - own.first) : best_offsets;
  }
  real scores[2][LANES];
  whole offsets[LANES];
  N(vstore)(best, 0, scores[0]);
  N(vstore)(best_rest, 0, scores[1]);
  N(vstore)(best_offsets + lane_numbers(), 0, offsets);
  tally result;
  for (int lane = 0; lane < LANES; ++lane) {
    const tally one = {{scores[0][lane], scores[1][lane]},
                       (own.first + offsets[lane]) >> with->in_pairs};
    if (lane == 0 || leads(one, result)) result = one;
  }
  return result;
}

KERNEL reduce(ADDRESS(x), ADDRESS(y), ADDRESS(tallies), const reduce_arguments with) {
  const long block = with.steps * GROUP * LANES;
  const long start = get_group_id(0) * block;
  const share own = {AT(x), AT(y), start + get_local_id(0) * LANES,
                     min(start + block, with.numbers)};
  local tally of_items[GROUP];
  local tally* mine = &of_items[get_local_id(0)];
  switch (with.kind) {
    case of_products: *mine = products(own, &with); break;
    case of_squares: *mine = squares(own, &with); break;
    case of_magnitudes: *mine = sum_of_magnitudes(own, &with); break;
    default: *mine = leader(own, &with);
  }
  local_barrier();
  if (get_local_id(0) != 0) return;
  tally total = of_items[0];
  for (int item = 1; item < GROUP; ++item) {
    const tally next = of_items[item];
    if (with.kind < of_largest) {
      for (int i = 0; i < 3; ++i) total.parts[i] += next.parts[i];
    } else if (leads(next, total)) {
      total = next;
    }
  }
  ((global tally*)AT(tallies))[get_group_id(0)] = total;
}
