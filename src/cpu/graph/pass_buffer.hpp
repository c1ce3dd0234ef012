// Carries two numbers for each nonzero and head from the pass by rows to the pass by columns.
#pragma once

#include <algorithm>

#include "cpu/graph/groups.hpp"

namespace mezzo::cpu::graph {

/// The numbers are stored in the untransposed matrix's order, so only one of the two passes
/// accesses them at random. A nonzero's groups are contiguous, so that one fetch brings them all.
template <class Real>
class pass_buffer {
 public:
  pass_buffer(const core::graph_problem& problem, std::int64_t groups)
      : sources_(problem.a.whole.structure->sources()),
        transposed_(problem.a.transposed),
        groups_(groups),
        numbers_(problem.a.nnz() * 2 * groups) {}

  void put(const visit& at, const group<Real>* first, const group<Real>* second) {
    for_each(at, transposed_, [=](group<Real>* pair, std::int64_t i) {
      pair[0] = first[i];
      pair[1] = second[i];
    });
  }

  void take(const visit& at, group<Real>* first, group<Real>* second) {
    for_each(at, !transposed_, [=](const group<Real>* pair, std::int64_t i) {
      first[i] = pair[0];
      second[i] = pair[1];
    });
  }

 private:
  template <class Move>
  void for_each(const visit& at, bool scattered, const Move& move) {
    constexpr std::int64_t lookahead = 48;
    group<Real>* const all = numbers_.data();
    const std::int64_t groups = groups_;
    const std::int64_t first = at.part.first_term;
    const std::int64_t count = at.terms.count;
    const auto run = [=](const auto& position, std::int64_t last) {
      for (std::int64_t e = 0; e < count; ++e) {
        core::prefetch<true>(all + (2 * groups * position(std::min(first + e + lookahead, last))),
                             0);
        group<Real>* const pairs = all + (2 * groups * position(first + e));
        for (std::int64_t g = 0; g < groups; ++g) move(pairs + (2 * g), (e * groups) + g);
      }
    };
    const std::int64_t last = sources_.size() - 1;
    if (!scattered) return run([](std::int64_t e) { return e; }, last);
    if (sources_.is_wide()) return run([&](std::int64_t e) { return sources_[e]; }, last);
    run([low = sources_.low().data()](std::int64_t e) { return std::int64_t{low[e]}; }, last);
  }

  const sparse::positions& sources_;
  bool transposed_;
  std::int64_t groups_;
  core::buffer<group<Real>> numbers_;
};

}  // namespace mezzo::cpu::graph
