#include "sparse/bands.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/parallel.hpp"
#include "sparse/plan.hpp"

namespace mezzo::sparse {
namespace {

/// A block's rows, in their own order.
class block_rows {
 public:
  block_rows(const plan& planned, const block& part) : count_(part.rows) {
    planned.for_each_row(part, [&](std::int64_t row, std::int64_t first, auto columns) {
      rows_[row - part.first_row] = {columns.data(), static_cast<std::uint16_t>(columns.size()),
                                     static_cast<std::uint16_t>(first - part.first_entry)};
    });
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] std::span<const index> columns(int row) const {
    return {rows_[row].columns, rows_[row].length};
  }

  /// Calls `body(column, holders, each row's next position)` for a band's columns, ascending.
  template <class Body>
  void merge(const band& members, const Body& body) const {
    constexpr index none = std::numeric_limits<index>::max();
    std::array<row_entries, band_rows> left{};
    for (int j = 0; j < band_rows; ++j) {
      left[j] = rows_[members.rows[j]];
      if (j > 0 && members.rows[j] == members.rows[0]) left[j].length = 0;
    }
    while (true) {
      std::array<index, band_rows> heads{};
      std::array<std::uint16_t, band_rows> positions{};
      // The indices are padded, so one past a row's end can be read.
      for (int j = 0; j < band_rows; ++j)
        heads[j] = *left[j].columns | (left[j].length > 0 ? 0 : none);
      const index column = std::ranges::min(heads);
      if (column == none) return;
      unsigned holders = 0;
      for (int j = 0; j < band_rows; ++j) {
        const unsigned holds = heads[j] == column ? 1 : 0;
        holders |= holds << j;
        positions[j] = left[j].first;
        left[j].skip(holds);
      }
      body(column, holders, positions);
    }
  }

 private:
  struct row_entries {
    const index* columns;
    std::uint16_t length;
    std::uint16_t first;

    void skip(unsigned entries) {
      columns += entries;
      length -= entries;
      first += entries;
    }
  };

  int count_;
  std::array<row_entries, max_block_rows> rows_;
};

/// Gives each row in turn the most similar of the next few that are still free.
class matchmaker {
 public:
  explicit matchmaker(const block_rows& rows) : rows_(rows) {}

  band next() {
    // Enough to reach the same unknown two nodes on, in a mesh with five at each node.
    constexpr int candidates = 10;
    while (taken_[first_]) ++first_;
    const auto own = rows_.columns(first_);
    const auto mark = static_cast<std::uint16_t>(first_ + 1);
    for (const index column : own) slot(column) = mark;

    struct candidate {
      float likeness;
      std::uint16_t row;
    };
    const auto likeness = [&](std::size_t shared, std::size_t length) {
      return static_cast<float>(shared) / static_cast<float>(own.size() + length + 1);
    };
    const float same = likeness(own.size(), own.size());
    std::array<candidate, band_rows - 1> best{};
    best.fill({-1, first_});
    for (int row = first_ + 1, seen = 0; row < rows_.count() && seen < candidates; ++row) {
      if (best.back().likeness >= same) break;
      if (taken_[row]) continue;
      ++seen;
      int shared = 0;
      for (const index column : rows_.columns(row)) shared += slot(column) == mark ? 1 : 0;
      candidate other{likeness(shared, rows_.columns(row).size()), static_cast<std::uint16_t>(row)};
      for (candidate& kept : best) {
        if (other.likeness > kept.likeness) std::swap(other, kept);
      }
    }
    band made{{first_}, {}};
    std::ranges::transform(best, made.rows.begin() + 1, &candidate::row);
    for (const std::uint16_t row : made.rows) taken_[row] = true;
    return made;
  }

 private:
  static constexpr int slot_bits = 12;

  /// Columns that collide make rows seem more alike, which can only cost speed.
  std::uint16_t& slot(index column) { return marks_[hashed(column, slot_bits)]; }

