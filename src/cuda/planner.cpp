// Queues all the steps of a plan before it waits. Each plan has one block of temporary memory, one
// call that clears part of it, and one read-back.
#include "cuda/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "core/scratch_layout.hpp"
#include "cuda/kernels/plan_arguments.hpp"
#include "cuda/kernels/sort.hpp"
#include "cuda/operands.hpp"
#include "sparse/numbers.hpp"
#include "sparse/scaling/row_blocks.hpp"
#include "sparse/scaling/store.hpp"

namespace mezzo::cuda {
namespace {

using gpu::index;
using gpu::resident;

template <class T>
T* writable(const resident<T>& items) {
  return reinterpret_cast<T*>(items.memory.get());
}

template <class T>
resident<T> room_for(const session& on, std::int64_t size) {
  if (size == 0) return {};
  return {on.memory().allocate(size * std::int64_t{sizeof(T)}), size};
}

/// Elements that lie in a larger block, which they keep alive.
template <class T>
resident<T> part_of_block(const core::device_memory& block, std::int64_t offset,
                          std::int64_t size) {
  if (size == 0) return {};
  return {core::device_memory(block, block.get() + offset), size};
}

template <class Arguments>
void run(const session& on, cudaError_t (*kernel)(const kernels::grid&, const Arguments&),
         std::int64_t threads, const std::type_identity_t<Arguments>& arguments) {
  if (threads > 0) check_launch(kernel(grid_for(on, threads), arguments));
}

int bits_below(std::int64_t limit) {
  return limit > 1 ? static_cast<int>(std::bit_width<std::uint64_t>(limit - 1)) : 0;
}

/// The temporary memory of one plan. Call `add` or `add_zeros` for every part, and then `start`.
class plan_scratch {
 public:
  template <class T>
  struct part {
    std::int64_t offset;
    bool cleared;
  };

  explicit plan_scratch(const session& on) : on_(on) { on.memory().check_may_wait(); }

  template <class T>
  part<T> add(std::int64_t size) {
    return {others_.add(size * std::int64_t{sizeof(T)}), false};
  }
  template <class T>
  part<T> add_zeros(std::int64_t size) {
    return {zeros_.add(size * std::int64_t{sizeof(T)}), true};
  }

  /// A stream never frees its scratch, so a plan that exceeds the budget allocates its own memory.
  void start() {
    const std::int64_t bytes = zeros_.bytes() + others_.bytes();
    if (bytes > on_.scratch_budget()) own_ = on_.memory().allocate(bytes);
    base_ = own_ ? own_.get() : on_.scratch(bytes);
    on_.memory().clear(base_, zeros_.bytes());
  }

  template <class T>
  T* operator[](part<T> where) const {
    return reinterpret_cast<T*>(base_ + (where.cleared ? 0 : zeros_.bytes()) + where.offset);
  }

  [[nodiscard]] kernels::summary* found() const { return (*this)[summary_]; }

  [[nodiscard]] kernels::summary read_back() const {
    kernels::summary result{};
    on_.memory().download(found(), &result, sizeof result);
    return result;
  }

 private:
  const session& on_;
  core::scratch_layout zeros_;
  core::scratch_layout others_;
  part<kernels::summary> summary_ = add_zeros<kernels::summary>(1);
  core::device_memory own_;
  std::byte* base_ = nullptr;
};

/// Sorts the keys of a matrix or of its transpose, and builds the layout of runs from them.
class layout_builder {
 public:
  enum class order : std::uint8_t { any, by_column, sorted };

  layout_builder(const session& on, plan_scratch& scratch, std::int64_t rows, std::int64_t columns,
                 std::int64_t count, order given)
      : on_(on),
        scratch_(scratch),
        count_(count),
        column_bits_(bits_below(columns)),
        first_bit_(given == order::by_column ? column_bits_ : 0),
        end_bit_(given == order::sorted || count < 2 ? first_bit_
                                                     : column_bits_ + bits_below(rows)),
        table_{nullptr,
               nullptr,
               nullptr,
               rows,
               (count / gpu::longest_run) + 1,
               gpu::passes_for(count)},
        most_runs_(rows + (count / gpu::longest_run)),
        library_bytes_(library_bytes()) {}

  [[nodiscard]] kernels::keyed keys() const {
    return {scratch_[keys_], scratch_[numbers_], column_bits_};
  }

