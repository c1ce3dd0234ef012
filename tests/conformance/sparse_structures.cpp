#include "sparse_structures.hpp"

#include <algorithm>
#include <utility>

namespace conformance {
namespace {

double small_value() { return static_cast<double>(random_integer(-8, 8)); }

template <class Has>
triples entries_where(std::int64_t rows, std::int64_t columns, const Has& has) {
  triples a{rows, columns};
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) {
      if (has(i, j)) a.add(i, j, small_value());
    }
  }
  return a;
}

/// Each entry comes up to three times, and one comes `most` times.
triples with_repeats(triples a, int most) {
  const std::int64_t entries = std::ssize(a.values);
  for (std::int64_t e = 0; e < entries; ++e) {
    for (auto more = e == entries / 2 ? most - 1 : random_integer(0, 2); more > 0; --more) {
      a.add(a.row_indices[e], a.column_indices[e], small_value());
    }
  }
  return a;
}

}  // namespace

triples with_small_values(triples a) {
  std::ranges::generate(a.values, small_value);
  return a;
}

triples with_all_values(triples a, double value) {
  std::ranges::fill(a.values, value);
  return a;
}

triples banded(std::int64_t rows, std::int64_t columns, const std::vector<std::int64_t>& offsets) {
  triples a{rows, columns};
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const std::int64_t offset : offsets) {
      if (row + offset >= 0 && row + offset < columns) a.add(row, row + offset, small_value());
    }
  }
  return a;
}

triples mesh(std::int64_t side, std::int64_t unknowns) {
  triples a{side * side * unknowns, side * side * unknowns};
  for (std::int64_t row = 0; row < a.rows; ++row) {
    for (std::int64_t neighbour = 0; neighbour < 9; ++neighbour) {
      const std::int64_t y = (row / unknowns / side) + (neighbour / 3) - 1;
      const std::int64_t x = (row / unknowns % side) + (neighbour % 3) - 1;
      if (std::min(x, y) < 0 || std::max(x, y) >= side) continue;
      for (std::int64_t k = 0; k < unknowns; ++k) {
        a.add(row, (((y * side) + x) * unknowns) + k, small_value());
      }
    }
  }
  return a;
}

triples pruned(std::int64_t rows, std::int64_t columns, int percent) {
  return entries_where(rows, columns, [&](auto...) { return random_integer(0, 99) < percent; });
}

triples assorted(std::int64_t rows, std::int64_t columns) {
  return entries_where(rows, columns, [](std::int64_t i, std::int64_t j) {
    const bool on_a_diagonal = (j >= i - 3 && j <= i + 2) || j == i + 35 || j == i - 19;
    return i % 23 != 10 && random_integer(0, 99) < (on_a_diagonal ? 90 : 2);
  });
}

std::vector<triples> with_long_rows() {
  std::vector<std::int64_t> standing_out(50, 3);
  for (const auto& [row, length] : {std::pair{0, 129}, {17, 128}, {18, 700}, {49, 300}}) {
    standing_out[row] = length;
  }
  std::vector all{
      with_hubs(), with_row_lengths(standing_out, 710),
      with_row_lengths({2000, 130, 2048, 1, 900, 2047, 513, 0, 1500, 255, 256, 257, 1025}, 2100),
      with_row_lengths(std::vector<std::int64_t>(19, 2050), 2100),
      with_row_lengths({2, 16384, 16385, 0, 5}, 16400)};
  for (triples& each : all) each = with_small_values(std::move(each));
  return all;
}

std::vector<triples> with_wide_spans() {
  std::vector<triples> all;
  for (const std::int64_t span : {65535, 65536, 65537}) {
    all.push_back(banded(21, span, {0, 1, 40'000, span - 21, span - 3}));
  }
  all.push_back(banded(37, 70'000, {69'900, 69'901, 69'980}));
  all.push_back(with_small_values(ragged(45, 70'000, 12)));
  return all;
}

std::vector<triples> awkward_structures() {
  triples nearly_ones = with_all_values(assorted(), 1);
  nearly_ones.values.back() = 2;
  return {banded(101, 101, {-100, -40, -1, 0, 1, 33, 100}),
          banded(131, 33, {-99, -16, -15, 0, 15, 16, 32}), banded(7, 200, {-3, 0, 31, 32, 33, 196}),
          banded(48, 32, {-17, -1, 0, 1, 31}), banded(48, 31, {-17, -1, 0, 1, 30}),
          pruned(1, 1, 100), pruned(1, 40, 100), pruned(45, 1, 100), pruned(9, 40, 0),
          entries_where(97, 97, [](auto i, auto j) { return i + j == 96; }),
          entries_where(150, 60, [](auto i, auto j) { return i / 35 % 2 == 1 && (i + j) % 7 < 2; }),
          // Six rows that hold their columns in every one of the 64 possible ways.
          entries_where(13, 128, [](auto i, auto j) { return ((j >> (i % 6)) & 1) == 1; }),
          assorted(), with_all_values(assorted(), 1), nearly_ones, with_repeats(assorted(), 300),
          with_repeats(banded(35, 35, {-1, 0, 1}), 17), mesh(5, 3), mesh(3, 6), pruned(37, 41, 100),
          pruned(13, 1100, 100), pruned(1031, 140, 10), banded(9, 1537, {0, 1530}),
          with_small_values(ragged(203, 150, 30)), with_small_values(ragged(4111, 600, 4))};
}

}  // namespace conformance
