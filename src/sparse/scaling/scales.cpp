// Entry (i, j) is stored divided by 2^k, where k = shift[i] - lift[j]. It must not overflow, which
// puts a floor under k. Unless it is negligible in both its row and its column, it must not lose
// much to underflow, which puts a ceiling on k. These are difference constraints, and relaxing them
// in sweeps, as Bellman and Ford do, finds their least solution: each row's largest entry is at the
// top of the range, and a column is lifted only as far as it must be. A sweep sees only the lifts
// of the one before, so its outcome depends neither on the order of the rows nor on who holds them.
//
// Equilibrating would not do. It brings the largest entry of each scaled column to the top, which
// need not be the entry that dominates the column itself.
#include "sparse/scaling/scales.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "sparse/scaling/row_blocks.hpp"

namespace mezzo::sparse {
namespace {

// Every scale is a normal f64.
constexpr int lowest_exponent = -1022;
constexpr int highest_exponent = 1023;

/// Stands for the exponent of a number that no scale affects.
constexpr int absent = -20000;

int exponent_of(double size) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(size) >> 52U) - highest_exponent;
}

/// The exponents of an entry, and of the smaller of the mean sizes in its row and its column.
struct entry {
  std::int16_t floor;
  std::int16_t exponent;
  std::int16_t typical;
};

constexpr double units = 1 << unit_bits;

/// A size in whole units, of which the largest in its row or column has `units`.
int in_units(double size, double largest) { return static_cast<int>(size / largest * units); }

std::int16_t exponent_of_mean(double total_units, double count, double largest) {
  return static_cast<std::int16_t>(count == 0 ? absent
                                              : exponent_of(total_units / units / count * largest));
}

/// The sizes of the values: each one's larger finite part, or zero.
class sizes {
 public:
  sizes(const csr& matrix, const numbers& values) : matrix_(matrix), values_(values) {}

  /// Calls `body(first row, end row, the sizes of their terms, thread)`.
  template <class Body>
  void for_row_ranges(int threads, const Body& body) const {
    std::vector<core::buffer<double>> rooms(threads);
    matrix_.for_row_ranges(threads, [&](std::int64_t row, std::int64_t end, int thread) {
      const std::int64_t first = matrix_.row_offsets[row];
      body(row, end, read(first, matrix_.row_offsets[end] - first, rooms[thread]), thread);
    });
  }

 private:
  std::span<const double> read(std::int64_t first, std::int64_t count,
                               core::buffer<double>& room) const {
    const std::int64_t parts = count * values_.parts();
    if (room.size() < parts) room = core::buffer<double>(parts + (parts / 8));
    values_.read(first, count, room.data());
    for (double& each : std::span(room.data(), parts)) {
      each = std::abs(each) <= std::numeric_limits<double>::max() ? std::abs(each) : 0;
    }
    for (std::int64_t i = 0; parts > count && i < count; ++i) {
      room[i] = std::max(room[2 * i], room[(2 * i) + 1]);
    }
    return {room.data(), static_cast<std::size_t>(count)};
  }

  const csr& matrix_;
  const numbers& values_;
};

