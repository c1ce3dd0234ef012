#include <mezzo/array.hpp>

#include <utility>

#include "api/devices.hpp"
#include "api/lineage.hpp"
#include "core/scopes.hpp"

namespace mezzo {

array::array(mezzo::dtype type, const dims& shape, mezzo::device where)
    : view_(nullptr, type, shape) {
  const core::scope* chosen = core::innermost_scope(where);
  if (chosen != nullptr && chosen->allocator) memory_ = chosen->allocator(type, shape);
  if (!memory_) memory_ = api::backend_for(where).allocate(nbytes());
  memory_ = api::with_lineage(std::move(memory_), nbytes(), where);
  view_ = mezzo::view(memory_.get(), type, shape, view_.strides(), where);
}

}  // namespace mezzo
