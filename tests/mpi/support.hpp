// Every rank builds the same whole problem from a seed, and so knows the one-machine answer.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <mezzo/interop/mpi.hpp>
#include <mezzo/mezzo.hpp>

namespace mezzo::test {

int rank();
int ranks();
inline bool is_last() { return rank() == ranks() - 1; }

/// What this rank's calls of MPI have done, as its profiling interface sees them.
struct traffic {
  std::int64_t bytes_sent = 0;
  std::int64_t messages = 0;
  std::function<void()> before_waiting;
};
traffic& observed();

/// Makes one later call of `operator new` fail: the next if this is 0. Returns what was left.
std::int64_t fail_allocation(std::int64_t after);

class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(engine_() % limit); }
  double normal() { return std::normal_distribution<double>()(engine_); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// This rank's part of `total`. The parts are uneven, and often empty.
  index_range share(std::int64_t total);

 private:
  std::mt19937_64 engine_;
};

index_range even_share(std::int64_t total);

struct triples {
  dims shape;
  std::vector<std::complex<double>> values = {};
  std::vector<std::int64_t> rows = {};
  std::vector<std::int64_t> columns = {};
  bool is_complex = false;

  void add(std::int64_t row, std::int64_t column, std::complex<double> value);
  [[nodiscard]] triples block(index_range kept) const;
  operator coo_view() const;
};

/// Each row has up to `count` entries within `reach` of the diagonal, some of them duplicates.
triples banded(dice& from, const dims& shape, std::int64_t reach, std::int64_t count);

/// A square one with ones on three diagonals.
triples chain(std::int64_t size);

/// Small integers if `whole`, and otherwise numbers of order one.
array random_array(dice& from, dtype type, const dims& shape, bool whole = false);

testing::AssertionResult same_bits(const const_view& got, const const_view& wanted);

/// The kind and the message of what it throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const error& e) {
    return std::array{"value ", "type ", "memory ", "system "}[static_cast<int>(e.kind())] +
           std::string(e.what());
  }
  return "nothing was thrown";
}

}  // namespace mezzo::test
