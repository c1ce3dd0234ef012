// mezzo matmul
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <mezzo/mezzo.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "json.hpp"
#include "narrowing.hpp"
#include "operand.hpp"
#include "refuse.hpp"
#include "terminal.hpp"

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
  check_holds(path, type, tensor_kind::dense);
}

/// Without scales, which would make it f32.
dtype default_result(dtype a, dtype b) { return is_integer(a) ? dtype::i32 : result_type(a, b); }

void check_operands(const operand& a, const operand& b) {
  if (a.is_sparse() && b.is_sparse()) {
    refuse("matmul: {} and {} are both sparse, but one must be a dense array", a.file(), b.file());
  }
  for (const operand* each : {&a, &b}) {
    if ((a.is_sparse() || b.is_sparse()) && each->shape().size() > 2) {
      refuse("{}: its shape is {} but it must be a vector or a matrix", each->file(),
             to_string(each->shape()));
    }
  }
  if (a.shape()[a.shape().size() - 1] != b.shape()[std::max(b.shape().size() - 2, 0)]) {
    refuse("matmul: {}{} is {} but {} is {}", a.is_transposed() ? "the transpose of " : "",
           a.file(), to_string(a.shape()), b.file(), to_string(b.shape()));
  }
}

/// A small file can declare a great many empty rows, and each has a row of the result.
void check_result_fits(const operand& a, const operand& b, dtype type) {
  if (a.shape().size() > 2 || b.shape().size() > 2) return;
  const dims shape{a.shape().size() == 2 ? a.shape()[0] : 1,
                   b.shape().size() == 2 ? b.shape()[1] : 1};
  require_memory(fmt::format("matmul: the {} {} result", to_string(shape), name(type)),
                 static_cast<double>(shape[0]) * static_cast<double>(shape[1]) *
                     static_cast<double>(size_of(type)));
}

array multiply(const operand& a, const operand& b, const matmul_options& options) {
  if (a.is_sparse()) return matmul(a.sparse(), b.dense(), options);
  return b.is_sparse() ? matmul(a.dense(), b.sparse(), options)
                       : matmul(a.dense(), b.dense(), options);
}

double seconds_taken(const std::function<void()>& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

json describe(const json& file, const dims& shape, dtype type, std::int64_t bytes) {
  return {{"file", file},
          {"shape", std::vector(shape.begin(), shape.end())},
          {"dtype", name(type)},
          {"bytes", bytes}};
}

json describe(const operand& in) {
  json part = describe(in.file(), in.shape(), in.dtype(), in.nbytes());
  part["transposed"] = in.is_transposed();
  part["conjugated"] = in.is_conjugated();
  if (in.is_sparse()) {
    part["entries"] = in.sparse().nnz();
    part["scaled"] = in.sparse().scaled();
  }
  return part;
}

std::vector<std::string> find_warnings(const operand& a, const operand& b, const array& result) {
  std::vector<std::string> warnings;
  for (const operand* in : {&a, &b}) {
    if (in->is_sparse() && in->sparse().degraded() > 0) {
      warnings.push_back(fmt::format(
          "{}: {} of its rows and columns lose accuracy to values that are too small for {}",
          in->file(), in->sparse().degraded(), name(in->dtype())));
    }
    if (in->was_extended()) warnings.push_back(extended_warning(in->file()));
    if (in->underflows() == 0) continue;
    warnings.push_back(fmt::format("{}: {} of its values became zero, being too small for {}",
                                   in->file(), in->underflows(), name(in->dtype())));
  }
  if (const std::int64_t count = count_not_finite(result); count > 0) {
    warnings.push_back(fmt::format("the result is infinite or NaN in {} of its {} places{}", count,
                                   result.size(),
                                   part_type(result.dtype()) == dtype::f64
                                       ? ""
                                       : "; if it overflowed, choose a wider --out-dtype"));
  }
  return warnings;
}

void print_text(const json& report) {
  for (const auto* key : {"a", "b", "result"}) {
    const json& part = report[key];
    const auto shape = part["shape"].get<std::vector<std::int64_t>>();
    const bool is_sparse = part.contains("entries");
    fmt::print("{:8}{} {}{}, {}{} bytes{}{}\n", key,
               shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x")),
               part["dtype"].get<std::string>(), part.value("scaled", false) ? ", scaled" : "",
               is_sparse ? fmt::format("{} entries, ", part["entries"].get<std::int64_t>()) : "",
               part["bytes"].get<std::int64_t>(),
               part.value("conjugated", false)   ? ", conjugate-transposed"
               : part.value("transposed", false) ? ", transposed"
                                                 : "",
               part["file"].is_null()
                   ? " (not written: add -o FILE)"
                   : fmt::format(" ({})", printable(part["file"].get<std::string>())));
  }
  const int threads = report["threads"];
  const double planning = report["planning_seconds"];
  fmt::print("kernel  {}, on {}\ntime    {:.3f} ms{}\n", report["kernel"].get<std::string>(),
             report["device"] == "cpu"
                 ? fmt::format("{} thread{}", threads, threads == 1 ? "" : "s")
                 : report["device"].get<std::string>(),
             1e3 * report["seconds"].get<double>(),
             planning > 0 ? fmt::format(", after {:.3f} ms of planning", 1e3 * planning) : "");
}

}  // namespace