/// The exponent of the mean size in each column, of the terms that have a size.
std::vector<std::int16_t> typical_in_columns(const csr& matrix, const sizes& all,
                                             const row_block* blocks) {
  struct tally {
    double largest;
    double sum;
  };
  // Each thread has its own tallies, which must not outweigh its share of the terms.
  const int threads = std::min(matrix.threads_for_a_pass(),
                               core::threads_for(matrix.nnz, (2 * matrix.columns) + 1));
  core::buffer<tally> tallies(threads * matrix.columns);
  const auto fold = [&](const std::vector<double>& largest, const auto& step) {
    for (std::int64_t thread = 0; thread < threads; ++thread) {
      std::ranges::transform(largest, &tallies[thread * matrix.columns],
                             [](double top) { return tally{top, 0}; });
    }
    all.for_row_ranges(threads, [&](auto row, auto, std::span<const double> some, int thread) {
      tally* const own = &tallies[thread * matrix.columns];
      const index* column = &matrix.column_indices[matrix.row_offsets[row]];
      for (const double size : some) {
        core::prefetch<true>(own + column[16], 0);
        if (size > 0) step(own[*column], size);
        ++column;
      }
    });
  };
  using enum row_block::combination;
  const auto combined = [&](double tally::* field, row_block::combination how) {
    std::vector<double> result(matrix.columns);
    for (const tally* each = tallies.begin(); each != tallies.end();) {
      for (double& all_threads : result) {
        const double own = each++->*field;
        all_threads = how == max ? std::max(all_threads, own) : all_threads + own;
      }
    }
    if (blocks != nullptr) blocks->combine(result, how);
    return result;
  };
  fold(std::vector<double>(matrix.columns), [](tally& so_far, double size) {
    so_far = {std::max(so_far.largest, size), so_far.sum + 1};
  });
  const auto largest = combined(&tally::largest, max);
  const auto counts = combined(&tally::sum, sum);
  fold(largest, [](tally& so_far, double size) { so_far.sum += in_units(size, so_far.largest); });
  const auto totals = combined(&tally::sum, sum);
  std::vector<std::int16_t> exponents(matrix.columns);
  for (std::int64_t i = 0; i < matrix.columns; ++i) {
    exponents[i] = exponent_of_mean(totals[i], counts[i], largest[i]);
  }
  return exponents;
}

std::int16_t typical_in_row(std::span<const double> row) {
  std::uint64_t largest_bits = 0;  // Which are ordered as the sizes are, and quicker to compare.
  std::int64_t count = 0;
  for (const double size : row) {
    largest_bits = std::max(largest_bits, std::bit_cast<std::uint64_t>(size));
    count += size > 0 ? 1 : 0;
  }
  if (count == 0) return absent;
  const auto largest = std::bit_cast<double>(largest_bits);
  std::int64_t total = 0;
  for (const double size : row) total += in_units(size, largest);
  return exponent_of_mean(static_cast<double>(total), static_cast<double>(count), largest);
}

/// A type with the range of f32 has enough of it below f16's top. Raising a row any higher would
/// only make its scale too small for f32.
double top_of(const format_range& format) {
  return std::min(format.largest, static_cast<double>(std::numeric_limits<f16>::max()));
}

core::buffer<entry> measure(const csr& matrix, const numbers& values, const format_range& format,
                            const row_block* blocks) {
  const sizes all(matrix, values);
  const auto columns = typical_in_columns(matrix, all, blocks);
  const auto top = std::bit_cast<std::int64_t>(top_of(format));
  core::buffer<entry> entries(matrix.nnz);
  all.for_row_ranges(matrix.threads_for_a_pass(), [&](auto row, auto end, auto some, int) {
    for (std::int64_t e = matrix.row_offsets[row]; row < end; ++row) {
      const auto own = some.first(matrix.row_length(row));
      some = some.subspan(own.size());
      const std::int16_t typical = typical_in_row(own);
      for (const double size : own) {
        // The difference of the exponents, and one more if the fraction is larger than the top's.
        const std::int64_t floor = ((std::bit_cast<std::int64_t>(size) - top - 1) >> 52) + 1;
        entries[e] = size == 0 ? entry{absent, absent, 0}
                               : entry{static_cast<std::int16_t>(floor),
                                       static_cast<std::int16_t>(exponent_of(size)),
                                       std::min(typical, columns[matrix.column_indices[e]])};
        ++e;
      }
    }
  });
  return entries;
}

/// Several threads may do this to one number at once.
template <class Number>
void raise_to(Number& number, int least) {
  const std::atomic_ref shared(number);
  Number seen = shared.load(std::memory_order_relaxed);
  while (seen < least && !shared.compare_exchange_weak(seen, static_cast<Number>(least))) {
  }
}

