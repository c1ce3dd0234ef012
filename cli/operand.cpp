#include "operand.hpp"

#include <tuple>
#include <utility>

#include <mezzo/transfer.hpp>

#include "input.hpp"
#include "narrowing.hpp"
#include "refuse.hpp"

namespace mezzo::cli {

operand::operand(std::string file, std::optional<mezzo::dtype> raw, bool transpose, bool conjugate)
    : file_(std::move(file)), transpose_(transpose), conjugate_(conjugate), content_(load(raw)) {
  if (const auto* triples = std::get_if<coo_matrix>(&content_)) {
    shape_ = triples->shape;
  } else {
    shape_ = is_sparse() ? sparse().shape() : std::get<shared_array>(content_).view().shape();
  }
  const int rank = shape_.size();
  if (rank == 0) refuse("{}: its shape is () but it must be a vector or a matrix", file_);
  if (transpose_ && rank > 1) std::swap(shape_[rank - 1], shape_[rank - 2]);
}

operand::content operand::load(std::optional<mezzo::dtype> raw) {
  file_content found = read_input(file_, raw);
  if (auto* triples = std::get_if<coo_matrix>(&found)) return std::move(*triples);
  if (const auto* scaled = std::get_if<sparse_matrix>(&found)) return *scaled;
  const tensor_set& set = std::get<tensor_set>(found);
  require_one_tensor(file_, set);
  if (set.tensors[0].shape.size() > dims::max_rank) {
    refuse("{}: it has {} axes, but a product takes at most {}", file_, set.tensors[0].shape.size(),
           dims::max_rank);
  }
  extended_ = set.tensors[0].extended;
  return set.load(0);
}

void operand::store_dense(std::optional<mezzo::dtype> type) {
  auto& values = std::get<shared_array>(content_);
  const mezzo::dtype given = values.view().dtype();
  const mezzo::dtype stored = type.value_or(default_float_type(given));
  if (is_integer(stored) && !is_integer(given)) {
    refuse("{}: it holds {}, but --dtype i8 takes only integers", file_, name(given));
  }
  if (!is_integer(stored) && !is_product_type(stored)) {
    refuse("{}: it holds {}, which a product does not take; add --dtype f16", file_, name(given));
  }
  if (stored == given) {  // Reading a mapped file must not count in the product's time.
    values = blaming(file_, [&] { return std::move(values).take(); });
    return;
  }
  const narrowing how{.type = stored,
                      .remedy = "scale the data or choose a --dtype with more range"};
  narrowed result = blaming(file_, [&] { return narrow(values, how); });
  values = std::move(result.values);
  underflows_ = result.zeroed;
}

void operand::store(const sparse_options& options, bool on_right) {
  const device where = options.device.value_or(device{});
  if (!is_sparse()) {
    store_dense(options.dtype);
    if (!where.is_host()) content_ = shared_array(to(std::get<shared_array>(content_), where));
    return;
  }
  // Scales depend on the orientation, and the file's own gives the bits that the library gives.
  sparse_matrix built = blaming(file_, [&] {
    if (const auto* triples = std::get_if<coo_matrix>(&content_)) {
      return sparse_matrix(*triples, options);
    }
    // A matrix that was saved with its scales keeps them, unless the options rule that out.
    sparse_options again = options;
    again.dtype = options.dtype.value_or(dtype());
    if (again.dtype == dtype() && options.scaling != scaling::none) return to(sparse(), where);
    return sparse_matrix(to_csr(sparse()), again);
  });
  if (transpose_) built = transposed(built);
  content_ = conjugate_ ? conjugated(built) : built;
  // An empty product plans the orientation that the real one will read, outside its time.
  const sparse_matrix read = on_right ? transposed(built) : built;
  std::ignore = matmul(read, array(read.dtype(), {read.columns(), 0}, where));
}

const_view operand::dense() const {
  const const_view stored = std::get<shared_array>(content_);
  const const_view turned = transpose_ ? transposed(stored) : stored;
  return conjugate_ ? conjugated(turned) : turned;
}

}  // namespace mezzo::cli