  /// Call after the keys are written. Repeats are summed if `starts` is not null. The returned list
  /// may end with empty runs.
  kernels::run_terms build(index* sources, index* starts) {
    block_ = on_.memory().allocate(kept_.bytes());
    auto* const columns = reinterpret_cast<index*>(block_.get() + columns_at_);
    auto* const runs = reinterpret_cast<gpu::run*>(block_.get() + runs_at_);
    auto* const joins = reinterpret_cast<gpu::join*>(block_.get() + joins_at_);
    table_.counts = scratch_[counts_];
    table_.row_offsets = scratch_[row_offsets_];
    table_.cell_rows = scratch_[cell_rows_];

    kernels::temporary_storage library{scratch_[library_], library_bytes_};
    kernels::pairs all{scratch_[keys_], scratch_[numbers_], scratch_[spare_keys_],
                       scratch_[spare_numbers_], count_};
    sort(library, all);
    index* const terms_before = starts != nullptr ? all.spare_numbers : nullptr;
    if (starts != nullptr) {
      run(on_, kernels::mark_terms, count_ + 1, {all.keys, count_, terms_before});
      scan(library, terms_before, count_ + 1);
    }
    run(on_, kernels::write_terms, std::max(count_, table_.rows),
        {{all.keys, all.numbers, column_bits_},
         count_,
         terms_before,
         columns,
         sources,
         starts,
         table_,
         scratch_.found()});
    scan(library, table_.counts, table_.size());
    if (most_runs_ > 0) {
      check_launch(kernels::cut_runs({dim3(core::divide_up(most_runs_, gpu::run_window)),
                                      kernels::window_threads, on_.stream()},
                                     {table_, runs, most_runs_, joins, scratch_.found()}));
    }
    run(on_, kernels::count_column_groups, stretches_ * sampling::stretch,
        {columns, stretches_, scratch_[bitmaps_], scratch_.found()});
    return {runs, most_runs_, columns, sources, starts};
  }

  [[nodiscard]] gpu::resident_runs layout(const kernels::summary& found) const {
    gpu::resident_runs result{part_of_block<gpu::run>(block_, runs_at_, found.runs),
                              {},
                              found.slots,
                              part_of_block<index>(block_, columns_at_, found.nnz),
                              scatter(found)};
    for (std::int64_t offset = joins_at_; const std::uint32_t joins : found.joins) {
      if (joins == 0) break;
      result.passes.push_back(part_of_block<gpu::join>(block_, offset, joins));
      offset += result.passes.back().nbytes();
    }
    return result;
  }

 private:
  using sampling = kernels::scatter_arguments;

  [[nodiscard]] double scatter(const kernels::summary& found) const {
    const std::int64_t sampled = stretches_ * std::min<std::int64_t>(found.nnz, sampling::stretch);
    return found.column_groups / static_cast<double>(std::max<std::int64_t>(sampled, 1));
  }

  void sort(kernels::temporary_storage& library, kernels::pairs& all) const {
    if (first_bit_ == end_bit_) return;
    check(kernels::sort(library, all, first_bit_, end_bit_, on_.stream()), "sort entries");
  }

  void scan(kernels::temporary_storage& library, index* numbers, std::int64_t size) const {
    check(kernels::scan(library, numbers, static_cast<int>(size), on_.stream()), "count entries");
  }

  [[nodiscard]] std::size_t library_bytes() const {
    kernels::temporary_storage to_sort;
    kernels::pairs none{nullptr, nullptr, nullptr, nullptr, count_};
    sort(to_sort, none);
    std::size_t most = to_sort.bytes;
    for (const std::int64_t size : {count_ + 1, table_.size()}) {
      kernels::temporary_storage to_scan;
      scan(to_scan, nullptr, size);
      most = std::max(most, to_scan.bytes);
    }
    return most;
  }

  /// An upper bound: pass p has at most one join for every longest_run * fan_in^p terms.
  [[nodiscard]] std::int64_t most_joins() const {
    std::int64_t joins = 0;
    for (std::int64_t sums = count_ / gpu::longest_run; sums > 0; sums /= gpu::join::fan_in) {
      joins += sums;
    }
    return joins;
  }

  const session& on_;
  plan_scratch& scratch_;
  std::int64_t count_;
  int column_bits_;
  int first_bit_;
  int end_bit_;
  kernels::run_counts table_;
  std::int64_t most_runs_;
  std::size_t library_bytes_;
  std::int64_t stretches_ =
      std::min<std::int64_t>(core::divide_up(count_, 8 * sampling::stretch), 8);

