// mezzo convert
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <mezzo/convert.hpp>
#include <mezzo/io.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "narrowing.hpp"
#include "refuse.hpp"
#include "terminal.hpp"

namespace mezzo::cli {
namespace {

constexpr std::string_view remedy =
    "choose a --dtype with more range, or add --saturate to clamp it";

convert_options parse_options(const convert_arguments& arguments) {
  convert_options options{blaming("--rounding", [&] { return parse_rounding(arguments.rounding); }),
                          arguments.saturate};
  if (!arguments.seed) {
    if (options.rounding == rounding::stochastic) options.seed = std::random_device()();
    return options;
  }
  if (options.rounding != rounding::stochastic) refuse("--seed needs --rounding stochastic");
  const char* const last = arguments.seed->data() + arguments.seed->size();
  const auto [end, fault] = std::from_chars(arguments.seed->data(), last, options.seed);
  if (fault != std::errc{} || end != last) {
    refuse("--seed is {} but must be a whole number from 0 to 2^64 - 1", *arguments.seed);
  }
  return options;
}

std::int64_t index_at(const array& indices, std::int64_t position) {
  return static_cast<const std::uint32_t*>(indices.data())[position];
}

/// Calls `change(part, exponent)` on each f64 part of some values, with the power of its scales.
template <class Change>
void for_each_scaled(array& values, const coo_matrix& places, const sparse_matrix& scaled,
                     const Change& change) {
  const array rows = scaled.row_scales();
  const array columns = scaled.column_scales();
  const std::int64_t parts = is_complex(values.dtype()) ? 2 : 1;
  for (std::int64_t e = 0; e < values.size(); ++e) {
    const int exponent = std::ilogb(rows.elements<double>()[index_at(places.row_indices, e)]) +
                         std::ilogb(columns.elements<double>()[index_at(places.column_indices, e)]);
    for (double& part : std::span(static_cast<double*>(values.data()) + (e * parts), parts)) {
      change(part, exponent);
    }
  }
}

/// One run of the command. Each kind of content is written, and then described.
class conversion {
 public:
  explicit conversion(const convert_arguments& arguments)
      : arguments_(arguments),
        source_(split_input(arguments.input)),
        type_(parse_type_option("--dtype", arguments.dtype)),
        options_(parse_options(arguments)),
        format_(format_of(arguments.output)) {
    if (source_.tensor && replaces_input()) {
      refuse("{}: writing one tensor over its own file would lose the others", arguments.output);
    }
    if (type_ && !can_hold(format_, *type_, tensor_kind::sparse)) {
      const bool only_sparse = format_ == file_format::edge_list;
      check_holds(arguments.output, *type_, only_sparse ? tensor_kind::sparse : tensor_kind::dense);
    }
  }

