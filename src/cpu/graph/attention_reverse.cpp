// The backward pass of attention. It takes two passes, so that no gradient has to be scattered.
//
// The first pass goes by rows. It recomputes the weights, finds the gradients of the scores, and
// sums the gradient of q. It saves a weight and a score gradient for each entry and head, from
// which the second pass, by columns, sums the gradients of v and k.
#include <algorithm>
#include <cstring>
#include <optional>

#include "core/parallel.hpp"
#include "cpu/graph/operations.hpp"
#include "cpu/graph/pass_buffer.hpp"
#include "cpu/graph/scorer.hpp"
#include "cpu/graph/softmax.hpp"
#include "cpu/sparse/epilogue.hpp"

namespace mezzo::cpu::graph {
namespace {

using core::matrix;

/// Sums the gradient of q in the pass by rows, or of k in the pass by columns.
template <class Real>
class key_gradient {
 public:
  key_gradient(const sweep& pass, const scorer<Real>& keys, scoring score,
               const std::optional<matrix>& out)
      : pass_(pass),
        shape_(keys.shape()),
        score_(score),
        of_blocks_(score == scoring::gatv2 ? (pass.blocks().blocks.size() + 1) * shape_.columns()
                                           : 0),
        unwanted_(pass, out ? 0 : pass.blocks().most_rows * shape_.columns()) {
    if (out) out_.emplace(pass, shape_, *out);
    std::ranges::fill(of_blocks_, 0);  // A matrix with no rows has no blocks.
  }

  /// `task.numbers` holds the gradients of the dot products, of GAT's q + k, or of GATv2's scores.
  void add(const visit& at, head_task task) {
    if (score_ == scoring::gatv2) task.vector_sums = &of_blocks_[at.number * shape_.columns()];
    const auto fill = [&](const matrix& sums) {
      task.sums = sums;
      if (score_ == scoring::gat) return add_numbers(at, task);
      (score_ == scoring::dot ? shape_.kernels->weighted : shape_.kernels->slopes)(task);
    };
    if (out_) return out_->write(at, fill);
    fill(matrix::dense(unwanted_.at(at), pass_.sum_type, at.part.rows, shape_.columns()));
  }

  void finish() const {
    if (out_) out_->finish();
  }

  /// Writes the gradient of GATv2's attention vector. Call it after every block is done.
  void write_vector(const matrix& out) {
    const auto all = matrix::dense(reinterpret_cast<std::byte*>(of_blocks_.data()), pass_.sum_type,
                                   pass_.blocks().blocks.size(), shape_.columns());
    core::parallel_for(1, 1, [&](auto...) {
      join_pieces({all, nullptr}, aggregation::sum);
      for (std::int64_t head = 0; head < shape_.heads; ++head) {
        const matrix part = out.column_range(head * shape_.width, shape_.width);
        write_sums(pass_.kernels, all.block(0, 1, head * shape_.padded, shape_.width),
                   {part, {pass_.sum_type, 1, 0}});
      }
    });
  }

 private:
  void add_numbers(const visit& at, const head_task& task) const {
    const auto* numbers = static_cast<const group<Real>*>(task.numbers);
    for_each_group_in_rows(pass_, at, [numbers, sums = task.sums](const group_in_row& terms) {
      group<Real> total{};
      terms.for_each([&](std::int64_t i) { total += numbers[i]; });
      std::memcpy(sums.at(terms.row, 0) + terms.offset(), &total, sizeof total);
    });
  }

  const sweep& pass_;
  head_shape shape_;
  scoring score_;
  std::optional<row_sums> out_;
  core::buffer<Real> of_blocks_;  ///< Each block's share of the vector's gradient.
  thread_room unwanted_;
};

template <class Real>
class pass_by_rows {
 public:
  pass_by_rows(const core::graph_problem& problem, const core::attention_reverse& work)
      : work_(work),
        pass_(problem, problem.a, 2 * (work.k.columns + work.v.columns),
              work.bias || work.of_bias || work.of_weights || work.drop.applies()),
        keys_(pass_, work),
        softmax_(pass_),
        reverse_(pass_),
        shape_(pass_, work.v.columns),
        of_out_(pass_, shape_, work.of_out),
        v_(pass_, shape_, work.v),
        of_q_(pass_, keys_, work.score, work.of_q),
        gradients_(thread_room::for_terms(pass_)),
        spare_(thread_room::for_terms(pass_)) {}

  [[nodiscard]] const scorer<Real>& keys() const { return keys_; }

  /// `onward`, if not null, receives the weights and score gradients for the second pass.
  void run(pass_buffer<Real>* onward) {
    reverse_.survey([&](const visit& at) { return recompute(at); });
    pass_.for_each_block([&](const visit& at) {
      const auto found = recompute(at);
      reverse_.differentiate(at, found);
      if (work_.of_bias) pass_.store(at, found.gradients, *work_.of_bias);
      backpropagate_scores(at, found.gradients);
      if (onward != nullptr) {
        onward->put(at, work_.drop.applies() ? spare_.at(at) : found.weights, found.gradients);
      }
      if (work_.of_q || work_.of_vector) of_q_.add(at, keys_.task(at, found.gradients));
    });
    of_q_.finish();
    if (work_.of_vector) of_q_.write_vector(*work_.of_vector);
  }