  plan_scratch::part<kernels::key> keys_ = scratch_.add<kernels::key>(count_);
  plan_scratch::part<kernels::key> spare_keys_ = scratch_.add<kernels::key>(count_);
  // Whichever of these two buffers the sort leaves spare is reused for the marks.
  plan_scratch::part<index> numbers_ = scratch_.add<index>(count_ + 1);
  plan_scratch::part<index> spare_numbers_ = scratch_.add<index>(count_ + 1);
  plan_scratch::part<index> counts_ = scratch_.add_zeros<index>(table_.size());
  plan_scratch::part<index> row_offsets_ = scratch_.add<index>(table_.rows + 1);
  plan_scratch::part<index> cell_rows_ = scratch_.add<index>(table_.cells);
  plan_scratch::part<std::uint32_t> bitmaps_ =
      scratch_.add_zeros<std::uint32_t>(stretches_ * sampling::table_words);
  plan_scratch::part<std::byte> library_ =
      scratch_.add<std::byte>(static_cast<std::int64_t>(library_bytes_));

  core::scratch_layout kept_;
  std::int64_t columns_at_ = kept_.add(count_ * std::int64_t{sizeof(index)});
  std::int64_t runs_at_ = kept_.add(most_runs_ * std::int64_t{sizeof(gpu::run)});
  std::int64_t joins_at_ = kept_.add(most_joins() * std::int64_t{sizeof(gpu::join)});
  core::device_memory block_;
};

class value_rounder {
 public:
  value_rounder(const session& on, plan_scratch& scratch, const sparse::outline& most,
                const gpu::given_values& given)
      : on_(on),
        scratch_(scratch),
        given_(given),
        tracks_excess_(given.may_underflow && !is_too_wide(most)),
        row_excess_(scratch.add_zeros<kernels::excess_error>(tracks_excess_ ? most.rows : 0)),
        column_excess_(scratch.add_zeros<kernels::excess_error>(tracks_excess_ ? most.columns : 0)),
        stored_(room_for<std::byte>(on, most.nnz * size_of(given.type))) {}

  void round(const kernels::run_terms& terms) const {
    if (stored_.size == 0) return;
    static_assert(kernels::excess_error_bits < sparse::unit_bits);
    const sparse::format_range format(given_.type);
    const int largest_loss = format.min_exponent - format.fraction_bits - 1;
    const kernels::store_arguments arguments{
        .terms = terms,
        .given = given_.numbers.data,
        .given_step = given_.numbers.row_step,
        .given_part = part_type(given_.numbers.type),
        .complex_given = is_complex(given_.numbers.type),
        .conjugate = given_.numbers.conjugate,
        .were_long_integers = given_.were_long_integers,
        .stored = writable(stored_),
        .stored_part = part_type(given_.type),
        .complex_stored = is_complex(given_.type),
        .roundoff = format.roundoff(),
        .tolerated = format.roundoff() * sparse::tolerated_share,
        .per_unit = tracks_excess_ ? std::ldexp(1.0, kernels::excess_error_bits - largest_loss) : 0,
        .row_excess = tracks_excess_ ? scratch_[row_excess_] : nullptr,
        .column_excess = tracks_excess_ ? scratch_[column_excess_] : nullptr,
        .found = scratch_.found()};
    const std::int64_t threads = terms.run_count * kernels::run_lanes;
    run(on_, kernels::round_values, threads, arguments);
    if (tracks_excess_) run(on_, kernels::subtract_tolerances, threads, arguments);
  }

  [[nodiscard]] std::optional<gpu::rounded_values> result(const kernels::summary& found,
                                                          std::int64_t nnz) const {
    if (found.has_unusual_value != 0 || found.over_tolerance != 0) return std::nullopt;
    return gpu::rounded_values{{stored_.memory, nnz * size_of(given_.type)}, found.underflows};
  }

 private:
  /// Whether an `excess_error` for each column would take more memory than the rest of the plan.
  static bool is_too_wide(const sparse::outline& matrix) {
    return matrix.columns > (4 * (matrix.rows + matrix.entries)) + (1 << 22);
  }

