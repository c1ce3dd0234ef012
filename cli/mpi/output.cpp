#include "output.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include <mezzo/io.hpp>

#include "refuse.hpp"
#include "terminal.hpp"
#include "world.hpp"

namespace mezzo::cli {
namespace {

/// Memory that a nameless file backs, so that it may be larger than the machine's.
std::shared_ptr<std::byte> map_scratch(std::int64_t bytes) {
  const char* const chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  const std::filesystem::path folder = chosen != nullptr ? chosen : "/tmp";
  std::string name = folder / "mezzo-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  // With its room set aside, a full disk is an error now and not a signal later.
  int fault = file < 0 || unlink(name.c_str()) != 0 ? errno : posix_fallocate(file, 0, bytes);
  void* start = MAP_FAILED;
  if (fault == 0) start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (fault == 0 && start == MAP_FAILED) fault = errno;
  if (file >= 0) close(file);
  if (fault != 0) {
    refuse("cannot gather the result's {} bytes in {}: {}; name another folder in TMPDIR", bytes,
           folder.native(), std::generic_category().message(fault));
  }
  return {static_cast<std::byte*>(start), [=](std::byte* at) { munmap(at, bytes); }};
}

template <class Move>
void in_pieces(std::int64_t bytes, const Move& move) {
  constexpr std::int64_t piece = std::int64_t{1} << 26;
  for (std::int64_t at = 0; at < bytes; at += piece) {
    move(at, static_cast<int>(std::min(piece, bytes - at)));
  }
}

}  // namespace

void write_rows(const std::filesystem::path& path, const array& own, bool transpose) {
  const file_share self = world::share();
  dims shape = own.shape();
  shape[0] = world::total(shape[0]);
  const std::int64_t own_bytes = own.nbytes();
  const std::int64_t all_bytes = world::total(own_bytes);
  std::vector<std::int64_t> sizes(self.count);
  MPI_Gather(&own_bytes, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, 0, MPI_COMM_WORLD);

  const auto* const rows = static_cast<const std::byte*>(own.data());
  std::shared_ptr<std::byte> whole;
  world::together([&] {
    if (self.index == 0 && own_bytes < all_bytes) whole = map_scratch(all_bytes);
  });
  if (self.index > 0) {
    in_pieces(own_bytes, [&](std::int64_t at, int bytes) {
      MPI_Send(rows + at, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    });
  } else if (whole) {
    std::byte* next = std::copy_n(rows, own_bytes, whole.get());
    for (int rank = 1; rank < self.count; next += sizes[rank++]) {
      in_pieces(sizes[rank], [&](std::int64_t at, int bytes) {
        MPI_Recv(next + at, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      });
    }
  }
  world::together([&] {
    if (self.index > 0) return;
    const const_view all(whole ? whole.get() : rows, own.dtype(), shape);
    write(path, transpose ? transposed(all) : all, progress_bar("writing").reporter());
  });
}

}  // namespace mezzo::cli
