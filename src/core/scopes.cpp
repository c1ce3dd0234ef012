#include "core/scopes.hpp"

#include <utility>

#include "core/backend.hpp"

namespace mezzo::core {
namespace {

struct link {
  scope held;
  const link* outer;
};

// A plain pointer, so that arrays may still be freed while the thread is ending.
thread_local const link* innermost = nullptr;

}  // namespace

void enter(scope next) { innermost = new link{std::move(next), innermost}; }

void leave() { delete std::exchange(innermost, innermost->outer); }

const scope* innermost_scope(device where) {
  for (const link* each = innermost; each != nullptr; each = each->outer) {
    if (each->held.stream->where() == where) return &each->held;
  }
  return nullptr;
}

}  // namespace mezzo::core
