// Cuts a rank's block into the rows that can be multiplied while the halo travels, and the rest.
// Every row stays whole, so no sum is split. Nothing here communicates.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <mezzo/sparse_matrix.hpp>

#include "mpi/halo.hpp"
#include "mpi/row_list.hpp"

namespace mezzo::mpi {

/// Neighbouring rows, which read the rank's own B where it lies. Any edge rows among them are
/// empty.
struct inner_part {
  sparse_matrix matrix;
  index_range rows;
  index_range columns;  ///< Counted from the rank's first.
};

/// The rows that wait. They read a buffer of the halo, with the `kept` rows of B in their place.
struct edge_part {
  sparse_matrix matrix;
  row_list rows;
  row_list kept;
};

struct parts {
  std::vector<inner_part> inner;
  std::optional<edge_part> edge;

  /// If so, the edge is computed apart and then put in its rows of C.
  [[nodiscard]] bool interleaved() const { return edge && !inner.empty(); }
  [[nodiscard]] std::int64_t nbytes() const;
};

/// The block is on the host, and has the halo's local columns. `sends` tells whether other ranks
/// wait for this one.
parts cut(const sparse_matrix& block, const halo& needed, bool sends, device where);

/// The entries of all the parts, exactly, in the block's rows and the whole matrix's columns.
coo_matrix entries_of(const parts& all, const halo& needed, dtype exact_type);

}  // namespace mezzo::mpi