 private:
  /// Recomputes the softmax weights, and the gradients with respect to them. With dropout, `spare_`
  /// gets the weights after dropout.
  typename differentiator<Real>::operands recompute(const visit& at) const {
    group<Real>* const weights = keys_.scores(at);
    softmax_.restore(at, work_.statistics, weights);
    group<Real>* const gradients = gradients_.at(at);
    group<Real>* const spare = spare_.at(at);
    head_task task = shape_.task(at, of_out_.of(at), v_.rows());
    task.numbers = gradients;
    shape_.kernels->dots(task);
    if (work_.of_weights) {
      pass_.load(at, *work_.of_weights, spare);
      for_each_group(pass_, at, [=](std::int64_t i) { gradients[i] += spare[i]; });
    }
    if (work_.drop.applies()) {
      for_each_dropout_factor<Real>(pass_, at, work_.drop, [=](std::int64_t i, Real by) {
        reinterpret_cast<Real*>(gradients)[i] *= by;
        reinterpret_cast<Real*>(spare)[i] = reinterpret_cast<const Real*>(weights)[i] * by;
      });
    }
    return {weights, gradients};
  }

  /// Backpropagates through the scale of a dot product, or through GAT's activation.
  void backpropagate_scores(const visit& at, group<Real>* gradients) const {
    if (work_.score == scoring::dot) {
      const auto scale = static_cast<Real>(work_.scale);
      for_each_group(pass_, at, [=](std::int64_t i) { gradients[i] *= scale; });
    } else if (work_.score == scoring::gat) {
      const group<Real>* const slopes = keys_.slopes(at);
      for_each_group(pass_, at, [=](std::int64_t i) { gradients[i] *= slopes[i]; });
    }
  }

  const core::attention_reverse& work_;
  sweep pass_;
  scorer<Real> keys_;
  normaliser<Real> softmax_;
  differentiator<Real> reverse_;
  head_shape shape_;
  own_rows of_out_;
  gathered_rows v_;
  key_gradient<Real> of_q_;
  group_room<Real> gradients_;
  group_room<Real> spare_;
};

template <class Real>
class pass_by_columns {
 public:
  pass_by_columns(const core::graph_problem& problem, const core::attention_reverse& work,
                  const scorer<Real>& keys)
      : pass_(problem, problem.a.flipped(), work.k.columns + work.v.columns, false),
        keys_(keys),
        shape_(pass_, work.v.columns),
        weights_(thread_room::for_terms(pass_)),
        gradients_(thread_room::for_terms(pass_)) {
    if (work.of_v) {
      of_out_.emplace(pass_, shape_, work.of_out);
      of_v_.emplace(pass_, shape_, *work.of_v);
    }
    if (!work.of_k) return;
    of_k_.emplace(pass_, keys, work.score, work.of_k);
    if (work.score != scoring::gat) q_.emplace(pass_, keys.shape(), work.q);
    if (work.score == scoring::gatv2) k_.emplace(pass_, keys.shape(), work.k);
  }

  void run(pass_buffer<Real>& given) {
    pass_.for_each_block([&](const visit& at) {
      group<Real>* const numbers = gradients_.at(at);
      given.take(at, weights_.at(at), numbers);
      if (of_v_ && of_out_) {
        head_task task = shape_.task(at, {}, of_out_->rows());
        task.numbers = weights_.at(at);
        of_v_->write(at, shape_.kernels->weighted, task);
      }
      if (!of_k_) return;
      const core::const_matrix none{};
      of_k_->add(at, keys_.task(at, k_ ? k_->of(at) : none, q_ ? q_->rows() : none, numbers));
    });
    if (of_v_) of_v_->finish();
    if (of_k_) of_k_->finish();
  }

 private:
  sweep pass_;
  const scorer<Real>& keys_;
  head_shape shape_;
  group_room<Real> weights_;
  group_room<Real> gradients_;
  std::optional<gathered_rows> of_out_;
  std::optional<row_sums> of_v_;
  std::optional<gathered_rows> q_;
  std::optional<own_rows> k_;
  std::optional<key_gradient<Real>> of_k_;
};

template <class Real>
void reverse(const core::graph_problem& problem, const core::attention_reverse& work) {
  if (!problem.needs_transpose()) return pass_by_rows<Real>(problem, work).run(nullptr);
  // Constructed first, so that one sort yields both its term positions and the transpose.
  pass_buffer<Real> between(problem, core::divide_up(problem.heads * sizeof(Real), group_bytes));
  pass_by_rows<Real> first(problem, work);
  pass_by_columns<Real> second(problem, work, first.keys());
  first.run(&between);
  second.run(between);
}

}  // namespace

void run(const core::graph_problem& problem, const core::attention_reverse& work) {
  (problem.sum_type == dtype::f64 ? reverse<double> : reverse<float>)(problem, work);
}

}  // namespace mezzo::cpu::graph
