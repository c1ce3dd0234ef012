// Entry (i, j) is stored divided by 2^k, where k = shift[i] - lift[j]. It must not overflow, which
// puts a floor under k. Unless it is negligible in both its row and its column, it must not lose
// much to underflow, which puts a ceiling on k. These are difference constraints, and relaxing them
// in sweeps, as Bellman and Ford do, finds their least solution: each row's largest entry is at the
// top of the range, and a column is lifted only as far as it must be. A sweep sees only the lifts
// of the one before, so its outcome depends neither on the order of the rows nor on who holds them.
//
// Equilibrating would not do. It brings the largest entry of each scaled column to the top, which
// need not be the entry that dominates the column itself.
#include "sparse/scales.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "sparse/blocks.hpp"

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

/// The exponent of the mean size in each row, or in each column, of the entries that have a size.
template <bool ByColumn>
std::vector<std::int16_t> typical_exponents(const csr& matrix, const core::buffer<double>& sizes,
                                            const row_block* blocks) {
  const std::int64_t lines = ByColumn ? matrix.columns : matrix.rows;
  const auto fold = [&](row_block::combination how, const auto& step) {
    std::vector<double> result(lines);
    matrix.for_each_entry([&](std::int64_t row, index column, std::int64_t e) {
      const std::int64_t line = ByColumn ? column : row;
      if (sizes[e] > 0) result[line] = step(result[line], sizes[e], line);
    });
    if (ByColumn && blocks != nullptr) blocks->combine(result, how);
    return result;
  };
  using enum row_block::combination;
  constexpr double units = 1 << unit_bits;
  const auto largest = fold(max, [](double top, double size, auto) { return std::max(top, size); });
  const auto counts = fold(sum, [](double count, double, auto) { return count + 1; });
  const auto totals = fold(sum, [&](double total, double size, std::int64_t line) {
    return total + static_cast<int>(size / largest[line] * units);
  });
  std::vector<std::int16_t> exponents(lines, absent);
  for (std::int64_t i = 0; i < lines; ++i) {
    if (counts[i] == 0) continue;
    exponents[i] =
        static_cast<std::int16_t>(exponent_of(totals[i] / units / counts[i] * largest[i]));
  }
  return exponents;
}

/// A type with the range of f32 has enough of it below f16's top. Raising a row any higher would
/// only make its scale too small for f32.
double top_of(const format_range& format) {
  return std::min(format.largest, static_cast<double>(std::numeric_limits<f16>::max()));
}

core::buffer<entry> measure(const csr& matrix, const numbers& values, const format_range& format,
                            const row_block* blocks) {
  core::buffer<double> sizes(matrix.entries());
  core::interrupt_pacer pacer;
  for (std::int64_t e = 0; double& size : sizes) {
    pacer.add();
    const std::complex<double> value = values[e++];
    size = std::max(finite_size(value.real()), finite_size(value.imag()));
  }
  const auto rows = typical_exponents<false>(matrix, sizes, blocks);
  const auto columns = typical_exponents<true>(matrix, sizes, blocks);
  const double top = top_of(format);
  const auto fraction = [](double size) { return std::bit_cast<std::uint64_t>(size) << 12U; };
  core::buffer<entry> entries(matrix.entries());
  matrix.for_each_entry([&](std::int64_t row, index column, std::int64_t e) {
    entries[e] = {absent, absent, 0};
    if (sizes[e] == 0) return;
    const int exponent = exponent_of(sizes[e]);
    const int above = fraction(sizes[e]) > fraction(top) ? 1 : 0;
    entries[e] = {static_cast<std::int16_t>(exponent - exponent_of(top) + above),
                  static_cast<std::int16_t>(exponent), std::min(rows[row], columns[column])};
  });
  return entries;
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
    for (const entry& each : entries_) highest_floor = std::max<int>(highest_floor, each.floor);
    if (blocks != nullptr) {
      highest_floor = static_cast<int>(blocks->combine(highest_floor, row_block::combination::max));
    }
    highest_lift_ = highest_exponent - highest_floor;
  }

  /// Lifts columns until underflow costs no entry over 2^-margin of its typical size. Returns
  /// whether it lifted any.
  bool sweep(int margin) {
    std::vector<std::int16_t> next = lifts_;
    core::interrupt_pacer pacer;
    for (std::int64_t row = 0; row < matrix_.rows; ++row) {
      pacer.add(matrix_.row_length(row) + 1);
      const int shift = shift_of(row);
      for (std::int64_t e = matrix_.row_offsets[row]; e < matrix_.row_offsets[row + 1]; ++e) {
        const int negligible = entries_[e].typical - margin;
        const int ceiling =
            std::max<int>(entries_[e].exponent, negligible + format_.fraction_bits + 1) -
            format_.min_exponent;
        const int needed =
            entries_[e].exponent < negligible ? 0 : std::min(shift - ceiling, highest_lift_);
        std::int16_t& lift = next[matrix_.column_indices[e]];
        lift = static_cast<std::int16_t>(std::max<int>(lift, needed));
      }
    }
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
    for (std::int64_t row = 0; row < matrix_.rows; ++row) {
      (*rows)[row] = static_cast<std::int16_t>(shift_of(row));
    }
    std::ranges::transform(lifts_, columns->begin(), std::negate{});
    return {rows, columns};
  }

 private:
  [[nodiscard]] int shift_of(std::int64_t row) const {
    int shift = absent;
    for (std::int64_t e = matrix_.row_offsets[row]; e < matrix_.row_offsets[row + 1]; ++e) {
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