  void leave_out(const std::vector<std::string>& names) {
    if (names.empty()) return;
    const std::string listed =
        fmt::format("'{}'{}", printable(names[0]),
                    names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
    if (replaces_input()) {
      refuse("{}: writing the sparse matrix over its own file would lose {}", arguments_.output,
             listed);
    }
    warnings_.push_back(
        fmt::format("{}: only its sparse matrix was converted, not {}", arguments_.input, listed));
  }

  std::string operator()(const tensor_set& given) {
    if (format_ != file_format::npz && format_ != file_format::safetensors) {
      require_one_tensor(arguments_.input, given);
    }
    tensor_set set{given.tensors, nullptr, given.metadata};
    std::int64_t changed = 0;
    for (tensor_info& each : set.tensors) {
      if (each.extended) warnings_.push_back(extended_warning(source_of(each, given)));
      if (!type_ || !applies_to(each.dtype, given)) continue;
      each.dtype = *type_;
      ++changed;
    }
    set.load = [&](std::size_t position) -> shared_array {
      shared_array values = given.load(position);
      const tensor_info& info = given.tensors[position];
      if (!type_ || !applies_to(info.dtype, given)) return values;
      if (info.dtype == *type_ && !options_.saturate) return values;
      return narrowed_from(source_of(info, given), values, {*type_, options_, std::string(remedy)});
    };
    save(set);
    if (format_ != file_format::safetensors && !set.metadata.empty() && !source_.tensor) {
      warnings_.push_back(fmt::format("{}: only safetensors holds metadata, so it was left out",
                                      arguments_.output));
    }
    if (set.tensors.size() != 1) {
      return fmt::format("{} tensors{}", set.tensors.size(),
                         type_ ? fmt::format(", {} of them as {}", changed, name(*type_)) : "");
    }
    const tensor_info& only = set.tensors[0];
    return fmt::format("{}{} {}", only.shape.empty() ? "scalar" : "", fmt::join(only.shape, "x"),
                       name(only.dtype));
  }

  std::string operator()(coo_matrix triples) {
    if (type_) {
      check_holds(arguments_.output, *type_, tensor_kind::sparse);
      if (const auto scaled = narrow_entries(triples, *type_)) return save_scaled(*scaled);
    } else if (format_ != file_format::matrix_market && format_ != file_format::edge_list) {
      // Summing duplicates changes the type and the count that are to be reported.
      triples = blaming(arguments_.input, [&] { return to_coo(to_csr(triples)); });
    }
    save(triples);
    return fmt::format("{} {}, {} entries", to_string(triples.shape), name(triples.values.dtype()),
                       triples.values.size());
  }

  std::string operator()(const sparse_matrix& scaled) {
    if (!type_ && format_ == file_format::safetensors) return save_scaled(scaled);
    return (*this)(to_coo(to_csr(scaled)));
  }

  void finish(const std::string& description) {
    const std::string_view type = type_ ? name(*type_) : "";
    if (clamped_ > 0) {
      warnings_.push_back(fmt::format("{}: {} of its values did not fit {}, and were clamped",
                                      arguments_.input, clamped_, type));
    }
    if (zeroed_ > 0) {
      warnings_.push_back(fmt::format("{}: {} of its values became zero, being too small for {}",
                                      arguments_.input, zeroed_, type));
    }
    for (const std::string& warning : warnings_) warn(warning);
    // Anything else, such as /dev/stdout, may be where this would go.
    if (std::error_code unknown; !std::filesystem::is_regular_file(arguments_.output, unknown))
      return;
    fmt::print(
        "{}: {}{}\n", printable(arguments_.output), description,
        options_.rounding == rounding::stochastic ? fmt::format(", seed {}", options_.seed) : "");
  }

 private:
  [[nodiscard]] bool replaces_input() const {
    std::error_code unknown;
    return std::filesystem::equivalent(source_.path, arguments_.output, unknown);
  }

  /// A model keeps its integers, and its complex numbers unless the new type is complex.
  [[nodiscard]] bool applies_to(dtype own, const tensor_set& set) const {
    return set.tensors.size() == 1 ||
           (type_ && is_complex(*type_) ? is_complex(own) : is_float(own));
  }

  [[nodiscard]] std::string source_of(const tensor_info& info, const tensor_set& set) const {
    if (set.tensors.size() == 1) return arguments_.input;
    return fmt::format("{}:{}", arguments_.input, printable(info.name));
  }

  [[nodiscard]] narrowing for_entries(const coo_matrix& triples, dtype type) const {
    const bool could_scale = is_product_type(type) && format_ != file_format::safetensors;
    return {type, options_,
            fmt::format("{}{}", could_scale ? "write .safetensors, which holds scales; or " : "",
                        remedy),
            [&](std::int64_t e) {
              return fmt::format("row {}, column {}", index_at(triples.row_indices, e),
                                 index_at(triples.column_indices, e));
            }};
  }

  array narrowed_from(const std::string& source, const const_view& values, const narrowing& how) {
    narrowed result = blaming(source, [&] { return narrow(values, how); });
    zeroed_ += result.zeroed;
    clamped_ += result.clamped;
    return std::move(result.values);
  }

  /// Returns the matrix if it got scales, and otherwise leaves the result in `triples`.
  std::optional<sparse_matrix> narrow_entries(coo_matrix& triples, dtype type) {
    progress_bar bar("rounding");
    // Duplicates must be summed before they are rounded.
    triples = blaming(arguments_.input, [&] { return to_coo(to_csr(triples)); });
    bar.show(0.5);
    if (auto scaled = with_scales(triples, type)) return scaled;
    triples.values = narrowed_from(arguments_.input, triples.values, for_entries(triples, type));
    return std::nullopt;
  }

  /// The matrix in `type`, if it needs scales and may have them.
  std::optional<sparse_matrix> with_scales(const coo_matrix& triples, dtype type) {
    if (format_ != file_format::safetensors || !is_product_type(type) || options_.saturate ||
        arguments_.scaling == "none") {
      return std::nullopt;
    }
    sparse_matrix nearest =
        blaming(arguments_.input, [&] { return sparse_matrix(triples, {.dtype = type}); });
    if (!nearest.scaled()) return std::nullopt;
    if (nearest.degraded() > 0) {
      warnings_.push_back(fmt::format(
          "{}: {} of its rows and columns lose accuracy to values that are too small for {}",
          arguments_.input, nearest.degraded(), name(type)));
    }
    if (options_.rounding == rounding::nearest_even) {
      zeroed_ += nearest.underflows();
      return nearest;
    }
    // Under the same scales, round the other way to values that the matrix then holds exactly.
    const dtype wide = result_type(type, dtype::f64);
    array values = convert(triples.values, wide);
    for_each_scaled(values, triples, nearest, [](double& x, int by) { x = std::ldexp(x, -by); });
    values = convert(narrowed_from(arguments_.input, values, for_entries(triples, type)), wide);
    for_each_scaled(values, triples, nearest, [&](double& x, int by) {
      if (std::isfinite(x) && std::isinf(std::ldexp(x, by))) {
        refuse("{}: rounding {} takes a value past the largest f64", arguments_.input,
               name(options_.rounding));
      }
      x = std::ldexp(x, by);
    });
    return nearest.with_values(values, {.row_scales = nearest.row_scales().view(),
                                        .column_scales = nearest.column_scales().view()});
  }

  [[nodiscard]] std::string save_scaled(const sparse_matrix& matrix) const {
    save(matrix);
    return fmt::format("{} {}, scaled, {} entries", to_string(matrix.shape()), name(matrix.dtype()),
                       matrix.nnz());
  }

  void save(const auto& content) const {
    progress_bar bar("writing");
    write(arguments_.output, content, bar.reporter());
  }

  const convert_arguments& arguments_;
  input_name source_;
  std::optional<dtype> type_;
  convert_options options_;
  file_format format_;
  std::int64_t zeroed_ = 0;
  std::int64_t clamped_ = 0;
  std::vector<std::string> warnings_;
};

}  // namespace

void run_convert(const convert_arguments& arguments) {
  conversion job(arguments);
  const std::optional<dtype> raw = parse_type_option("--raw-dtype", arguments.raw_dtype);
  std::vector<std::string> left_out;
  file_content content = read_input(arguments.input, {.raw_dtype = raw, .left_out = &left_out});
  job.leave_out(left_out);
  job.finish(std::visit(job, std::move(content)));
}

}  // namespace mezzo::cli