  const session& on_;
  const plan_scratch& scratch_;
  const gpu::given_values& given_;
  bool tracks_excess_;
  plan_scratch::part<kernels::excess_error> row_excess_;
  plan_scratch::part<kernels::excess_error> column_excess_;
  resident<std::byte> stored_;
};

kernels::integers integers_of(const core::const_matrix& column) {
  return {column.data, column.row_step, static_cast<int>(size_of(column.type)),
          visit(column.type, []<class T>(std::type_identity<T>) { return std::is_signed_v<T>; })};
}

kernels::run_terms terms_of(const gpu::resident_runs& layout, const gpu::resident_order& order) {
  return {layout.runs.data(), layout.runs.size, layout.column_indices.data(), order.sources.data(),
          order.starts.data()};
}

}  // namespace

std::optional<gpu::planned_matrix> planning_queue::assemble(const gpu::given_entries& entries,
                                                            const gpu::given_values& values) const {
  const session on(*this);
  const std::int64_t count = entries.column_indices.rows;
  const bool sums = entries.rule == repeats::sum && count > 1;
  sparse::outline made{entries.rows, entries.columns, count, count, false, false};
  plan_scratch scratch(on);
  layout_builder builder(on, scratch, made.rows, made.columns, count, layout_builder::order::any);
  const value_rounder rounder(on, scratch, made, values);
  gpu::resident_order order{room_for<index>(on, count), room_for<index>(on, sums ? count + 1 : 0)};
  scratch.start();
  run(on, kernels::read_entries, std::max(count, entries.compressed ? made.rows + 1 : 0),
      {integers_of(entries.row_indices), integers_of(entries.column_indices), entries.compressed,
       made.rows, made.columns, count, builder.keys(), scratch.found()});
  rounder.round(builder.build(writable(order.sources), writable(order.starts)));

  const kernels::summary found = scratch.read_back();
  if (found.has_bad_index != 0) return std::nullopt;
  made.nnz = found.nnz;
  made.has_map = found.is_reordered != 0 || made.sums_repeats();
  made.has_repeats = found.has_repeats != 0 && !sums;
  if (!made.has_map) order.sources = {};
  order.starts =
      made.sums_repeats() ? resident<index>{order.starts.memory, made.nnz + 1} : resident<index>{};
  order.spare_bytes =
      (count - made.nnz) * ((2 * std::int64_t{sizeof(index)}) + size_of(values.type));
  return gpu::planned_matrix{made, builder.layout(found), order, rounder.result(found, made.nnz)};
}

std::optional<gpu::rounded_values> planning_queue::store(const sparse::outline& matrix,
                                                         const gpu::resident_terms& terms,
                                                         const gpu::given_values& values) const {
  const session on(*this);
  plan_scratch scratch(on);
  const value_rounder rounder(on, scratch, matrix, values);
  scratch.start();
  rounder.round(terms_of(terms.layout, terms.order));
  return rounder.result(scratch.read_back(), matrix.nnz);
}

gpu::planned_transpose planning_queue::transpose(const sparse::outline& matrix,
                                                 const gpu::resident_runs& layout) const {
  const session on(*this);
  plan_scratch scratch(on);
  layout_builder builder(on, scratch, matrix.columns, matrix.rows, matrix.nnz,
                         layout_builder::order::by_column);
  const resident<index> sources = room_for<index>(on, matrix.nnz);
  scratch.start();
  run(on, kernels::rekey, layout.runs.size * kernels::run_lanes,
      {terms_of(layout, {}), true, builder.keys()});
  builder.build(writable(sources), nullptr);
  return {builder.layout(scratch.read_back()), sources};
}

gpu::resident_runs planning_queue::keep_repeats(const sparse::outline& matrix,
                                                const gpu::resident_terms& terms) const {
  const session on(*this);
  plan_scratch scratch(on);
  layout_builder builder(on, scratch, matrix.rows, matrix.columns, matrix.entries,
                         layout_builder::order::sorted);
  scratch.start();
  run(on, kernels::rekey, terms.layout.runs.size * kernels::run_lanes,
      {terms_of(terms.layout, terms.order), false, builder.keys()});
  builder.build(nullptr, nullptr);
  return builder.layout(scratch.read_back());
}

core::device_memory planning_queue::permuted(const std::byte* from, std::int64_t element_bytes,
                                             const resident<index>& sources) const {
  const session on(*this);
  check_may_wait();
  core::device_memory to = allocate(sources.size * element_bytes);
  run(on, kernels::permute, sources.size,
      {from, to.get(), sources.data(), sources.size, static_cast<int>(element_bytes)});
  return to;
}

resident<index> planning_queue::term_numbers(const gpu::resident_order& order) const {
  const session on(*this);
  check_may_wait();
  resident<index> numbers = room_for<index>(on, order.sources.size);
  run(on, kernels::number_terms, numbers.size,
      {order.sources.data(), order.starts.data(), numbers.size, order.starts.size - 1,
       writable(numbers)});
  return numbers;
}

}  // namespace mezzo::cuda