class solver {
 public:
  solver(const csr& matrix, const numbers& values, const format_range& format,
         const row_block* blocks)
      : matrix_(matrix),
        format_(format),
        blocks_(blocks),
        headroom_(std::max(exponent_of(format.largest) - exponent_of(top_of(format)) - 1, 0)),
        entries_(measure(matrix, values, format, blocks)),
        lifts_(matrix.columns) {
    int highest_floor = 1;  // Which keeps every column's scale normal.
    core::parallel_ranges(matrix.nnz, terms_per_task, [&](std::int64_t first, std::int64_t end) {
      raise_to(highest_floor,
               std::ranges::max(std::span(&entries_[first], end - first), {}, &entry::floor).floor);
    });
    if (blocks != nullptr) {
      highest_floor = static_cast<int>(blocks->combine(highest_floor, row_block::combination::max));
    }
    highest_lift_ = highest_exponent - highest_floor;
  }

  /// Lifts columns until underflow costs no entry over 2^-margin of its typical size. Returns
  /// whether it lifted any.
  bool sweep(int margin) {
    std::vector<std::int16_t> next = lifts_;
    const int least_ceiling = format_.fraction_bits + 1 - format_.min_exponent;
    matrix_.for_row_ranges(matrix_.threads_for_a_pass(), [&](auto row, auto end_row, int) {
      for (; row < end_row; ++row) {
        const int shift = shift_of(row);
        const std::int64_t end = matrix_.row_offsets[row + 1];
        for (std::int64_t e = matrix_.row_offsets[row]; e < end; ++e) {
          const entry& each = entries_[e];
          const int negligible = each.typical - margin;
          const int ceiling =
              std::max(each.exponent - format_.min_exponent, negligible + least_ceiling);
          const int needed =
              each.exponent < negligible ? 0 : std::min(shift - ceiling, highest_lift_);
          raise_to(next[matrix_.column_indices[e]], needed);
        }
      }
    });
    if (!in_any(blocks_, next != lifts_)) return false;
    lifts_ = std::move(next);
    if (blocks_ == nullptr) return true;
    std::vector<double> shared(lifts_.begin(), lifts_.end());
    blocks_->combine(shared, row_block::combination::max);
    std::ranges::transform(shared, lifts_.begin(),
                           [](double lift) { return static_cast<std::int16_t>(lift); });
    return true;
  }

  [[nodiscard]] scales result() const {
    auto rows = std::make_shared<core::buffer<std::int16_t>>(matrix_.rows);
    auto columns = std::make_shared<core::buffer<std::int16_t>>(matrix_.columns);
    matrix_.for_row_ranges(matrix_.threads_for_a_pass(), [&](auto row, auto end, int) {
      for (; row < end; ++row) (*rows)[row] = static_cast<std::int16_t>(shift_of(row));
    });
    std::ranges::transform(lifts_, columns->begin(), std::negate{});
    return {rows, columns};
  }

 private:
  [[nodiscard]] int shift_of(std::int64_t row) const {
    int shift = absent;
    const std::int64_t end = matrix_.row_offsets[row + 1];
    for (std::int64_t e = matrix_.row_offsets[row]; e < end; ++e) {
      shift = std::max(shift, entries_[e].floor + lifts_[matrix_.column_indices[e]]);
    }
    if (shift > 0) return std::max(shift - headroom_, 0);
    return shift < absent / 2 ? 0 : std::max(shift, lowest_exponent);
  }

  const csr& matrix_;
  format_range format_;
  const row_block* blocks_;
  int headroom_;  ///< A row may lie this many binades over the top before it is lowered.
  core::buffer<entry> entries_;
  std::vector<std::int16_t> lifts_;
  int highest_lift_;
};

}  // namespace

scales choose_scales(const csr& matrix, const numbers& values, const format_range& format,
                     const row_block* blocks) {
  // The first sweeps ask that underflow cost far less than rounding. Some matrices have no such
  // scales, and their sweeps would never end, so the demand eases by a bit after every second one.
  // The parts of the matrix that have settled by then keep what they have.
  constexpr int spare_bits = 12;
  constexpr int sweeps_per_bit = 2;
  const int first_margin = format.fraction_bits + 1 + spare_bits;
  solver search(matrix, values, format, blocks);
  for (int done = 0; done / sweeps_per_bit <= first_margin; ++done) {
    if (!search.sweep(first_margin - (done / sweeps_per_bit))) break;
  }
  return search.result();
}

}  // namespace mezzo::sparse
