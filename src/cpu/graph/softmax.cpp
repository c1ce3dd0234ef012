#include "cpu/graph/softmax.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.hpp"
#include "cpu/elementwise/copy.hpp"
#include "cpu/graph/operations.hpp"

namespace mezzo::cpu::graph {
namespace {

template <class Real>
constexpr Real lowest = -std::numeric_limits<Real>::infinity();

/// Ignores NaN scores, whose exponentials will make the row NaN anyway.
template <class Real>
group<Real> largest_of(const group_in_row& terms, const group<Real>* scores) {
  group<Real> largest = group<Real>{} + lowest<Real>;
  terms.for_each([&](std::int64_t i) { largest = scores[i] > largest ? scores[i] : largest; });
  return largest;
}

/// The shift to subtract before exponentiating. It is zero if all scores are -∞, so that the
/// weights are zero instead of NaN.
template <class Real, class Number>
Number shift_for(Number largest) {
  return largest == lowest<Real> ? Number{} : largest;
}

template <class Real>
group<Real> total_of(const group_in_row& terms, const group<Real>* numbers) {
  group<Real> total{};
  terms.for_each([&](std::int64_t i) { total += numbers[i]; });
  return total;
}

template <class Real>
void divide(const group_in_row& terms, group<Real>* numbers, group<Real> total) {
  const group<Real> inverse = total == 0 ? total : 1 / total;
  terms.for_each([&](std::int64_t i) { numbers[i] *= inverse; });
}

template <class Real>
group<Real> weighted_total(const group_in_row& terms,
                           const typename differentiator<Real>::operands& of) {
  group<Real> total{};
  terms.for_each([&](std::int64_t i) { total += of.weights[i] * of.gradients[i]; });
  return total;
}

/// Calls `body(for_each)` for each head of each long row. `for_each(act)` calls `act(pointer)` with
/// that head's element of each piece. `all` holds `numbers` elements for each piece.
template <class Real, class Body>
void for_each_long_head(const sweep& pass, Real* all, std::int64_t numbers, const Body& body) {
  const core::buffer<long_row>& rows = pass.blocks().long_rows;
  core::parallel_for(rows.size(), 1, [&](std::int64_t i, int) {
    for (std::int64_t head = 0; head < pass.stride; ++head) {
      body([&](const auto& act) {
        for (std::int64_t p = 0; p < rows[i].pieces; ++p) {
          act(all + ((rows[i].first_piece + p) * numbers) + head);
        }
      });
    }
  });
}

template <class Real>
void run_softmax(const core::graph_problem& problem, const core::row_softmax& work) {
  const sweep pass(problem, problem.a, 16 * problem.heads);
  normaliser<Real> softmax(pass);
  differentiator<Real> reverse(pass);
  const group_room<Real> scores = thread_room::for_terms(pass);
  const group_room<Real> gradients = thread_room::for_terms(pass);
  const auto loaded = [&](const visit& at) {
    pass.load(at, work.scores, scores.at(at));
    return scores.at(at);
  };
  softmax.survey(loaded);
  if (!work.gradient) {
    return pass.for_each_block([&](const visit& at) {
      softmax.normalise(at, loaded(at));
      pass.store(at, scores.at(at), work.out);
    });
  }
  const auto operands = [&](const visit& at) -> typename differentiator<Real>::operands {
    softmax.normalise(at, loaded(at));
    pass.load(at, *work.gradient, gradients.at(at));
    return {scores.at(at), gradients.at(at)};
  };
  reverse.survey(operands);
  pass.for_each_block([&](const visit& at) {
    reverse.differentiate(at, operands(at));
    pass.store(at, gradients.at(at), work.out);
  });
}

}  // namespace

template <class Real>
normaliser<Real>::normaliser(const sweep& pass)
    : pass_(pass),
      kernels_(kernels_for<head_kernels>(pass.kernels.id)),
      largest_(thread_room::for_rows(pass)),
      totals_(thread_room::for_rows(pass)),
      of_pieces_(pass.blocks().pieces * 2 * pass.stride) {}

template <class Real>
void normaliser<Real>::exponentiate(const visit& at, group<Real>* numbers) const {
  const std::int64_t count = at.terms.count * pass_.stride;
  // Zero the tail, since the last vector may reach past the numbers.
  std::fill_n(reinterpret_cast<Real*>(numbers) + count, core::cache_line / sizeof(Real), 0);
  kernels_.exponentials(numbers, count, pass_.sum_type);
}

template <class Real>
void normaliser<Real>::survey(const std::function<group<Real>*(const visit&)>& scores) {
  const std::int64_t stride = pass_.stride;
  pass_.for_each_piece([&](const visit& at) {
    group<Real>* const numbers = scores(at);
    auto* const found = reinterpret_cast<group<Real>*>(&of_pieces_[at.part.piece * 2 * stride]);
    for_each_group_in_rows(pass_, at, [&](const group_in_row& terms) {
      found[terms.slot] = largest_of<Real>(terms, numbers);
      terms.for_each([&](std::int64_t i) { numbers[i] -= shift_for<Real>(found[terms.slot]); });
    });
    exponentiate(at, numbers);
    for_each_group_in_rows(pass_, at, [&](const group_in_row& terms) {
      found[terms.step + terms.slot] = total_of<Real>(terms, numbers);
    });
  });
  for_each_long_head(pass_, of_pieces_.data(), 2 * stride, [&](const auto& for_each) {
    Real largest = lowest<Real>;
    for_each([&](const Real* piece) { largest = std::max(largest, *piece); });
    const Real shift = shift_for<Real>(largest);
    double total = 0;
    for_each([&](const Real* piece) { total += piece[stride] * std::exp(double{*piece} - shift); });
    for_each([&](Real* piece) {
      *piece = shift;
      piece[stride] = static_cast<Real>(total);
    });
  });
}

template <class Real>
void normaliser<Real>::normalise(const visit& at, group<Real>* scores) const {
  group<Real>* const largest = largest_.at(at);
  group<Real>* const totals = totals_.at(at);
  if (at.part.is_piece()) {
    const Real* found = &of_pieces_[at.part.piece * 2 * pass_.stride];
    std::copy_n(found, pass_.stride, reinterpret_cast<Real*>(largest));
    std::copy_n(found + pass_.stride, pass_.stride, reinterpret_cast<Real*>(totals));
    return weigh_by_statistics(at, scores);
  }
  for_each_group_in_rows(pass_, at, [=](const group_in_row& terms) {
    const group<Real> shift = largest[terms.slot] =
        shift_for<Real>(largest_of<Real>(terms, scores));
    terms.for_each([&](std::int64_t i) { scores[i] -= shift; });
  });
  exponentiate(at, scores);
  for_each_group_in_rows(pass_, at, [=](const group_in_row& terms) {
    divide<Real>(terms, scores, totals[terms.slot] = total_of<Real>(terms, scores));
  });
}

template <class Real>
void normaliser<Real>::weigh_by_statistics(const visit& at, group<Real>* scores) const {
  for_each_group_in_rows(pass_, at, [scores, largest = largest_.at(at)](const group_in_row& terms) {
    terms.for_each([scores, shift = largest[terms.slot]](std::int64_t i) { scores[i] -= shift; });
  });
  exponentiate(at, scores);
  for_each_group_in_rows(pass_, at, [scores, totals = totals_.at(at)](const group_in_row& terms) {
    divide<Real>(terms, scores, totals[terms.slot]);
  });
}

template <class Real>
core::matrix normaliser<Real>::as_rows(const visit& at, group<Real>* groups) const {
  return core::matrix::dense(reinterpret_cast<std::byte*>(groups), pass_.sum_type, at.part.rows,
                             pass_.stride)
      .column_range(0, pass_.heads);
}

template <class Real>
void normaliser<Real>::save(const visit& at, const core::matrix& statistics) const {
  if (!pass_.starts_row(at)) return;
  const core::matrix rows = statistics.row_range(at.part.first_row, at.part.rows);
  copy(pass_.kernels, as_rows(at, largest_.at(at)), rows.column_range(0, pass_.heads));
  copy(pass_.kernels, as_rows(at, totals_.at(at)), rows.column_range(pass_.heads, pass_.heads));
}

template <class Real>
void normaliser<Real>::restore(const visit& at, const core::const_matrix& statistics,
                               group<Real>* scores) const {
  const core::const_matrix rows = statistics.row_range(at.part.first_row, at.part.rows);
  copy(pass_.kernels, rows.column_range(0, pass_.heads), as_rows(at, largest_.at(at)));
  copy(pass_.kernels, rows.column_range(pass_.heads, pass_.heads), as_rows(at, totals_.at(at)));
  weigh_by_statistics(at, scores);
}

template <class Real>
differentiator<Real>::differentiator(const sweep& pass)
    : pass_(pass), of_pieces_(pass.blocks().pieces * pass.stride) {}

template <class Real>
void differentiator<Real>::survey(const std::function<operands(const visit&)>& of_piece) {
  pass_.for_each_piece([&](const visit& at) {
    const operands with = of_piece(at);
    auto* const found = reinterpret_cast<group<Real>*>(&of_pieces_[at.part.piece * pass_.stride]);
    for_each_group_in_rows(pass_, at, [&](const group_in_row& terms) {
      found[terms.slot] = weighted_total<Real>(terms, with);
    });
  });
  for_each_long_head(pass_, of_pieces_.data(), pass_.stride, [&](const auto& for_each) {
    double total = 0;
    for_each([&](const Real* piece) { total += *piece; });
    for_each([&](Real* piece) { *piece = static_cast<Real>(total); });
  });
}

template <class Real>
void differentiator<Real>::differentiate(const visit& at, const operands& with) const {
  const auto* const surveyed =
      at.part.is_piece()
          ? reinterpret_cast<const group<Real>*>(&of_pieces_[at.part.piece * pass_.stride])
          : nullptr;
  for_each_group_in_rows(pass_, at, [=](const group_in_row& terms) {
    const group<Real> mean =
        surveyed != nullptr ? surveyed[terms.slot] : weighted_total<Real>(terms, with);
    terms.for_each(
        [&](std::int64_t i) { with.gradients[i] = with.weights[i] * (with.gradients[i] - mean); });
  });
}

template class normaliser<float>;
template class normaliser<double>;
template class differentiator<float>;
template class differentiator<double>;

void run(const core::graph_problem& problem, const core::row_softmax& work) {
  (problem.sum_type == dtype::f64 ? run_softmax<double> : run_softmax<float>)(problem, work);
}

}  // namespace mezzo::cpu::graph