void run_matmul(const matmul_arguments& arguments) {
  const std::optional<dtype> stored = type_option("--dtype", arguments.dtype, dtype::i8);
  const std::optional<dtype> wanted = type_option("--out-dtype", arguments.out_dtype, dtype::i32);
  const device where = blaming("--device", [&] { return parse_device(arguments.device); });
  const std::optional<dtype> raw = parse_type_option("--raw-dtype", arguments.raw_dtype);
  if (arguments.output) {
    const dtype expected = stored.value_or(dtype::f32);
    check_output(*arguments.output, wanted.value_or(default_result(expected, expected)));
  }

  operand a(arguments.a, raw, arguments.transpose_a || arguments.adjoint_a, arguments.adjoint_a);
  operand b(arguments.b, raw, false, false);
  check_operands(a, b);
  if (stored == dtype::i8 && (a.is_sparse() || b.is_sparse())) {
    refuse("--dtype is i8, which only a product of two dense arrays takes");
  }
  const sparse_options storage{
      .dtype = stored,
      .device = where,
      .scaling = arguments.scaling == "auto" ? scaling::automatic : scaling::none};
  double planning_seconds = 0;
  for (operand* each : {&a, &b}) {
    const double taken = seconds_taken([&] { each->store(storage, each == &b); });
    if (each->is_sparse()) planning_seconds = taken;
  }
  const dtype outcome = wanted.value_or(default_result(a.product_type(), b.product_type()));
  if (arguments.output) check_output(*arguments.output, outcome);
  check_result_fits(a, b, outcome);

  matmul_report ran;
  const matmul_options options{.dtype = wanted,
                               .reproducible = arguments.reproducible,
                               .reduce = parse_aggregation(arguments.reduce),
                               .report = &ran};
  array result(dtype::f32, {0});
  const auto run = [&] {
    result = multiply(a, b, options);
    synchronize(where);
  };
  // A GPU's first call loads kernels and libraries, which takes far longer than most products.
  if (!where.is_host()) {
    run();
    result = array(dtype::f32, {0});
  }
  const double seconds = seconds_taken(run);
  if (!where.is_host()) result = to(result, device{});
  if (arguments.output) write(*arguments.output, result, progress_bar("writing").reporter());

  const std::vector<std::string> warnings = find_warnings(a, b, result);
  const json report{{"a", describe(a)},
                    {"b", describe(b)},
                    {"result", describe(arguments.output ? json(*arguments.output) : json(),
                                        result.shape(), result.dtype(), result.nbytes())},
                    {"device", name(where)},
                    {"kernel", ran.kernel},
                    {"threads", ran.threads},
                    {"planning_seconds", planning_seconds},
                    {"seconds", seconds},
                    {"warnings", warnings}};
  for (const std::string& warning : warnings) warn(warning);
  if (arguments.json) {
    print_json(report);
  } else {
    print_text(report);
  }
}

}  // namespace mezzo::cli
