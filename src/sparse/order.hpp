// The order in which a sparse row is summed.
#pragma once

#include <cstdint>

namespace mezzo::sparse {

/// A row is cut into runs, each run's entries are dealt in turn to one, two or
/// four partial sums, and all of those are joined as a binary tree.
struct order {
  std::int64_t run;
  std::int64_t two_from;  ///< The shortest run that has two partial sums.
  std::int64_t four_from;
};

/// A back end may cut rows at any power of two from a run up, and still get these bits.
inline constexpr order reproducible_order{128, 16, 64};

}  // namespace mezzo::sparse
