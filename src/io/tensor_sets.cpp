#include "io/tensor_sets.hpp"

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "io/limits.hpp"
#include "io/printable.hpp"

namespace mezzo::io {

void load_with(tensor_set& set, const loader& load) {
  const auto shared = std::make_shared<loader>(load);
  set.load = [shared](std::size_t position) { return (*shared)(position, std::nullopt); };
  set.load_slice = [shared](std::size_t position, int axis, index_range kept) {
    return (*shared)(position, slice{axis, kept});
  };
}

loader loader_of(const tensor_set& set) {
  return [whole = set.load, some = set.load_slice](std::size_t position, const auto& part) {
    return part ? some(position, part->axis, part->kept) : whole(position);
  };
}

tensor_set streamed_tensor(const tensor_info& info, file_share share,
                           const std::function<shared_array(const std::optional<slice>&)>& load) {
  tensor_set set{{info}, nullptr};
  if (share.count == 1) {
    load_with(set, [whole = load(std::nullopt)](std::size_t, const std::optional<slice>& part) {
      return part ? slice_of(whole, *part) : whole;
    });
    return set;
  }
  load_with(set, [once = load](std::size_t, const std::optional<slice>& part) mutable {
    if (!once) core::fail("it is read in shares, so it can be loaded only once");
    return std::exchange(once, nullptr)(part);
  });
  return set;
}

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
  return with_error_context(excerpt(name), [&] { return set.load(*position); });
}

member_share load_share(const tensor_set& set, std::string_view name, file_share share, int axis,
                        std::int64_t used) {
  const std::size_t position = find_tensor(set, name).value_or(set.tensors.size());
  if (position == set.tensors.size() ||
      std::cmp_less_equal(set.tensors[position].shape.size(), axis) ||
      (share.count == 1 && set.tensors[position].shape[axis] <= used)) {
    shared_array all = load_member(set, name);
    const dims shape = all.view().shape();
    return {std::move(all), shape, {0, axis < shape.size() ? shape[axis] : 0}};
  }
  const dims whole = view_shape(set.tensors[position].shape);
  const std::int64_t length = std::min(whole[axis], used);
  const auto cut = [&](int part) {
    return (length / share.count * part) + (length % share.count * part / share.count);
  };
  const index_range kept{cut(share.index), cut(share.index + 1) - cut(share.index)};
  return {with_error_context(excerpt(name), [&] { return set.load_slice(position, axis, kept); }),
          whole, kept};
}

std::string list_names(const tensor_set& set) {
  std::vector<std::string> names;
  names.reserve(set.tensors.size());
  for (const tensor_info& each : set.tensors) names.push_back(each.name);
  return listed(names);
}

void check_names_differ(const std::vector<tensor_info>& tensors) {
  std::unordered_set<std::string_view> seen;
  for (const tensor_info& each : tensors) {
    if (!seen.insert(each.name).second) core::fail("two tensors are named ", excerpt(each.name));
  }
}

}  // namespace mezzo::io
