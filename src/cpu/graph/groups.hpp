// Arithmetic on a block's per-nonzero, per-head numbers. A group is a 16-byte vector of heads,
// which every baseline instruction set supports, so this code is compiled only once.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "cpu/graph/sweep.hpp"

namespace mezzo::cpu::graph {

template <class Real>
struct group_of {
  using type [[gnu::vector_size(group_bytes)]] = Real;
};

template <class Real>
using group = typename group_of<Real>::type;

/// One group of heads, followed through all of one row's nonzeros: the group indices from `first`
/// to `end`, by `step`.
struct group_in_row {
  std::int64_t first;
  std::int64_t end;
  std::int64_t step;
  std::int64_t row;  ///< Counted within the block.
  /// Its index in an array that has one group per row and group of heads.
  std::int64_t slot;

  /// The byte offset of the group within a row of heads.
  [[nodiscard]] std::int64_t offset() const { return (slot - (row * step)) * group_bytes; }

  template <class Body>
  void for_each(const Body& body) const {
    for (std::int64_t i = first; i < end; i += step) body(i);
  }
};

inline std::int64_t groups_in(const sweep& pass) {
  return pass.stride * size_of(pass.sum_type) / group_bytes;
}

template <class Body>
void for_each_group_in_rows(const sweep& pass, const visit& at, const Body& body) {
  const std::int64_t step = groups_in(pass);
  const term_list terms = at.terms;
  for (const std::int64_t row : std::span(at.order, terms.rows)) {
    const std::int64_t first = terms.start(row) * step;
    const std::int64_t end = terms.start(row + 1) * step;
    for (std::int64_t g = 0; g < step; ++g)
      body(group_in_row{first + g, end, step, row, (row * step) + g});
  }
}

/// Calls `body(i)` for each group of each term.
template <class Body>
void for_each_group(const sweep& pass, const visit& at, const Body& body) {
  const std::int64_t count = at.terms.count * groups_in(pass);
  for (std::int64_t i = 0; i < count; ++i) body(i);
}

/// A `thread_room` of groups.
template <class Real>
class group_room {
 public:
  group_room(thread_room room) : room_(std::move(room)) {}

  [[nodiscard]] group<Real>* at(const visit& turn) const {
    return reinterpret_cast<group<Real>*>(room_.at(turn));
  }

 private:
  thread_room room_;
};

}  // namespace mezzo::cpu::graph
