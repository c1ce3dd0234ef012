// A row or column is damaged if its errors from underflow exceed its tolerance, which is `share` of
// the sum of its nonzeros' magnitudes.
#include "sparse/scaling/damage.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sparse/compact.hpp"
#include "sparse/scaling/row_blocks.hpp"

namespace mezzo::sparse {
namespace {

/// Marks a missing sample, in a column with fewer than two nonzeros.
constexpr std::uint32_t no_sample = ~0U;

column_samples sample_columns(const csr& matrix) {
  column_samples found(matrix.columns);
  std::ranges::fill(found, std::array{no_sample, no_sample});
  for (std::int64_t e = 0; e < matrix.nnz; ++e) {
    auto& latest = found[matrix.column_indices[e]];
    latest = {static_cast<std::uint32_t>(e), latest[0]};
  }
  return found;
}

/// Sums each column's underflow error, and as much of its tolerance as it takes to cover that.
class column_errors {
 public:
  column_errors(const csr& matrix, const numbers& values, double share, const row_block* blocks)
      : matrix_(matrix),
        values_(values),
        share_(share),
        blocks_(blocks),
        is_over_(matrix.columns),
        worst_(matrix.columns),
        errors_(matrix.columns),
        tolerances_(matrix.columns) {
    if (blocks == nullptr) return;
    for (auto* each : {&worst_, &errors_, &tolerances_}) std::ranges::fill(*each, 0);
  }

  void add_errors(std::span<const loss> losses) {
    core::interrupt_pacer pacer;
    for (const auto& [position, excess] : losses) {
      pacer.add();
      mark_over(matrix_.column_indices[position], excess);
    }
    if (blocks_ != nullptr) {
      blocks_->combine(worst_, row_block::combination::max);
      for (index column = 0; std::cmp_less(column, matrix_.columns); ++column) {
        if (worst_[column] > 0) mark_over(column, worst_[column]);
      }
    }
    for (const auto& [position, excess] : losses) {
      const index column = matrix_.column_indices[position];
      errors_[column] += std::ceil(in_units(excess, column));
    }
    if (blocks_ != nullptr) blocks_->combine(errors_, row_block::combination::sum);
  }

  /// Clears each column whose two sampled nonzeros alone give enough tolerance.
  void try_samples(const column_samples& known) {
    for (const index column : marked_) {
      for (const std::uint32_t position : known[column]) {
        if (position != no_sample && is_over_[column] != 0) add_tolerance(column, position);
      }
      if (is_over_[column] != 0) tolerances_[column] = 0;  // The full pass counts them again.
    }
  }

  /// Counts the columns that this block owns and whose error exceeds their whole tolerance.
  std::int64_t damaged_columns() {
    // Each stretch is searched on several threads, for the columns still over tolerance at its
    // start.
    constexpr std::int64_t most_tasks = 64;
    for (std::int64_t first = 0, tasks = 2; first < matrix_.nnz && count_over_ > 0;) {
      const std::int64_t count = std::min(tasks * terms_per_task, matrix_.nnz - first);
      for (const auto& some : terms_over_tolerance(first, count)) {
        for (const std::int64_t e : some) {
          if (const index column = matrix_.column_indices[e]; is_over_[column] != 0)
            add_tolerance(column, e);
        }
      }
      first += count;
      tasks = std::min(2 * tasks, most_tasks);
    }
    if (blocks_ == nullptr) return count_over_;
    blocks_->combine(tolerances_, row_block::combination::sum);
    return std::ranges::count_if(marked_, [&](index column) {
      return tolerances_[column] < errors_[column] && blocks_->owns(column);
    });
  }

 private:
  /// The positions of the nonzeros whose columns are still over tolerance, in CSR order, with a
  /// list for each task.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> terms_over_tolerance(
      std::int64_t first, std::int64_t count) const {
    std::vector<std::vector<std::int64_t>> found(core::divide_up(count, terms_per_task));
    core::parallel_ranges(count, terms_per_task, [&](std::int64_t start, std::int64_t end) {
      const std::uint8_t* const is_over = is_over_.data();
      const index* const columns = matrix_.column_indices.data();
      std::vector<std::int64_t> some;
      for (std::int64_t e = first + start; e < first + end; ++e) {
        if (is_over[columns[e]] != 0) some.push_back(e);
      }
      found[start / terms_per_task] = std::move(some);
    });
    return found;
  }

  void mark_over(index column, double excess) {
    if (std::exchange(is_over_[column], 1) == 0) {
      worst_[column] = errors_[column] = tolerances_[column] = 0;
      marked_.push_back(column);
      ++count_over_;
    }
    worst_[column] = std::max(worst_[column], excess);
  }

  [[nodiscard]] double in_units(double amount, index column) const {
    return amount / worst_[column] * (1 << unit_bits);
  }

  void add_tolerance(index column, std::int64_t position) {
    tolerances_[column] += std::floor(in_units(share_ * finite_size(values_[position]), column));
    if (tolerances_[column] < errors_[column]) return;
    is_over_[column] = 0;
    --count_over_;
  }

  const csr& matrix_;
  const numbers& values_;
  double share_;
  const row_block* blocks_;
  std::vector<std::uint8_t> is_over_;
  // Without `blocks_`, these are initialised only for the columns that have an error.
  core::buffer<double> worst_;  ///< The largest loss, which sets the unit of the next two.
  core::buffer<double> errors_;
  core::buffer<double> tolerances_;
  std::vector<index> marked_;
  std::int64_t count_over_ = 0;
};

}  // namespace

std::int64_t count_damaged_rows(const csr& matrix, const numbers& values,
                                std::span<const loss> losses, double share) {
  std::int64_t damaged = 0;
  std::int64_t row = losses.empty() ? 0 : matrix.row_of(losses[0].position);
  core::interrupt_pacer pacer;
  for (auto each = losses.begin(); each != losses.end(); ++row, pacer.add()) {
    const std::int64_t end = matrix.row_offsets[row + 1];
    double excess = 0;
    for (; each != losses.end() && each->position < end; ++each) excess += each->excess;
    for (std::int64_t e = matrix.row_offsets[row]; e < end && excess > 0; ++e) {
      excess -= share * finite_size(values[e]);
    }
    damaged += excess > 0 ? 1 : 0;
  }
  return damaged;
}

std::int64_t count_damaged(const csr& matrix, const numbers& values, std::span<const loss> losses,
                           double share, const core::lazy<column_samples>* kept,
                           const row_block* blocks) {
  if (!in_any(blocks, !losses.empty())) return 0;
  std::optional<compacted> narrow;
  if (blocks == nullptr && is_mostly_empty_columns(matrix)) narrow = drop_empty_columns(matrix);
  column_errors errors(narrow ? narrow->matrix : matrix, values, share, blocks);
  errors.add_errors(losses);
  if (kept != nullptr && !narrow && std::cmp_less(matrix.nnz, no_sample)) {
    errors.try_samples(kept->get([&] { return sample_columns(matrix); }));
  }
  const std::int64_t columns = errors.damaged_columns();
  return total_over(blocks, count_damaged_rows(matrix, values, losses, share) + columns);
}

}  // namespace mezzo::sparse
