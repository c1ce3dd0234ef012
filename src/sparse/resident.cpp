#include "sparse/resident.hpp"

#include <algorithm>
#include <ranges>

namespace mezzo::sparse {
namespace {

template <std::ranges::contiguous_range Range>
auto copy_to(const core::queue& device, const Range& items) {
  resident<std::ranges::range_value_t<Range>> result{.size = std::ssize(items)};
  if (result.size == 0) return result;
  result.memory = device.allocate(result.nbytes());
  device.upload(items.data(), result.memory.get(), result.nbytes());
  return result;
}

}  // namespace

std::int64_t resident_plan::nbytes() const {
  std::int64_t bytes = runs.nbytes() + column_indices.nbytes();
  for (const resident<join>& pass : passes) bytes += pass.nbytes();
  return bytes;
}

resident_values upload(const values& given, const core::queue& device) {
  resident_values result{given.type, copy_to(device, given.stored), copy_to(device, given.factors)};
  if (given.has_extremes) {
    result.row_exponents = copy_to(device, *given.row_exponents);
    result.column_exponents = copy_to(device, *given.column_exponents);
  }
  return result;
}

const resident_plan& resident_pattern::planned(const pattern& places, bool transposed,
                                               const core::queue& device) const {
  return plans_[transposed ? 1 : 0].get([&] {
    const csr matrix = to_csr(places.planned(transposed));
    const run_list list = cut_into_runs(matrix);
    resident_plan result{
        copy_to(device, list.runs), {}, list.slots, copy_to(device, matrix.column_indices)};
    for (const std::vector<join>& pass : list.passes)
      result.passes.push_back(copy_to(device, pass));
    return result;
  });
}

const resident<index>& resident_pattern::sources(const pattern& places, bool transposed,
                                                 const core::queue& device) const {
  return sources_[transposed ? 1 : 0].get([&] {
    const transposition order = transpose(to_csr(places.planned(!transposed)));
    core::buffer<index> shorter(order.flipped.entries());
    std::ranges::copy(order.sources, shorter.begin());
    return copy_to(device, shorter);
  });
}

std::string resident_pattern::fault_for(const core::queue& device) const {
  for (const auto& each : plans_) {
    const resident_plan* plan = each.peek();
    if (plan == nullptr || plan->runs.size == 0) continue;
    const auto first = reinterpret_cast<std::uintptr_t>(plan->runs.data());
    return device.fault_in(first, first + plan->runs.nbytes(), false);
  }
  return {};
}

std::int64_t resident_pattern::nbytes() const {
  return plans_[0].nbytes() + plans_[1].nbytes() + sources_[0].nbytes() + sources_[1].nbytes();
}

}  // namespace mezzo::sparse
