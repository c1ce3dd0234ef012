// One piece of work for each part of the library, for the tests that run all of them under strain.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <mezzo/mezzo.hpp>

namespace mezzo::test {

/// It has a row long enough to be cut, duplicates, and values that need scales in f16. Its products
/// are large enough for threads.
coo_matrix awkward_matrix();

array counting(dtype type, const dims& shape);

struct job {
  std::string name;
  std::function<array()> run;
};

/// Each plans afresh. Files go in the folder.
std::vector<job> every_job(const std::filesystem::path& folder);

bool same_bytes(const array& a, const array& b);

}  // namespace mezzo::test
