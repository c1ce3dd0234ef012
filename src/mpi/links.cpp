#include "mpi/links.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <mezzo/sparse_matrix.hpp>

#include "core/fail.hpp"

namespace mezzo::mpi {

links::links(team ranks, split rows, split columns, std::span<const std::int64_t> used)
    : ranks_(std::move(ranks)),
      rows_(std::move(rows)),
      columns_(std::move(columns)),
      needed_(used, columns_[ranks_.rank()]) {
  if (needed_.local_size() > sparse_matrix::max_size) {
    core::fail("distributed_sparse_matrix: the block owns or uses ", needed_.local_size(),
               " columns, but the most for one rank is ", sparse_matrix::max_size);
  }
  const std::vector<std::int64_t> counts = needed_.counts(columns_);
  sources_ = routes_for(counts);
  targets_ = routes_for(ranks_.swap_counts(counts));
  std::vector<std::uint32_t> asked_for;
  asked_for.reserve(needed_.remote().size());
  for (const auto& [owner, items] : sources_) {
    for (const std::int64_t column : needed_.remote().subspan(items.first, items.count)) {
      asked_for.push_back(static_cast<std::uint32_t>(column - columns_[owner].first));
    }
  }
  std::vector<std::uint32_t> wanted(end_of(targets_));
  exchange(ranks_, sources_, asked_for.data(), targets_, wanted.data(), sizeof(std::uint32_t));
  sent_ = row_list(std::move(wanted));
}

routes links::sources(std::int64_t own_rows) const {
  routes result = sources_;
  for (route& each : result) each.items.first += each.rank > ranks_.rank() ? own_rows : 0;
  return result;
}

void links::spread(std::span<double> numbers) const {
  std::vector<double> out(sent_.size());
  for (std::int64_t i = 0; i < sent_.size(); ++i) out[i] = numbers[needed_.own().first + sent_[i]];
  exchange(ranks_, targets_, out.data(), sources(needed_.own().count), numbers.data(),
           sizeof(double));
}

std::int64_t links::nbytes() const {
  const std::size_t bytes = needed_.remote().size_bytes() + std::span(sources_).size_bytes() +
                            std::span(targets_).size_bytes() +
                            (2 * sizeof(std::int64_t) * ranks_.size());
  return static_cast<std::int64_t>(bytes) + sent_.nbytes();
}

double links::combine(double number, combination how) const {
  return ranks_.combined(number, how == combination::sum ? MPI_SUM : MPI_MAX);
}

void links::combine(std::span<double> numbers, combination how) const {
  std::vector<double> theirs(sent_.size());
  exchange(ranks_, sources(needed_.own().count), numbers.data(), targets_, theirs.data(),
           sizeof(double));
  for (std::int64_t i = 0; i < sent_.size(); ++i) {
    double& own = numbers[needed_.own().first + sent_[i]];
    own = how == combination::sum ? own + theirs[i] : std::max(own, theirs[i]);
  }
  spread(numbers);
}

}  // namespace mezzo::mpi
