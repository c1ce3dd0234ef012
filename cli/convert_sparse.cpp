// mezzo convert, for a sparse matrix.
#include <fmt/core.h>

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/detail/io_support.hpp>

#include "conversion.hpp"
#include "losses.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

std::string_view advice_on_scales(const conversion& job, dtype type) {
  const bool could_scale = is_product_type(type) && job.format != file_format::safetensors;
  return could_scale ? "write .safetensors, which holds scales; or " : "";
}

narrowing for_entries(const conversion& job, const coo_matrix& triples, dtype type) {
  return {type, job.options, fmt::format("{}{}", advice_on_scales(job, type), overflow_remedy),
          [&](std::int64_t e) {
            return fmt::format("row {}, column {}", index_at(triples.row_indices, e),
                               index_at(triples.column_indices, e));
          }};
}

coo_matrix merged(const conversion& job, const coo_matrix& triples) {
  coo_matrix result =
      with_error_context(job.arguments.input, [&] { return to_coo(to_csr(triples)); });
  if (result.values.size() < triples.values.size()) job.guard.refuse_to("merge repeated entries");
  return result;
}

/// Redoes the rounding of `nearest` in the requested mode, keeping its scales.
sparse_matrix rounded_again(conversion& job, const coo_matrix& triples,
                            const sparse_matrix& nearest) {
  const std::string& source = job.arguments.input;
  const dtype wide = result_type(nearest.dtype(), dtype::f64);
  array values = convert(triples.values, wide);
  const scale_pair scales{nearest.row_scales(), nearest.column_scales()};
  for_each_scaled(values, triples, scales, [](double& x, int by) { x = std::ldexp(x, -by); });
  const narrowed result = with_error_context(
      source, [&] { return narrow(values, for_entries(job, triples, nearest.dtype())); });
  job.warn_of_zeros(source, result.zeroed, nearest.dtype());
  values = convert(result.values, wide);
  for_each_scaled(values, triples, scales, [&](double& x, int by) {
    if (std::isfinite(x) && std::isinf(std::ldexp(x, by))) {
      refuse("{}: rounding {} takes a value past the largest f64", source,
             name(job.options.rounding));
    }
    x = std::ldexp(x, by);
  });
  return nearest.with_values(
      values, {.row_scales = scales.rows.view(), .column_scales = scales.columns.view()});
}

/// The matrix in `type`, if it needs scales and may have them.
std::optional<sparse_matrix> with_scales(conversion& job, const coo_matrix& triples, dtype type) {
  if (job.format != file_format::safetensors || !is_product_type(type) || job.options.saturate ||
      job.arguments.scaling == "none") {
    return std::nullopt;
  }
  const std::string& source = job.arguments.input;
  sparse_matrix matrix = with_error_context(source, [&] {
    return sparse_matrix(triples,
                         {.dtype = type, .allow_underflow = job.arguments.allow_underflow});
  });
  if (!matrix.scaled()) return std::nullopt;
  if (matrix.degraded() > 0) {
    job.warnings.push_back(fmt::format(
        "{}: {} of its rows and columns lose accuracy to values that are too small for {}", source,
        matrix.degraded(), name(type)));
  }
  if (job.options.rounding == rounding::nearest_even) {
    job.warn_of_zeros(source, matrix.underflows(), type);
  } else {
    matrix = rounded_again(job, triples, matrix);
  }
  if (job.must_keep(triples.values.dtype())) {
    job.check_changes(source, triples.values, to_csr(matrix).values,
                      for_entries(job, triples, type));
  }
  return matrix;
}

array without_scales(conversion& job, const coo_matrix& triples, dtype type) {
  narrowed result = job.round(job.arguments.input, triples.values, for_entries(job, triples, type));
  if (result.zeroed > 0 && !job.arguments.allow_underflow) {
    if (const auto row = first_vanished(line_marks(triples, result.values).rows)) {
      refuse_vanished(job.arguments.input, fmt::format(" in row {} (counted from 0)", *row), type,
                      advice_on_scales(job, type));
    }
  }
  return std::move(result.values);
}

/// Returns the matrix if it got scales, and otherwise leaves the result in `triples`.
std::optional<sparse_matrix> narrow_entries(conversion& job, coo_matrix& triples, dtype type) {
  progress_bar bar("rounding");
  triples = merged(job, triples);  // Duplicates must be summed before they are rounded.
  bar.show(0.5);
  if (auto scaled = with_scales(job, triples, type)) return scaled;
  triples.values = without_scales(job, triples, type);
  return std::nullopt;
}

std::string save_whole(const conversion& job, const sparse_matrix& matrix) {
  job.save(matrix);
  return fmt::format("{} {}, {}{} entries", to_string(matrix.shape()), name(matrix.dtype()),
                     matrix.scaled() ? "scaled, " : "", matrix.num_entries());
}

}  // namespace

std::string convert_content(conversion& job, coo_matrix triples) {
  if (!job.arguments.skip.empty()) {
    refuse("{}: it is one sparse matrix, so it has no tensors to --skip", job.arguments.input);
  }
  if (const std::optional<dtype> type = job.type) {
    detail::check_holds(job.arguments.output, *type, tensor_kind::sparse);
    if (const auto scaled = narrow_entries(job, triples, *type)) return save_whole(job, *scaled);
  } else if (job.format != file_format::matrix_market && job.format != file_format::edge_list) {
    triples = merged(job, triples);  // Merging changes the type and the count that are reported.
  }
  job.save(triples);
  return fmt::format("{} {}, {} entries", to_string(triples.shape), name(triples.values.dtype()),
                     triples.values.size());
}

std::string convert_content(conversion& job, const sparse_matrix& saved) {
  if (!job.type && job.format == file_format::safetensors) return save_whole(job, saved);
  if (saved.repeats() == repeats::keep && to_csr(to_coo(saved)).values.size() < saved.nnz()) {
    refuse(
        "{}: it keeps repeated entries apart, which only a copy to .safetensors without --dtype "
        "would do; sum them first with the library's coalesce()",
        job.arguments.input);
  }
  if (!saved.is_coalesced()) job.guard.refuse_to("lose the order of the entries");
  return convert_content(job, to_coo(to_csr(coalesce(saved))));
}

}  // namespace mezzo::cli
