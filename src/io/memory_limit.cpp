// Asks Linux how much memory this process may use. An allocation that succeeds proves nothing:
// pages are found only when they are touched, and a process that touches too many is killed.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <utility>

#include <mezzo/detail/io_support.hpp>

#include "core/control_groups.hpp"

namespace mezzo {

std::int64_t detail::memory_limit() {
  std::int64_t limit = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit own{};
    if (getrlimit(resource, &own) == 0 && std::cmp_less(own.rlim_cur, limit)) {
      limit = static_cast<std::int64_t>(own.rlim_cur);
    }
  }
  core::for_each_control_group("memory", [&](const std::string& folder, int version) {
    std::int64_t bytes = 0;  // A group that has no limit says "max".
    if (std::ifstream(folder + (version == 2 ? "/memory.max" : "/memory.limit_in_bytes")) >>
        bytes) {
      limit = std::min(limit, bytes);
    }
  });
  return limit;
}

}  // namespace mezzo
