#include "mpi/messages.hpp"

#include <algorithm>

namespace mezzo::mpi {
namespace {

/// MPI counts in an int. Messages between two ranks keep their order, so pieces need no numbers.
constexpr std::int64_t longest_message = std::int64_t{1} << 30;
constexpr int tag = 0;

/// Calls `post(rank, offset, bytes)` for each message.
template <class Post>
void for_each_message(const routes& all, std::int64_t item_bytes, const Post& post) {
  for (const auto& [rank, items] : all) {
    const std::int64_t end = items.end() * item_bytes;
    for (std::int64_t at = items.first * item_bytes; at < end; at += longest_message) {
      post(rank, at, static_cast<int>(std::min(longest_message, end - at)));
    }
  }
}

}  // namespace

routes routes_for(std::span<const std::int64_t> counts) {
  routes result;
  for (int rank = 0; rank < std::ssize(counts); ++rank) {
    if (counts[rank] > 0) result.push_back({rank, {end_of(result), counts[rank]}});
  }
  return result;
}

messages::messages(const team& ranks, const routes& to, const routes& from,
                   std::int64_t largest_item)
    : ranks_(ranks.handle()), to_(to), from_(from) {
  std::size_t count = 0;
  for (const routes* each : {&to, &from}) {
    for_each_message(*each, largest_item, [&](int, std::int64_t, int) { ++count; });
  }
  pending_.reserve(count);
}

void messages::receive(void* into, std::int64_t item_bytes) {
  for_each_message(from_, item_bytes, [&](int rank, std::int64_t at, int bytes) {
    check(MPI_Irecv(static_cast<std::byte*>(into) + at, bytes, MPI_BYTE, rank, tag, ranks_,
                    &pending_.emplace_back()));
  });
}

void messages::send(const void* out, std::int64_t item_bytes) {
  for_each_message(to_, item_bytes, [&](int rank, std::int64_t at, int bytes) {
    check(MPI_Isend(static_cast<const std::byte*>(out) + at, bytes, MPI_BYTE, rank, tag, ranks_,
                    &pending_.emplace_back()));
  });
}

void messages::poll() {
  if (pending_.empty()) return;
  int done = 0;
  check(
      MPI_Testall(static_cast<int>(pending_.size()), pending_.data(), &done, MPI_STATUSES_IGNORE));
}

void messages::wait() {
  if (pending_.empty()) return;
  check(MPI_Waitall(static_cast<int>(pending_.size()), pending_.data(), MPI_STATUSES_IGNORE));
  pending_.clear();
}

void exchange(const team& ranks, const routes& to, const void* out, const routes& from, void* into,
              std::int64_t item_bytes) {
  messages all(ranks, to, from, item_bytes);
  ranks.meet();
  all.receive(into, item_bytes);
  all.send(out, item_bytes);
  all.wait();
}

}  // namespace mezzo::mpi
