// Matrices with the structures that the CPU's layouts are made for, and with those that strain
// them. Their values are integers from -8 to 8, which every product type holds.
#pragma once

#include <cstdint>
#include <vector>

#include "sparse_case.hpp"

namespace conformance {

/// The same pattern with other values.
triples with_small_values(triples a);

/// The same pattern, with every value equal to `value`.
triples with_all_values(triples a, double value);

/// Row i has an entry at column i + offset for each offset, if there is such a column.
triples banded(std::int64_t rows, std::int64_t columns, const std::vector<std::int64_t>& offsets);

/// The 9-point stencil on a square of nodes. Neighbours are coupled in all of their unknowns.
triples mesh(std::int64_t side, std::int64_t unknowns);

/// Each position has an entry with this chance.
triples pruned(std::int64_t rows, std::int64_t columns, int percent);

/// Small, but with every ordinary difficulty: diagonals that run off both ends, holes, empty rows,
/// scattered entries, and a row count that is no multiple of any group's.
triples assorted(std::int64_t rows = 77, std::int64_t columns = 70);

/// Rows that are cut into pieces or spread over lanes, beside short ones.
std::vector<triples> with_long_rows();

/// Rows whose columns span just under, just over and far over what 16 bits can index.
std::vector<triples> with_wide_spans();

/// Shapes and patterns at the edges of the layouts' groups and blocks. Some repeat a position.
std::vector<triples> awkward_structures();

}  // namespace conformance
