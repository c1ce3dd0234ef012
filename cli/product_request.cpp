#include "product_request.hpp"

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>

#include <mezzo/detail/io_support.hpp>
#include <mezzo/io.hpp>

#include "input.hpp"
#include "overwrite.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

std::optional<dtype> type_option(std::string_view option, const std::optional<std::string>& text,
                                 dtype integer) {
  const std::optional<dtype> type = parse_type_option(option, text);
  if (text && type && !is_product_type(*type) && type != integer) {
    refuse("{} is {} but must be {}; or {}, for two dense arrays", option, *text, product_types,
           name(integer));
  }
  return type;
}

void check_output(const std::filesystem::path& path, dtype type) {
  const dtype wide = is_complex(type) ? dtype::cf32 : dtype::f32;
  const file_format format = format_of(path);
  if (!can_hold(format, type, tensor_kind::dense) && can_hold(format, wide, tensor_kind::dense)) {
    refuse("{}: its format cannot hold {}; add --out-dtype {}{}", path.native(), name(type),
           name(wide), type == dtype::bf16 ? ", or write .safetensors" : "");
  }
  detail::check_holds(path, type, tensor_kind::dense);
}

}  // namespace

void operand_facts::set_shape(const dims& in_file) {
  shape = in_file;
  const int rank = shape.size();
  if (rank == 0) refuse("{}: its shape is () but it must be a vector or a matrix", file);
  if (transposed && rank > 1) std::swap(shape[rank - 1], shape[rank - 2]);
}

product_request::product_request(const matmul_arguments& given) : arguments(given) {
  storage.dtype = type_option("--dtype", given.dtype, dtype::i8);
  options.dtype = type_option("--out-dtype", given.out_dtype, dtype::i32);
  storage.device = with_error_context("--device", [&] { return parse_device(given.device); });
  reading = parse_read_options(given.reading);
  storage.scaling = given.scaling == "auto" ? scaling::automatic : scaling::none;
  storage.allow_underflow = given.allow_underflow;
  options.reproducible = given.reproducible;
  options.reduce = parse_aggregation(given.reduce);
  if (!given.output) return;
  for (const std::string& input : {given.a, given.b}) {
    overwrite_guard(input, *given.output, given.force).refuse_to("replace it with the product");
  }
  const dtype expected = storage.dtype.value_or(dtype::f32);
  check_output(*given.output, options.dtype.value_or(result_type(expected, expected)));
}

operand_facts product_request::first_operand() const {
  return {arguments.a, arguments.transpose_a || arguments.adjoint_a, arguments.adjoint_a};
}

void product_request::check_shapes(const operand_facts& a, const operand_facts& b) const {
  if (a.sparse && b.sparse) {
    refuse("matmul: {} and {} are both sparse, but one must be a dense array", a.file, b.file);
  }
  for (const operand_facts* each : {&a, &b}) {
    if ((a.sparse || b.sparse) && each->shape.size() > 2) {
      refuse("{}: its shape is {} but it must be a vector or a matrix", each->file,
             to_string(each->shape));
    }
  }
  if (a.shape[a.shape.size() - 1] != b.shape[std::max(b.shape.size() - 2, 0)]) {
    refuse("matmul: {}{} is {} but {} is {}", a.transposed ? "the transpose of " : "", a.file,
           to_string(a.shape), b.file, to_string(b.shape));
  }
  if (storage.dtype == dtype::i8 && (a.sparse || b.sparse)) {
    refuse("--dtype is i8, which only a product of two dense arrays takes");
  }
}

dtype product_request::checked_result_type(const operand_facts& a, const operand_facts& b) const {
  const auto counted = [](const operand_facts& in) {
    return in.scaled ? result_type(in.type, dtype::f32) : in.type;
  };
  const dtype type = options.dtype.value_or(result_type(counted(a), counted(b)));
  if (arguments.output) check_output(*arguments.output, type);
  return type;
}

void check_result_fits(const dims& shape, dtype type) {
  auto bytes = static_cast<double>(size_of(type));
  for (const std::int64_t size : shape) bytes *= static_cast<double>(size);
  detail::require_memory(fmt::format("matmul: the {} {} result", to_string(shape), name(type)),
                         bytes);
}

}  // namespace mezzo::cli
