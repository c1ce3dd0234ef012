// Asks Linux how much memory this process may use. An allocation that succeeds proves nothing:
// pages are found only when they are touched, and a process that touches too many is killed.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <utility>

#include <mezzo/io.hpp>

namespace mezzo {
namespace {

/// A group is also bound by the limits of those above it. One that has no limit says "max".
void apply_group_limits(const std::string& root, std::string group, const std::string& file,
                        std::int64_t& limit) {
  for (;; group.erase(group.rfind('/'))) {
    std::int64_t bytes = 0;
    if (std::ifstream(std::string(root).append(group).append(file)) >> bytes) {
      limit = std::min(limit, bytes);
    }
    if (!group.starts_with('/')) return;
  }
}

}  // namespace

std::int64_t memory_limit() {
  std::int64_t limit = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit own{};
    if (getrlimit(resource, &own) == 0 && std::cmp_less(own.rlim_cur, limit)) {
      limit = static_cast<std::int64_t>(own.rlim_cur);
    }
  }
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) apply_group_limits("/sys/fs/cgroup", group, "/memory.max", limit);
    if (line.find(":memory:") != std::string::npos) {
      apply_group_limits("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes", limit);
    }
  }
  return limit;
}

}  // namespace mezzo
