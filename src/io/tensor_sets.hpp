// Makes sets of tensors, and finds tensors in them.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mezzo/io.hpp>

#include "core/fail.hpp"
#include "io/dense.hpp"

namespace mezzo::io {

/// Runs `step`, and prefixes any error's message with `source`.
template <class Step>
auto with_error_context(std::string_view source, const Step& step) {
  try {
    return step();
  } catch (const error& e) {
    throw error(e.kind(), core::concat(source, ": ", e.what()));
  } catch (const std::bad_alloc&) {
    core::fail<error_kind::memory>(source, ": out of memory");
  }
}

/// Takes a tensor's position, and a slice or nothing.
using loader = std::function<shared_array(std::size_t, const std::optional<slice>&)>;

void load_with(tensor_set& set, const loader& load);
loader loader_of(const tensor_set& set);

/// A set of one tensor from a file that can be read only once, in order. A sole reader loads the
/// tensor now and keeps it; a reader of a share defers its one load.
tensor_set streamed_tensor(const tensor_info& info, file_share share,
                           const std::function<shared_array(const std::optional<slice>&)>& load);

/// Make sets from arrays that are already loaded.
tensor_set one_tensor(shared_array values);
tensor_set named_tensors(std::vector<std::pair<std::string, shared_array>> members);

/// The position of the tensor that has this name.
std::optional<std::size_t> find_tensor(const tensor_set& set, std::string_view name);

/// Loads one of the arrays that a sparse matrix is made of.
shared_array load_member(const tensor_set& set, std::string_view name);

/// A reader's share of such an array, along an axis. An array that lacks the axis is loaded whole.
/// Only the first `used` indices are shared out.
struct member_share {
  shared_array values;
  dims whole;
  index_range kept;
};
member_share load_share(const tensor_set& set, std::string_view name, file_share share, int axis,
                        std::int64_t used = std::numeric_limits<std::int64_t>::max());

/// The first few names, for a message.
std::string list_names(const tensor_set& set);

/// Throws if two tensors have one name.
void check_names_differ(const std::vector<tensor_info>& tensors);

}  // namespace mezzo::io
