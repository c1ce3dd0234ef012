// A layout's padding never shows: in infinities and NaNs, past an array, or in the overflow error.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "sparse_forced.hpp"

namespace conformance {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

/// Puts an infinity or a NaN in each of some rows of B in turn.
void require_contained(const forced& use, const triples& a, const std::vector<std::int64_t>& rows) {
  const sparse_matrix stored = use.store(a);
  dense b = small_operand(use, a.columns);
  const dense finite = exact_product(a, b, use.sums());
  dense wanted(use.sums(), a.rows, use.width);
  for (const std::int64_t row : rows) {
    const double special = any_of(std::array{endless, -endless, std::nan("")});
    std::vector<double> added(a.rows);
    for (std::size_t e = 0; e < a.values.size(); ++e) {
      if (a.column_indices[e] == row) added[a.row_indices[e]] += a.values[e] * special;
    }
    // One column is spared, unless it is the only one.
    const std::int64_t spared = use.width > 1 ? random_integer(0, use.width - 1) : -1;
    wanted.fill([&](auto i, auto j) { return finite.get(i, j) + (j == spared ? 0 : added[i]); });
    std::vector<double> held(use.width);
    for (std::int64_t j = 0; j < use.width; ++j) {
      held[j] = b.get(row, j);
      if (j != spared) b.set(row, j, special);
    }
    require_result(use, stored, b, wanted, {}, special, " in row ", row, " of b");
    for (std::int64_t j = 0; j < use.width; ++j) b.set(row, j, held[j]);
  }
}

const check contained("layouts: an infinity or NaN in B does not leak", where::on_the_host, [] {
  for (const triples& a :
       {assorted(37, 45), pruned(7, 530, 20), with_all_values(assorted(21, 33), 1)}) {
    std::vector<std::int64_t> rows(a.columns);
    std::iota(rows.begin(), rows.end(), 0);
    for (const forced& use : kernels()) require_contained(use, a, rows);
  }
});

const check contained_far("layouts: no leak from long or wide rows", where::on_the_host, [] {
  std::vector<triples> structures = with_long_rows();
  structures.push_back(with_wide_spans().back());
  for (const triples& a : structures) {
    const auto [least, most] = std::ranges::minmax(a.column_indices);
    std::vector<std::int64_t> rows{least, most, any_of(a.column_indices), any_of(a.column_indices)};
    if (least > 0) rows.push_back(0);
    for (const forced& use : kernels()) {
      if (is_affordable(a, use)) require_contained(use, a, rows);
    }
  }
});

const check special_a("layouts: infinities and NaNs in A", where::on_the_host, [] {
  triples a = assorted();
  a.values.front() = endless;
  a.values[a.values.size() / 2] = std::nan("");
  a.values.back() = -endless;
  for (const forced& use : kernels()) {
    const dense b = small_operand(use, a.columns);
    require_result(use, use.store(a, use.b), b, exact_product(a, b, use.b),
                   {.refuse_overflow = true}, "with special values");
  }
});

/// A row-major matrix that starts or ends at a page which may not be touched.
class fenced {
 public:
  fenced(dtype type, std::int64_t rows, std::int64_t columns, bool at_the_end) {
    const std::int64_t page = sysconf(_SC_PAGESIZE);
    const std::int64_t bytes = rows * columns * size_of(type);
    const std::int64_t room = (bytes + page - 1) / page * page;
    length_ = room + (2 * page);
    mapping_ = mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping_ != MAP_FAILED, "mmap failed");
    std::byte* first = static_cast<std::byte*>(mapping_) + page;
    require(mprotect(first, room, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
    view_ =
        mezzo::view(first + (at_the_end ? room - bytes : 0), type, {rows, columns}, {columns, 1});
  }
  fenced(const fenced&) = delete;
  fenced& operator=(const fenced&) = delete;
  ~fenced() { munmap(mapping_, length_); }

  [[nodiscard]] const mezzo::view& view() const { return view_; }

 private:
  void* mapping_ = nullptr;
  std::size_t length_ = 0;
  mezzo::view view_;
};

// AddressSanitizer does not see a masked load or a gather, but the processor does.
const check fences("layouts: B and C against guard pages", where::on_the_host, [] {
  for (const triples& a : {banded(51, 45, {-44, -16, -1, 0, 1, 20, 44}), pruned(19, 32, 100),
                           assorted(), pruned(7, 530, 20), with_long_rows().at(1)}) {
    for (const forced& use : kernels()) {
      const sparse_matrix stored = use.store(a);
      const dense b = small_operand(use, a.columns);
      const dtype type = any_of(std::array{use.b, use.sums()});
      const dense wanted = exact_product(a, b, type);
      for (const bool at_the_end : {false, true}) {
        const fenced operand(use.b, a.columns, use.width, at_the_end);
        const fenced result(type, a.rows, use.width, at_the_end);
        convert(b.view(), operand.view());
        matmul_report ran;
        matmul(stored, operand.view(), result.view(), {.report = &ran});
        require_ran(use, stored, type, ran);
        const dense c(type, a.rows, use.width);
        convert(result.view(), c.view());
        require_same(c, wanted, use.width, " columns (", ran.kernel, ")");
      }
    }
  }
});

// One large element of B fits the result, and two that meet in a row do not.
void require_refusals(const forced& use, const triples& a, std::int64_t row) {
  const sparse_matrix stored = use.store(a, use.b);
  const double large = use.b == dtype::f16 ? 0x1p15 : 0x1p127;
  for (const double second : {0.0, large, endless}) {
    dense b(use.b, a.columns, use.width);
    b.fill([](auto...) { return 0.0; });
    const std::int64_t column =
        row == a.rows - 1 ? use.width - 1 : random_integer(0, use.width - 1);
    b.set(row, column, large);
    b.set(row + 1, column, second);
    matmul_report ran;
    bool refused = false;
    try {
      std::ignore = matmul(stored, b.view(), {.report = &ran});
    } catch (const mezzo::overflow_error&) {
      refused = true;
    }
    require(refused == (second == large), large, " and ", second, " in row ", row, " at ",
            use.width, " columns of ", name(use.b), " in ", use.name, " were ",
            refused ? "refused" : "accepted");
    require_result(use, stored, b, exact_product(a, b, use.b), {}, "in a named type");
    if (!refused) require_ran(use, stored, use.b, ran);
  }
}

const check refusals("layouts: the overflow error", where::on_the_host, [] {
  for (const double value : {1.0, 1.5}) {
    const triples a = with_all_values(banded(53, 54, {0, 1}), value);
    for (const forced& use : kernels()) {
      if (use.b == dtype::f64) continue;  // No type is wider, so it keeps IEEE's infinity.
      for (const std::int64_t row : {0, 20, 52}) require_refusals(use, a, row);
    }
  }
});

}  // namespace
}  // namespace conformance
