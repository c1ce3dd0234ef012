// Which layout the planner chooses, when it is built, and the memory that it takes.
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "sparse_forced.hpp"

namespace conformance {
namespace {

const check far_columns("layouts: columns from 2^31 up", where::on_the_host, [] {
  triples a = banded(1024, 1024, {-1, 0, 1});
  const std::int64_t shift = std::int64_t{1} << 31;
  a.columns += shift;
  for (std::int64_t& column : a.column_indices) column += shift;
  for (const string_view layout_name : {"auto", "diagonals", "windows"}) {
    const string_view used = layout_for(forced{layout_name}.store(a), 1);
    require(used == "rows" || used == "slices", used, " cannot name such columns");
  }
});

const check budget("layouts: the planner keeps to 8.5 bytes an entry", where::on_the_host, [] {
  triples partly_scattered = banded(700, 20'000, {0, 1, 2, 3, 4, 5, 6, 7});
  for (std::int64_t row = 130; row < 310; ++row) {
    for (std::int64_t i = 0; i < 8; ++i)
      partly_scattered.add(row, random_integer(1000, 19'999), 1.5);
  }
  triples scaled = ragged(20'000, 300'000, 4);
  for (std::size_t e = 0; e < scaled.values.size(); ++e)
    scaled.values[e] = std::ldexp(1.5, static_cast<int>(scaled.row_indices[e] % 60));
  for (const triples& a : {partly_scattered, scaled, pruned(20'000, 8, 4)}) {
    for (const std::int64_t width : {1, 8, 64}) {
      const sparse_matrix stored = forced{"auto"}.store(a);
      const std::int64_t bare = stored.nbytes();
      const std::int64_t added = optimize(stored, {.columns = width}).nbytes() - bare;
      require(layout_for(stored, width) == "rows" || 2 * added <= 17 * stored.nnz(),
              layout_for(stored, width), " adds ", added, " bytes for ", stored.nnz(), " entries");
    }
  }
});

const check fallbacks("layouts: rows run where one has no kernel", where::on_the_host, [] {
  const triples a = assorted();
  for (const forced& use : {forced{"diagonals", 64}, forced{"windows", 64}, forced{"slices", 64},
                            forced{"windows", 1, dtype::f64}, forced{"panels"}, forced{"tiles"}}) {
    const sparse_matrix stored = use.store(a);
    require(stored.layout() == use.name && layout_for(stored, use.width, use.b) == "rows", use.name,
            " claims a kernel for ", use.width, " columns of ", name(use.b));
    require_in(require_exact_in(use, stored, a), "rows");
  }
  triples complex_a = a;
  complex_a.imaginary = with_small_values(a).values;
  for (const forced& use : kernels()) {
    require_in(require_exact(use.store(complex_a, dtype::cf16), complex_a,
                             {.width = use.width, .b = use.b, .c = complex_type(use.sums())}),
               "rows");
  }
});

std::int64_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

/// The sanitizers have an allocator of their own.
bool heap_is_counted() {
  const std::int64_t before = heap_in_use();
  const mezzo::array block(dtype::f32, {100'000});
  return heap_in_use() - before >= block.nbytes();
}

const check ahead("layouts: optimize builds them, and nbytes counts them", where::on_the_host, [] {
  const triples a = mesh(24, 3);
  const bool counted = heap_is_counted();
  for (const forced& use : kernels()) {
    if (use.width > 37) continue;
    const mezzo::optimize_options product{.columns = use.width, .dtype = use.b};
    std::ignore = optimize(use.store(a), product);  // It may start threads, which take memory.
    const sparse_matrix stored = use.store(a);
    const std::int64_t bare = stored.nbytes();
    const std::int64_t before = heap_in_use();
    const sparse_matrix built = optimize(stored, product);
    const std::int64_t taken = heap_in_use() - before;
    const std::int64_t added = built.nbytes() - bare;
    require(added >= stored.nnz(), use.name, " adds only ", added, " bytes");
    // The allocator has headers, and counts as in use the small blocks that it has set aside.
    require(!counted || std::abs(taken - added) <= (added / 50) + 16'384, use.name, " at ",
            use.width, " columns took ", taken, " bytes, but nbytes grew by ", added);
    require_exact_in(use, built, a);
    require(built.layout() == use.name && built.nbytes() == bare + added, use.name,
            " was not finished by optimize");
  }
});

const check no_values("layouts: slices of ones hold no values", where::on_the_host, [] {
  const auto added_by = [](const triples& a) {
    const sparse_matrix stored = forced{"slices"}.store(a);
    const std::int64_t bare = stored.nbytes();
    return optimize(stored).nbytes() - bare;
  };
  const triples a = ragged(500, 500, 20);
  const std::int64_t saved = added_by(a) - added_by(with_all_values(a, 1));
  require(saved >= 2 * std::ssize(a.values), "ones save only ", saved, " bytes");
});

const check measured("layouts: optimize can measure them", where::on_the_host, [] {
  const triples a = mesh(9, 3);
  const sparse_matrix stored = forced{"auto"}.store(a);
  const std::vector<string_view> known = mezzo::sparse_layouts();
  for (const std::int64_t width : {1, 4, 32}) {
    const dtype b = any_of(float_types);
    const sparse_matrix best = optimize(stored, {.columns = width, .dtype = b, .measure = true});
    require(std::ranges::count(known, best.layout()) == 1 && stored.layout() == "auto",
            "measuring gave '", best.layout(), "', and left '", stored.layout(), "'");
    const std::int64_t held = best.nbytes();
    const product_case with{.width = width, .b = b, .c = b};
    require_in(require_exact(best, a, with), best.layout());
    require(best.nbytes() == held, best.layout(), " was not kept after it was measured");
    const triples renewed = with_small_values(a);
    require_in(require_exact(best.with_values(renewed.values), renewed, with), best.layout());
  }
});

const check only_rows("layouts: rows add almost nothing", where::on_the_host, [] {
  const triples a = mesh(24, 3);
  const sparse_matrix stored = forced{"rows"}.store(a);
  const std::int64_t bare = stored.nbytes();
  for (const std::int64_t width : {1, 4, 64}) {
    require_in(require_exact(stored, a, {.width = width}), "rows");
  }
  require(stored.nbytes() - bare <= bare / 50, "it grew from ", bare, " to ", stored.nbytes());
});

const check planned("layouts: the planner takes the obvious one", where::on_the_host, [] {
  const auto require_choice = [](const triples& a, std::int64_t width, string_view wanted) {
    const sparse_matrix stored = a.stored_as(dtype::f16);
    const std::int64_t bare = stored.nbytes();
    require(layout_for(stored, width) == wanted, a.rows, "x", a.columns, " at ", width,
            " columns gets ", layout_for(stored, width), ", not ", wanted);
    require_in(require_exact(stored, a, {.width = width}), wanted);
    const double added = static_cast<double>(stored.nbytes() - bare) / a.values.size();
    require(added <= 8.5, wanted, " adds ", added, " bytes an entry");
  };
  const triples graph = ragged(10'000, 10'000, 16);
  require_choice(banded(10'000, 10'000, {-100, -1, 0, 1, 100}), 1, "diagonals");
  require_choice(mesh(100, 1), 1, "diagonals");
  require_choice(graph, 1, "slices");
  require_choice(graph, 64, "rows");
  require_choice(pruned(256, 1024, 30), 64, "panels");
  require_choice(mesh(25, 6), 32, "tiles");
});

}  // namespace
}  // namespace conformance
