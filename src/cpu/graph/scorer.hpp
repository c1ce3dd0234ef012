// What attention's forward and backward passes share: a block's scores and its dropout mask.
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <optional>

#include <mezzo/rounding.hpp>

#include "cpu/graph/groups.hpp"
#include "cpu/graph/node_rows.hpp"

namespace mezzo::cpu::graph {

/// The shape of q and k.
inline head_shape shape_of_keys(const sweep& pass, const core::attention_inputs& in) {
  return in.score == scoring::gat ? head_shape::of_numbers(pass) : head_shape(pass, in.k.columns);
}

template <class Real>
class scorer {
 public:
  scorer(const sweep& pass, const core::attention_inputs& in)
      : pass_(pass),
        in_(in),
        shape_(shape_of_keys(pass, in)),
        q_(pass, shape_, in.q),
        k_(pass, shape_, in.k, in.score == scoring::gat),
        scores_(thread_room::for_terms(pass)) {
    if (in.vector) vector_.emplace(pass, shape_, *in.vector, true);
    if (in.score == scoring::gat) slopes_.emplace(thread_room::for_terms(pass));
    if (in.bias) bias_.emplace(thread_room::for_terms(pass));
  }

  [[nodiscard]] const head_shape& shape() const { return shape_; }

  /// Makes a task for the GATv2 or dot-product kernels.
  [[nodiscard]] head_task task(const visit& at, const core::const_matrix& own,
                               const core::const_matrix& far, void* numbers) const {
    head_task made = shape_.task(at, own, far);
    made.numbers = numbers;
    made.scale = in_.score == scoring::dot ? in_.scale : in_.negative_slope;
    if (vector_) made.vector = vector_->rows().data;
    return made;
  }
  [[nodiscard]] head_task task(const visit& at, void* numbers) const {
    return task(at, q_.of(at), k_.rows(), numbers);
  }

  /// The returned scores are valid until this thread's next block.
  group<Real>* scores(const visit& at) const {
    group<Real>* const out = scores_.at(at);
    if (slopes_) {
      score_sums(at, out, slopes_->at(at));
    } else {
      (in_.vector ? shape_.kernels->additive : shape_.kernels->dots)(task(at, out));
    }
    if (in_.bias && bias_) {
      group<Real>* const bias = bias_->at(at);
      pass_.load(at, *in_.bias, bias);
      for_each_group(pass_, at, [=](std::int64_t i) { out[i] += bias[i]; });
    }
    // A score that overflowed to -∞ would look like a mask, so make the overflow visible as NaN.
    if (pass_.has_overflowed()) {
      const group<Real> spoiled = group<Real>{} + std::numeric_limits<Real>::quiet_NaN();
      for_each_group(pass_, at, [=](std::int64_t i) { out[i] = spoiled; });
    }
    return out;
  }

  /// For GAT, the slope of the leaky ReLU at each of the block's scores.
  [[nodiscard]] const group<Real>* slopes(const visit& at) const {
    return slopes_ ? slopes_->at(at) : nullptr;
  }

 private:
  void score_sums(const visit& at, group<Real>* out, group<Real>* slopes) const {
    const core::const_matrix k = k_.rows();
    const sparse::index* const columns = at.terms.columns;
    const std::int64_t groups = groups_in(pass_);
    // One loop over all of the terms keeps more reads in flight than one for each row.
    for (std::int64_t g = 0, count = at.terms.count; g < groups; ++g) {
      for (std::int64_t e = 0; e < count; ++e) {
        out[(e * groups) + g] = group_at(k.at(columns[e], 0) + (g * group_bytes));
      }
    }
    const core::const_matrix q = q_.of(at);
    const group<Real> one = group<Real>{} + 1;
    const group<Real> leak = one * static_cast<Real>(in_.negative_slope);
    for_each_group_in_rows(pass_, at, [=](const group_in_row& terms) {
      const group<Real> own = group_at(q.at(terms.row, 0) + terms.offset());
      terms.for_each([&](std::int64_t i) {
        const group<Real> sum = own + out[i];
        const group<Real> slope = slopes[i] = sum > 0 ? one : leak;
        out[i] = sum * slope;
      });
    });
  }

  static group<Real> group_at(const std::byte* unaligned) {
    group<Real> numbers;
    std::memcpy(&numbers, unaligned, sizeof numbers);
    return numbers;
  }

  const sweep& pass_;
  const core::attention_inputs& in_;
  head_shape shape_;
  own_rows q_;
  gathered_rows k_;
  std::optional<gathered_rows> vector_;
  group_room<Real> scores_;
  std::optional<group_room<Real>> slopes_;
  std::optional<group_room<Real>> bias_;
};

/// Calls `body(i, factor)` for each head of each term, where i counts numbers and not groups.
template <class Real, class Body>
void for_each_dropout_factor(const sweep& pass, const visit& at, const core::dropout& drop,
                             const Body& body) {
  const detail::random_stream words(drop.seed);
  // A table, since a branch would mispredict.
  const std::array<Real, 2> factors{static_cast<Real>(drop.gain), 0};
  const std::int64_t heads = pass.heads;
  for (std::int64_t e = 0; e < at.terms.count; ++e) {
    const std::int64_t first = pass.entry(at, e) * heads;
    for (std::int64_t h = 0; h < heads; ++h) {
      body((e * pass.stride) + h, factors[words[first + h] < drop.threshold ? 1 : 0]);
    }
  }
}

}  // namespace mezzo::cpu::graph
