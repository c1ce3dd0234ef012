// Dense products. Each goes straight to cuBLAS if possible, and otherwise to `staged_product`.
#include <algorithm>
#include <deque>
#include <memory>
#include <optional>

#include "cuda/elementwise.hpp"
#include "cuda/fp8_product.hpp"
#include "cuda/operations.hpp"
#include "cuda/staged_product.hpp"

namespace mezzo::cuda {
namespace {

/// The longest batch axis becomes cuBLAS's strided batch. The host loops over the other axes.
class planned_product {
 public:
  planned_product(const blas_session& with, const core::gemm_problem& problem)
      : problem_(problem), axis_(problem_.lead_with_longest_axis()) {
    if (problem_.is_empty() || !problem_.multiplies()) return;
    const auto first = without_staging(problem_.member(0));
    if (first && first->suits_gemm()) return;
    if (first && problem_.batch_rank <= 1) fp8_ = fp8_product::of(with, *first);
    if (!fp8_) staged_.emplace(problem_, with.on.scratch_budget());
  }
  planned_product(const planned_product&) = delete;
  planned_product& operator=(const planned_product&) = delete;
  ~planned_product() = default;

  [[nodiscard]] std::int64_t scratch_bytes() const {
    return staged_ ? staged_->scratch_bytes() : 0;
  }

  void run(const blas_session& with, std::byte* scratch) const {
    if (problem_.report != nullptr) *problem_.report = {description()};
    if (problem_.is_empty()) return;
    for (std::int64_t index = 0; index < problem_.count(); index += axis_.size) {
      const core::gemm_operands first = problem_.member(index);
      if (!problem_.multiplies()) {
        scale(with.on, {.y = {first.c, axis_.c_step},
                        .by = {problem_.by.type, 1, problem_.by.beta},
                        .members = axis_.size,
                        .part = problem_.part,
                        .real_diagonal = problem_.real_diagonal});
      } else if (fp8_) {
        fp8_->run(with);
      } else if (staged_) {
        staged_->run(with, first, scratch);
      } else {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): all members have the same layout.
        with.run(without_staging(first).value());
      }
    }
  }

 private:
  [[nodiscard]] std::optional<blas_product> without_staging(
      const core::gemm_operands& first) const {
    if (problem_.part) return std::nullopt;
    auto product = blas_product::of({first.a, axis_.a_step}, {first.b, axis_.b_step},
                                    {first.c, axis_.c_step}, axis_.size);
    if (!product) return product;
    product->alpha = problem_.by.alpha;
    product->beta = problem_.by.beta;
    product->compute = problem_.compute;
    return product;
  }

  [[nodiscard]] std::string description() const {
    if (problem_.is_empty() || !problem_.multiplies()) return "cuda, no product";
    return staged_ ? staged_->description() : (fp8_ ? "cuBLASLt" : "cuBLAS");
  }

  core::gemm_problem problem_;
  core::batch_axis axis_;
  std::unique_ptr<fp8_product> fp8_;
  std::optional<staged_product> staged_;
};

}  // namespace

void gemm(const session& on, std::span<const core::gemm_problem> problems) {
  const blas_session with(on);
  std::deque<planned_product> planned;
  std::int64_t bytes = 0;
  for (const core::gemm_problem& each : problems) {
    bytes = std::max(bytes, planned.emplace_back(with, each).scratch_bytes());
  }
  std::byte* scratch = on.scratch(bytes);
  for (const planned_product& each : planned) each.run(with, scratch);
}

}  // namespace mezzo::cuda
