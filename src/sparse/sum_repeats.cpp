// Gives each term its value: that of its entry, or the sum of its repeats.
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "sparse/assemble.hpp"
#include "sparse/numbers.hpp"
#include "sparse/scaling/row_blocks.hpp"

namespace mezzo::sparse {
namespace {

[[noreturn]] void refuse(const csr& matrix, std::int64_t term, dtype type,
                         const row_block* blocks) {
  core::fail("sparse_matrix: the sum of the duplicates at ",
             position_in_whole(blocks, matrix.row_of(term), matrix.column_indices[term]),
             " (counted from 0) is too large for ", type);
}

template <class Integer>
void add_integers(const csr& matrix, const entry_map& map, const core::const_matrix& given,
                  std::byte* firsts) {
  auto* sums = reinterpret_cast<Integer*>(firsts);
  map.for_each_repeat([&](std::int64_t term, std::int64_t entry) {
    const Integer more = *reinterpret_cast<const Integer*>(given.at(entry, 0));
    if (__builtin_add_overflow(sums[term], more, &sums[term])) {
      refuse(matrix, term, given.type, nullptr);
    }
  });
}

/// The parts of `given` have the type From. `firsts` has each term's first entry.
template <class From>
void add_floats(const csr& matrix, const entry_map& map, const core::const_matrix& given,
                const core::const_matrix& firsts, bool rounded_again, const row_block* blocks,
                double* sums) {
  const std::int64_t parts = core::parts_in(given.type);
  const auto to_double = [=](exact_for<From> sum) {
    return rounded_again ? shorten(sum) : static_cast<double>(sum);
  };
  for (int part = 0; part < parts; ++part) {
    core::parallel_ranges(firsts.rows, terms_per_task, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t term = first; term < end; ++term) {
        sums[(term * parts) + part] = to_double(read_part<From>(firsts, term, part));
      }
    });
    std::int64_t open = -1;
    exact_for<From> sum = 0;
    core::interrupt_pacer pacer;
    map.for_each_repeat([&](std::int64_t term, std::int64_t entry) {
      pacer.add();
      if (std::exchange(open, term) != term) sum = read_part<From>(firsts, term, part);
      const exact_for<From> more = read_part<From>(given, entry, part);
      const bool finite = std::isfinite(sum) && std::isfinite(more);
      sum += more;
      if (finite && !std::isfinite(sum)) refuse(matrix, term, dtype::f64, blocks);
      sums[(term * parts) + part] = to_double(sum);
    });
  }
}

}  // namespace

owned_column values_of_terms(const assembly& terms, const core::const_matrix& given, dtype type,
                             const row_block* blocks) {
  if (!terms.map) return owned_column(given);
  const entry_map& map = *terms.map;
  owned_column firsts(given.type, terms.matrix.nnz);
  firsts.column.conjugate = given.conjugate;
  gather(given, map.first, firsts.memory.data());
  if (map.repeats.size() == 0) return firsts;
  if (is_integer(type)) {
    (type == dtype::u64
         ? add_integers<std::uint64_t>
         : add_integers<std::int64_t>)(terms.matrix, map, given, firsts.memory.data());
    return firsts;
  }
  owned_column sums(is_complex(given.type) ? dtype::cf64 : dtype::f64, terms.matrix.nnz);
  const core::default_float_mode mode;
  visit(part_type(given.type), [&]<class From>(std::type_identity<From>) {
    add_floats<part_of<From>>(terms.matrix, map, given, firsts.column,
                              part_type(type) != dtype::f64, blocks,
                              reinterpret_cast<double*>(sums.memory.data()));
  });
  return sums;
}

}  // namespace mezzo::sparse
