#include "cpu/sparse/layouts/diagonals/layout.hpp"

#include "cpu/sparse/packed.hpp"

namespace mezzo::cpu {
namespace {

struct diagonal_form : lockstep_form {
  diagonal_form() : lockstep_form{step_rule::diagonal} {}

  static void multiply(const step_block& steps, const slot_values& values, const block_task& task) {
    kernels_for<diagonal_kernels>(task.set).multiply(steps, values, task);
  }
};

double cost(const product_kind& product) {
  return diagonal_form().cost(product, product.sum_type == dtype::f32 ? 0.16 : 0.25, 0.26, 0.48);
}

}  // namespace

constexpr layout diagonals_layout{
    "diagonals", lockstep_form::can_run, cost,
    [](const product_kind& product) { return packed<diagonal_form>::of(product.a, {}); },
    [](const product_kind& product) { return diagonal_form().fits(product.a); }};

}  // namespace mezzo::cpu
