// Each of the CPU's layouts, forced by name, and the planner that chooses among them.
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>

#include "sparse_structures.hpp"

namespace conformance {
namespace {

using mezzo::matmul_report;
using mezzo::sparse_matrix;
using std::string_view;

constexpr std::array<string_view, 5> built_layouts{"diagonals", "windows", "slices", "panels",
                                                   "tiles"};
constexpr std::array narrow_sum_types{dtype::f16, dtype::bf16, dtype::f32};
constexpr double endless = std::numeric_limits<double>::infinity();

/// A layout, and a product to ask of it.
struct forced {
  string_view name;
  std::int64_t width = 1;
  dtype b = dtype::f16;

  [[nodiscard]] dtype sums() const { return result_type(b, dtype::f32); }
  [[nodiscard]] bool is_wide() const { return name == "panels" || name == "tiles"; }

  /// Where a kernel is promised, for a real matrix. A layout may have others.
  [[nodiscard]] bool has_kernel(dtype sum_type) const {
    if (size_of(b) == 1) return false;
    if (is_wide()) return width >= 16;
    if (is_complex(sum_type)) return false;
    const bool doubles = sum_type == dtype::f64;
    if (name == "slices") return width <= (doubles ? 8 : 16);
    if (name == "diagonals") return width <= (doubles ? 1 : 8);
    return mezzo::instruction_set() == "avx512" && !doubles && width <= 8;
  }