  const block_rows& rows_;
  std::uint16_t first_ = 0;
  std::array<bool, max_block_rows> taken_{};
  std::array<std::uint16_t, 1 << slot_bits> marks_{};
};

/// Fills in the bands, and returns how many columns they have, or zero if they would not pay. With
/// 16 registers, they must halve the reads of B.
std::int64_t choose_bands(const block_rows& rows, std::span<band> bands) {
  constexpr std::int64_t band_cost = 2;  // In reads. Its loops' ends are hard to predict.
  matchmaker matches(rows);
  std::int64_t columns = 0;
  std::int64_t entries = 0;
  for (std::int64_t made = 0; band& each : bands) {
    each = matches.next();
    rows.merge(each, [&](index, unsigned holders, const auto&) {
      ++each.counts[holders - 1];
      ++columns;
      entries += std::popcount(holders);
    });
    // A graph's block is given up early, so that looking costs little.
    if (++made >= 4 && 3 * columns > 2 * entries) return 0;
  }
  return 2 * (columns + (band_cost * std::ssize(bands))) <= entries ? columns : 0;
}

void list_columns(const block_rows& rows, std::span<const band> bands, index* columns,
                  std::uint16_t* positions) {
  for (const band& each : bands) {
    std::array<index*, all_holders> next_column{};
    std::array<std::uint16_t*, all_holders> next_position{};
    for (unsigned holders = 1; holders <= all_holders; ++holders) {
      const std::int64_t count = each.counts[holders - 1];
      next_column[holders - 1] = std::exchange(columns, columns + count);
      next_position[holders - 1] =
          std::exchange(positions, positions + (count * std::popcount(holders)));
    }
    rows.merge(each, [&](index column, unsigned holders, const auto& places) {
      *next_column[holders - 1]++ = column;
      for (int j = 0; j < band_rows; ++j) {
        if (((holders >> j) & 1U) != 0) *next_position[holders - 1]++ = places[j];
      }
    });
  }
}

/// A block's bands before they are known to pay, and where they will go if they do.
struct draft {
  std::span<band> bands;
  std::int64_t columns;
  std::int64_t first_band;
  std::int64_t first_column;
  std::int64_t first_position;
};

}  // namespace

std::int64_t banding::saved_reads() const {
  return blocks.size() == 0 ? 0 : positions.size() - (columns.size() - index_padding);
}

banding make_bands(const plan& planned) {
  const std::int64_t blocks = planned.blocks.size();
  const int threads = core::threads_for(planned.entries, max_block_entries);
  core::buffer<band> room((planned.rows / band_rows) + blocks);
  core::buffer<draft> drafts(blocks);
  core::parallel_for(blocks, threads, [&](std::int64_t i, int) {
    const block& part = planned.blocks[i];
    drafts[i] = {};
    if (part.rows == 1) return;
    drafts[i].bands = {&room[(part.first_row / band_rows) + i],
                       static_cast<std::size_t>(core::divide_up(part.rows, band_rows))};
    drafts[i].columns = choose_bands({planned, part}, drafts[i].bands);
  });

  std::int64_t bands = 0;
  std::int64_t columns = 0;
  std::int64_t positions = 0;
  for (std::int64_t i = 0; i < blocks; ++i) {
    draft& each = drafts[i];
    if (each.columns == 0) continue;
    each.first_band = std::exchange(bands, bands + std::ssize(each.bands));
    each.first_column = std::exchange(columns, columns + each.columns);
    each.first_position = std::exchange(positions, positions + planned.blocks[i].entries);
  }
  // A few such blocks do not repay a second kernel's place in the caches.
  if (16 * (positions - columns) <= planned.entries) return {};

  banding made{core::buffer<banded_block>(blocks), core::buffer<band>(bands),
               core::buffer<index>(columns + index_padding),
               core::buffer<std::uint16_t>(positions)};
  std::fill_n(&made.columns[columns], index_padding, 0);
  core::parallel_for(blocks, threads, [&](std::int64_t i, int) {
    const draft& from = drafts[i];
    made.blocks[i] = {};
    if (from.columns == 0) return;
    std::ranges::copy(from.bands, &made.bands[from.first_band]);
    list_columns({planned, planned.blocks[i]}, from.bands, &made.columns[from.first_column],
                 &made.positions[from.first_position]);
    made.blocks[i] = {{&made.bands[from.first_band], from.bands.size()},
                      &made.columns[from.first_column],
                      &made.positions[from.first_position]};
  });
  return made;
}

}  // namespace mezzo::sparse
