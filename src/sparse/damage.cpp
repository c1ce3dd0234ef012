// A loss is a debt of its row and of its column, which the sizes of their entries pay off.
#include "sparse/damage.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sparse/blocks.hpp"

namespace mezzo::sparse {
namespace {

/// Stands for an entry that a column lacks.
constexpr std::uint32_t nobody = ~0U;

witnesses find_witnesses(const plan& planned) {
  witnesses found(planned.columns);
  std::ranges::fill(found, std::array{nobody, nobody});
  for (const block& part : planned.blocks) {
    planned.for_each_row(part, [&](std::int64_t, std::int64_t first, auto columns) {
      for (const index column : columns)
        found[column] = {static_cast<std::uint32_t>(first++), found[column][0]};
    });
  }
  return found;
}

class ledger {
 public:
  ledger(const plan& planned, const numbers& values, double share, const row_block* blocks)
      : planned_(planned),
        values_(values),
        share_(share),
        blocks_(blocks),
        owes_(planned.columns),
        worst_(planned.columns),
        debts_(planned.columns),
        paid_(planned.columns) {
    if (blocks == nullptr) return;
    for (auto* each : {&worst_, &debts_, &paid_}) std::ranges::fill(*each, 0);
  }

  /// Takes all the losses in one block.
  void charge(const block& part, std::span<const loss> losses) {
    planned_.for_each_row(part, [&](std::int64_t, std::int64_t first, auto columns) {
      const auto end = first + std::ssize(columns);
      auto each = std::ranges::lower_bound(losses, first, {}, &loss::position);
      for (; each != losses.end() && each->position < end; ++each) {
        charge_column(columns[each->position - first], each->excess);
        if (part.piece == block::whole_rows) {
          charge_row(first, end, each->excess);
        } else {
          const long_row& row = planned_.long_row_of(part);
          charge_row(row.first_entry, row.first_entry + row.entries, each->excess);
        }
      }
    });
  }

  std::int64_t unpaid_rows() {
    return std::ranges::count_if(row_debts_, [&](row_debt row) {
      for (; row.first < row.end && row.debt > 0; ++row.first) row.debt -= payment(row.first);
      return row.debt > 0;
    });
  }

  /// Turns the columns' charges into debts.
  void bill_columns() {
    if (blocks_ != nullptr) {
      blocks_->combine(worst_, row_block::combination::max);
      for (index column = 0; std::cmp_less(column, planned_.columns); ++column) {
        if (worst_[column] > 0) open_account(column, worst_[column]);
      }
    }
    for (const auto& [column, excess] : charges_) {
      debts_[column] += std::ceil(in_units(excess, column));
    }
    if (blocks_ != nullptr) blocks_->combine(debts_, row_block::combination::sum);
  }

  /// Clears the debts that two entries can pay in full.
  void consult(const witnesses& known) {
    for (const index column : debtor_list_) {
      for (const std::uint32_t position : known[column]) {
        if (position != nobody && owes_[column] != 0) pay(column, position);
      }
      if (owes_[column] != 0) paid_[column] = 0;  // The full pass will meet them again.
    }
  }

  /// Of those that this block owns.
  std::int64_t unpaid_columns() {
    for (const block& part : planned_.blocks) {
      if (debtors_ == 0) break;
      pay_columns(part);
    }
    if (blocks_ == nullptr) return debtors_;
    blocks_->combine(paid_, row_block::combination::sum);
    return std::ranges::count_if(debtor_list_, [&](index column) {
      return paid_[column] < debts_[column] && blocks_->owns(column);
    });
  }

 private:
  struct row_debt {
    std::int64_t first;
    std::int64_t end;
    double debt;
  };

  void charge_row(std::int64_t first, std::int64_t end, double excess) {
    if (row_debts_.empty() || row_debts_.back().first != first)
      row_debts_.push_back({first, end, 0});
    row_debts_.back().debt += excess;
  }

  void open_account(index column, double excess) {
    if (std::exchange(owes_[column], 1) == 0) {
      worst_[column] = debts_[column] = paid_[column] = 0;
      debtor_list_.push_back(column);
      ++debtors_;
    }
    worst_[column] = std::max(worst_[column], excess);
  }

  void charge_column(index column, double excess) {
    open_account(column, excess);
    charges_.emplace_back(column, excess);
  }

  [[nodiscard]] double in_units(double amount, index column) const {
    return amount / worst_[column] * (1 << unit_bits);
  }

  void pay(index column, std::int64_t position) {
    paid_[column] += std::floor(in_units(payment(position), column));
    if (paid_[column] < debts_[column]) return;
    owes_[column] = 0;
    --debtors_;
  }

  [[nodiscard]] double payment(std::int64_t position) const {
    return share_ * finite_size(values_[position]);
  }

  void pay_columns(const block& part) {
    const index* const begin = &planned_.column_indices[part.first_entry];
    const index* const end = begin + part.entries;
    const auto owing = [owes = owes_.data()](index column) { return owes[column] != 0; };
    const segment* row = &planned_.segments[part.first_row];
    const index* row_begin = begin;
    for (const index* at = begin; (at = std::find_if(at, end, owing)) != end; ++at) {
      while (part.piece == block::whole_rows && at >= row_begin + row->length) {
        row_begin += row++->length;
      }
      pay(*at, part.first_entry + row->first + (at - row_begin));
    }
  }

  const plan& planned_;
  const numbers& values_;
  double share_;
  const row_block* blocks_;
  std::vector<row_debt> row_debts_;
  std::vector<std::pair<index, double>> charges_;
  std::vector<std::uint8_t> owes_;
  // In a whole matrix, these are set only for the columns that owe.
  core::buffer<double> worst_;  ///< The largest charge, which fixes the unit of the next two.
  core::buffer<double> debts_;
  core::buffer<double> paid_;
  std::vector<index> debtor_list_;
  std::int64_t debtors_ = 0;
};

}  // namespace

std::int64_t count_damaged(const plan& planned, const numbers& values, std::span<const loss> losses,
                           double share, const core::lazy<witnesses>* kept,
                           const row_block* blocks) {
  if (!in_any(blocks, !losses.empty())) return 0;
  ledger debts(planned, values, share, blocks);
  for (const block& part : planned.blocks) {
    core::check_interrupt();
    const auto end =
        std::ranges::lower_bound(losses, part.first_entry + part.entries, {}, &loss::position);
    if (end != losses.begin()) debts.charge(part, {losses.begin(), end});
    losses = {end, losses.end()};
  }
  debts.bill_columns();
  if (kept != nullptr && std::cmp_less(planned.entries, nobody)) {
    debts.consult(kept->get([&] { return find_witnesses(planned); }));
  }
  return total_over(blocks, debts.unpaid_rows() + debts.unpaid_columns());
}

}  // namespace mezzo::sparse
