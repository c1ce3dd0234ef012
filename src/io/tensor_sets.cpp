#include "io/tensor_sets.hpp"

#include <algorithm>
#include <unordered_set>

#include "io/printable.hpp"

namespace mezzo::io {

tensor_set one_tensor(shared_array values) { return named_tensors({{"", std::move(values)}}); }

tensor_set named_tensors(std::vector<std::pair<std::string, shared_array>> members) {
  tensor_set set;
  for (const auto& [name, values] : members) {
    const dims& shape = values.view().shape();
    set.tensors.push_back({name, {shape.begin(), shape.end()}, values.view().dtype()});
  }
  set.load = [held = std::move(members)](std::size_t position) { return held.at(position).second; };
  return set;
}

std::optional<std::size_t> find_tensor(const tensor_set& set, std::string_view name) {
  const auto found = std::ranges::find(set.tensors, name, &tensor_info::name);
  if (found == set.tensors.end()) return std::nullopt;
  return found - set.tensors.begin();
}

shared_array load_member(const tensor_set& set, std::string_view name) {
  const std::optional<std::size_t> position = find_tensor(set, name);
  if (!position) core::fail("it is a sparse matrix but has no array '", name, "'");
  return blaming(excerpt(name), [&] { return set.load(*position); });
}

std::string list_names(const tensor_set& set) {
  constexpr std::size_t most = 8;
  std::string names;
  for (std::size_t i = 0; i < std::min(most, set.tensors.size()); ++i) {
    names += core::concat(i > 0 ? ", " : "", excerpt(set.tensors[i].name));
  }
  if (set.tensors.size() > most) names += core::concat(" and ", set.tensors.size() - most, " more");
  return names.empty() ? "none" : names;
}

void check_names_differ(const std::vector<tensor_info>& tensors) {
  std::unordered_set<std::string_view> seen;
  for (const tensor_info& each : tensors) {
    if (!seen.insert(each.name).second) core::fail("two tensors are named ", excerpt(each.name));
  }
}

}  // namespace mezzo::io