  [[nodiscard]] sparse_matrix store(const triples& a, dtype type = dtype::f16) const {
    return a.stored_with(
        {.dtype = type, .repeats = mezzo::repeats::keep, .layout = std::string(name)});
  }
};

/// For each layout, products that reach its kernels: every type at its narrowest, and some type at
/// each of a few other widths.
std::vector<forced> kernels() {
  std::vector<forced> all;
  for (const string_view name : built_layouts) {
    const bool wide = forced{name}.is_wide();
    for (const dtype b : float_types) all.push_back({name, wide ? 16 : 1, b});
    for (const int width : wide ? std::vector{37, 64, 131} : std::vector{2, 4, 7, 8, 16}) {
      all.push_back({name, width, any_of(float_types)});
      if (!all.back().has_kernel(all.back().sums())) all.back().b = any_of(narrow_sum_types);
    }
  }
  std::erase_if(all, [](const forced& each) { return !each.has_kernel(each.sums()); });
  return all;
}

bool ran_in(const matmul_report& ran, string_view layout_name) {
  return ran.kernel.find(" in " + std::string(layout_name) + ",") != std::string::npos;
}

void require_in(const matmul_report& ran, string_view layout_name) {
  require(ran_in(ran, layout_name), "'", ran.kernel, "' is not in ", layout_name);
}

/// The layout ran if it has a kernel, and otherwise it or the rows did.
void require_ran(const forced& use, const sparse_matrix& a, dtype c, const matmul_report& ran) {
  const bool needs_columns = use.name == "diagonals" || use.name == "windows";
  const bool promised = a.nnz() > 0 && (!needs_columns || a.columns() >= 32) &&
                        use.has_kernel(result_type(result_type(use.sums(), a.dtype()), c));
  require(ran_in(ran, use.name) || (!promised && ran_in(ran, "rows")), a.rows(), "x", a.columns(),
          " ", name(a.dtype()), " times ", use.width, " columns of ", name(use.b), " ran '",
          ran.kernel, "', not ", use.name);
}

/// `with` gives all but the width and the type of B.
matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a,
                               product_case with) {
  with.width = use.width;
  with.b = use.b;
  matmul_report ran = require_exact(stored, a, with);
  require_ran(use, stored, with.c, ran);
  return ran;
}

/// Into B's type or the sums', since a kernel may store those in different ways.
matmul_report require_exact_in(const forced& use, const sparse_matrix& stored, const triples& a) {
  return require_exact_in(use, stored, a, {.c = any_of(std::array{use.b, use.sums()})});
}

dense small_operand(const forced& use, std::int64_t rows) {
  dense b(use.b, rows, use.width, layout::tight);
  b.fill([](auto...) { return static_cast<double>(random_integer(-9, 9)); });
  return b;
}

dense exact_product(const triples& a, const dense& b, dtype type) {
  const std::vector<double> sums = reference_product(a, b);
  dense wanted(type, a.rows, b.columns());
  wanted.fill([&](auto i, auto j) { return sums[(i * b.columns()) + j]; });
  return wanted;
}

/// Multiplies into a result like `wanted`, and demands its bits.
template <class... Parts>
void require_result(const forced& use, const sparse_matrix& a, const dense& b, const dense& wanted,
                    mezzo::matmul_options options, const Parts&... description) {
  const dense c(wanted.view().dtype(), a.rows(), use.width);
  matmul_report ran;
  options.report = &ran;
  matmul(a, b.view(), c.view(), options);
  require_ran(use, a, c.view().dtype(), ran);
  require_same(c, wanted, a.rows(), "x", a.columns(), " times ", use.width, " columns (",
               ran.kernel, "), ", description...);
}

/// Filling B takes most of a test's time, so the widest matrices meet only the narrower operands.
bool is_affordable(const triples& a, const forced& use) {
  return a.columns * use.width < 300'000 || (use.width == 16 && use.b == dtype::f16);
}

void require_exact_on(const std::vector<triples>& structures) {
  for (const triples& a : structures) {
    for (const forced& use : kernels()) {
      if (is_affordable(a, use)) require_exact_in(use, use.store(a), a);
    }
  }
}

const check listed("layouts: the list of them", where::on_the_host, [] {
  std::vector<string_view> wanted{"rows"};
  wanted.insert(wanted.end(), built_layouts.begin(), built_layouts.end());
  const std::vector<string_view> got = mezzo::sparse_layouts();
  require(got.at(0) == "rows" && std::ranges::is_permutation(got, wanted),
          "sparse_layouts() is not the list that is tested");
});

const check awkward("layouts: awkward structures", where::on_the_host,
                    [] { require_exact_on(awkward_structures()); });

const check long_rows("layouts: long rows", where::on_the_host,
                      [] { require_exact_on(with_long_rows()); });

const check wide_spans("layouts: wide spans of columns", where::on_the_host,
                       [] { require_exact_on(with_wide_spans()); });

const check row_counts("layouts: every count of rows in the last group", where::on_the_host, [] {
  for (std::int64_t rows = 1; rows <= 33; ++rows) {
    const triples a = assorted(rows, 32 + (rows % 5));
    for (const forced& use : kernels()) require_exact_in(use, use.store(a), a);
  }
});

// One matrix meets every width, so whatever it keeps from one product must suit the next.
const check every_width("layouts: every width and operand type", where::on_the_host, [] {
  std::vector<std::int64_t> widths{23, 31, 32, 33, 47, 48, 63, 64, 65, 95, 97, 127, 128, 129, 257};
  for (std::int64_t width = 1; width <= 17; ++width) widths.push_back(width);
  const triples a = assorted(29, 41);
  for (const string_view layout_name : built_layouts) {
    const sparse_matrix stored = forced{layout_name}.store(a);
    for (const std::int64_t width : widths) {
      for (const dtype b : float_types) {
        const forced use{layout_name, width, b};
        if (width > 33 && !use.is_wide()) continue;
        require_in(require_exact_in(use, stored, a), layout_for(stored, width, b));
      }
    }
  }
});

const check every_type("layouts: any types of A, B and C", where::on_the_host, [] {
  const std::vector<dtype> types = types_where(mezzo::is_product_type);
  const triples a = assorted(29, 41);
  for (forced use : kernels()) {
    for (const dtype type : types) {
      if (is_complex(type)) continue;
      require_exact_in(use, use.store(a, type), a);
    }
    const sparse_matrix stored = use.store(a);
    for (const dtype c : types) require_exact_in(use, stored, a, {.c = c});
    if (use.b != dtype::f16) continue;
    for (const dtype b : types) {
      use.b = b;
      require_exact_in(use, stored, a, {.c = use.sums()});
    }
  }
});

const check complex_b("layouts: complex operands", where::on_the_host, [] {
  const triples a = assorted();
  for (const string_view layout_name : {"panels", "tiles"}) {
    for (const std::int64_t width : {16, 21, 67}) {
      for (const dtype b : complex_types) {
        const forced use{layout_name, width, b};
        require_exact_in(use, use.store(a), a);
        require_exact_in(use, use.store(a), a,
                         {.c = use.sums(),
                          .alpha = {0.5, -2},
                          .beta = {1, 1},
                          .conjugate_b = random_integer(0, 1) == 1,
                          .conjugate_c = random_integer(0, 1) == 1});
      }
    }
  }
});

const check strided("layouts: transposes, strides and scalars", where::on_the_host, [] {
  for (const forced& use : kernels()) {
    for (std::size_t i = 0; i < layouts.size(); ++i) {
      const triples a =
          i == 3 ? with_small_values(with_row_lengths({3, 2100, 0, 200, 5}, 2100)) : assorted();
      const form how = any_of(forms);
      require_exact_in(
          use, how == form::direct ? use.store(a) : transposed(use.store(a.transposed())), a,
          {.c = any_of(std::array{use.b, use.sums()}),
           .b_layout = layouts.at(i),
           .c_layout = any_of(layouts),
           .alpha = any_of(std::array{1.0, -0.5}),
           .beta = any_of(std::array{0.0, 0.0, 2.0}),
           .how = how});
    }
  }
});

const check large_c("layouts: results that leave the cache", where::on_the_host, [] {
  const triples a = banded(19'001, 64, {-18'990, -9'000, -1, 0, 1});
  const dense b = small_operand({"", 224}, a.columns);
  const dense wanted = exact_product(a, b, dtype::f16);
  for (const string_view layout_name : {"panels", "tiles"}) {
    const forced use{layout_name, b.columns()};
    require_result(use, use.store(a), b, wanted, {}, "a large result");
  }
});

const check means("layouts: the mean", where::on_the_host, [] {
  for (const triples& a : {assorted(), with_all_values(assorted(), 1), with_long_rows().at(1)}) {
    std::vector<double> lengths(a.rows);
    for (const std::int64_t row : a.row_indices) ++lengths[row];
    for (const forced& use : kernels()) {
      const dense b = small_operand(use, a.columns);
      const dense sums = exact_product(a, b, dtype::f64);
      dense wanted(any_of(std::array{use.b, use.sums()}), a.rows, use.width);
      wanted.fill([&](auto i, auto j) {
        return 2 * round_to(use.sums(), sums.get(i, j) / std::max(lengths[i], 1.0));
      });
      require_result(use, use.store(a), b, wanted, {.alpha = 2, .reduce = mezzo::aggregation::mean},
                     "the mean");
    }
  }
});

// B undoes the columns' sizes, so each row's terms are small integers times one power of two.
const check scales("layouts: scaled matrices", where::on_the_host, [] {
  for (const triples& pattern : {assorted(), with_all_values(assorted(), 1), with_hubs()}) {
    std::vector<double> row_sizes(pattern.rows);
    std::vector<double> column_sizes(pattern.columns);
    for (double& each : row_sizes) each = std::exp2(random_integer(-40, 40));
    for (double& each : column_sizes) each = std::exp2(random_integer(-4, 4));
    triples a = pattern;
    for (std::size_t e = 0; e < a.values.size(); ++e) {
      a.values[e] *= row_sizes[a.row_indices[e]] * column_sizes[a.column_indices[e]];
    }
    for (const forced& use : kernels()) {
      if (!is_affordable(a, use)) continue;
      dense b = small_operand(use, a.columns);
      b.fill([&](auto i, auto j) { return b.get(i, j) / column_sizes[i]; });
      const dense wanted = exact_product(a, b, use.sums());
      const sparse_matrix chosen = use.store(a);
      require(chosen.scaled(), "the matrix has no scales");
      require_result(use, chosen, b, wanted, {}, "with chosen scales");
      const sparse_matrix given = transposed(a.transposed().stored_with({
          .dtype = any_of(std::array{dtype::f16, dtype::bf16, dtype::f8e4m3fn}),
          .row_scales = column_sizes,
          .column_scales = row_sizes,
          .layout = std::string(use.name),
      }));
      require_result(use, given, b, wanted, {}, "with given scales");
    }
  }
});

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

// Where the processor has a bf16 dot product, panels use it. It must not flush or overflow unseen.
const check pairs("layouts: bf16 panels give the bits of FMAs", where::on_the_host, [] {
  const triples usual = with_real_values(pruned(37, 300, 20), false);
  for (const auto& [a_size, b_size] :
       {std::pair{1.0, 1.0}, {0x1p-70, 0x1p-65}, {0x1p40, 0x1p-130}, {0x1p-130, 0x1p40}}) {
    triples a = usual;
    for (double& value : a.values) value = round_to(dtype::bf16, value * a_size);
    const sparse_matrix stored =
        a.stored_with({.dtype = dtype::bf16, .scaling = mezzo::scaling::none, .layout = "panels"});
    for (const std::int64_t width : {32, 64, 100}) {
      const forced use{"panels", width, dtype::bf16};
      dense b(use.b, a.columns, width);
      b.fill([size = b_size](auto...) { return random_real() * size; });
      const dense wide(dtype::f32, a.columns, width);
      convert(b.view(), wide.view());
      const dense wanted(dtype::f32, a.rows, width);
      matmul(stored, wide.view(), wanted.view());
      require_result(use, stored, b, wanted, {}, "with sizes ", a_size, " and ", b_size);
    }
  }
});

// Equal terms round the same way, so one chain of 16,000 additions would be off by 1.5e-4.
const check chains("layouts: long rows are summed in short chains", where::on_the_host, [] {
  for (const std::int64_t length : {16'000, 60'000}) {
    const triples a =
        with_all_values(with_row_lengths(std::vector<std::int64_t>(8, length), length), 1);
    for (const string_view layout_name : built_layouts) {
      const sparse_matrix stored = forced{layout_name}.store(a);
      for (const std::int64_t width : {1, 8, 16}) {
        dense b(dtype::f32, length, width);
        b.fill([](auto...) { return 0.1; });
        const dense c(dtype::f32, a.rows, width);
        matmul(stored, b.view(), c.view());
        const double error =
            std::abs((c.get(3, 0) / (b.get(0, 0) * static_cast<double>(length))) - 1);
        require(error < 2e-5, layout_name, " is off by ", error, " at ", width, " columns");
      }
    }
  }
});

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

const check refills("layouts: new values refill them", where::on_the_host, [] {
  for (const triples& a : {assorted(), with_long_rows().at(1), ragged(150, 90, 20)}) {
    for (const forced& use : kernels()) {
      const bool flip = random_integer(0, 1) == 1;
      const sparse_matrix first = flip ? transposed(use.store(a.transposed())) : use.store(a);
      const triples b = with_small_values(a);
      const triples c = with_small_values(a);
      const std::int64_t bare = first.with_values(b.values).nbytes();
      require_exact_in(use, first, a);
      const sparse_matrix second = first.with_values(b.values);
      require(second.nbytes() > bare, use.name, " shares nothing with new values");
      require_exact_in(use, second, b);
      const std::int64_t held = second.nbytes();
      const sparse_matrix third = second.with_values(c.values);
      require_exact_in(use, third, c);
      require(third.nbytes() == held && second.nbytes() == held, use.name, " held ", held,
              " bytes, and after more new values ", second.nbytes(), " and ", third.nbytes());
      require_exact_in(use, second, b);
      require_exact_in(use, first, a);
    }
  }
});

const check other_kinds("layouts: new values of another kind", where::on_the_host, [] {
  const triples ones = with_all_values(assorted(), 1);
  const triples usual = with_small_values(ones);
  triples huge = usual;
  for (double& value : huge.values) value *= 0x1p30;
  using step = std::pair<const triples*, dtype>;
  for (const forced& use : kernels()) {
    sparse_matrix stored = use.store(ones);
    require_exact_in(use, stored, ones);
    for (const auto& [a, type] : {step{&usual, dtype::f16},
                                  {&huge, dtype::f16},
                                  {&usual, dtype::f32},
                                  {&ones, dtype::bf16},
                                  {&usual, dtype::f8e5m2}}) {
      stored = stored.with_values(a->values, {.dtype = type});
      require_exact_in(use, stored, *a, {.c = use.sums()});
    }
  }
});

dense real_operand(const forced& use, std::int64_t rows) {
  dense b(use.b, rows, use.width);
  b.fill([](auto...) { return random_real(); });
  return b;
}

/// Large enough for several threads, with a row in pieces and one that stands out.
triples with_rounding() {
  triples a = banded(2200, 2200, {-50, -49, -48, -2, -1, 0, 1, 2, 3, 48, 49, 50});
  for (std::int64_t j = 0; j < 2200; ++j) a.add(j < 2100 ? 700 : 1500, j, 0);
  for (std::int64_t j = 0; j < 300; ++j) a.add(1900, 7 * j, 0);
  return with_real_values(a, false);
}

// The second matrix has also served another width.
const check steady("layouts: same bits for any threads or alignment", where::on_the_host, [] {
  const triples a = with_rounding();
  for (const forced& use : kernels()) {
    if (use.width > 64) continue;
    const dense b = real_operand(use, a.columns);
    const dense first(use.sums(), a.rows, use.width);
    mezzo::set_num_threads(1);
    matmul(use.store(a), b.view(), first.view());
    mezzo::set_num_threads(static_cast<int>(random_integer(2, 5)));
    const sparse_matrix used = transposed(use.store(a.transposed()));
    std::ignore = optimize(used, {.columns = use.is_wide() ? 128 : 3});
    for (const layout order : {layout::offset, any_of(layouts)}) {
      const dense moved(use.b, a.columns, use.width, order);
      convert(b.view(), moved.view());
      const dense again(use.sums(), a.rows, use.width, order);
      matmul_report ran;
      matmul(used, moved.view(), again.view(), {.report = &ran});
      require_ran(use, used, use.sums(), ran);
      require_same(again, first, use.width, " columns, ", order, " (", ran.kernel, ")");
    }
  }
});

const check in_rows("layouts: reproducible sums, max and min ignore them", where::on_the_host, [] {
  const triples a = with_real_values(assorted(), false);
  const sparse_matrix plain = forced{"rows"}.store(a);
  using mezzo::aggregation;
  for (const forced& use : kernels()) {
    const sparse_matrix stored = optimize(use.store(a), {.columns = use.width, .dtype = use.b});
    const dense b = real_operand(use, a.columns);
    for (const aggregation how : {aggregation::sum, aggregation::max, aggregation::min}) {
      const dense wanted(use.sums(), a.rows, use.width);
      const dense c(use.sums(), a.rows, use.width);
      matmul_report ran;
      const mezzo::matmul_options options{
          .reproducible = how == aggregation::sum, .reduce = how, .report = &ran};
      matmul(plain, b.view(), wanted.view(), options);
      matmul(stored, b.view(), c.view(), options);
      require_in(ran, "rows");
      require_same(c, wanted, name(how), " in ", use.name, " at ", use.width, " columns");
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
