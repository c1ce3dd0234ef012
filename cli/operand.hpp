// One side of a product: a file, and then its contents in the type that is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include <mezzo/io.hpp>
#include <mezzo/sparse.hpp>

namespace mezzo::cli {

class operand {
 public:
  /// Reads FILE or FILE:NAME. Transposing exchanges the last two axes.
  operand(std::string file, std::optional<mezzo::dtype> raw, bool transpose, bool conjugate);

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] bool is_transposed() const { return transpose_; }
  [[nodiscard]] bool is_conjugated() const { return conjugate_; }
  [[nodiscard]] bool is_sparse() const { return !std::holds_alternative<shared_array>(content_); }
  [[nodiscard]] bool was_extended() const { return extended_; }

  /// As it enters the product.
  [[nodiscard]] const dims& shape() const { return shape_; }

  /// Narrows a dense array, or plans a sparse matrix for its side of the product, on the device.
  /// The functions below come after this.
  void store(const sparse_options& options, bool on_right);

  [[nodiscard]] const sparse_matrix& sparse() const { return std::get<sparse_matrix>(content_); }
  [[nodiscard]] const_view dense() const;
  [[nodiscard]] mezzo::dtype dtype() const {
    return is_sparse() ? sparse().dtype() : dense().dtype();
  }
  /// What it counts as when the result's type is chosen.
  [[nodiscard]] mezzo::dtype product_type() const {
    return is_sparse() && sparse().scaled() ? result_type(dtype(), dtype::f32) : dtype();
  }
  [[nodiscard]] std::int64_t nbytes() const {
    return is_sparse() ? sparse().nbytes() : dense().size() * size_of(dtype());
  }
  /// Of a dense array.
  [[nodiscard]] std::int64_t underflows() const { return underflows_; }

 private:
  using content = std::variant<coo_matrix, shared_array, sparse_matrix>;

  content load(std::optional<mezzo::dtype> raw);
  void store_dense(std::optional<mezzo::dtype> type);

  std::string file_;
  bool transpose_;
  bool conjugate_;
  bool extended_ = false;
  content content_;
  dims shape_;
  std::int64_t underflows_ = 0;
};

}  // namespace mezzo::cli
