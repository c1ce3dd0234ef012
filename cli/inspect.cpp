// mezzo inspect
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <mezzo/detail/io_support.hpp>
#include <mezzo/detail/models.hpp>
#include <mezzo/inspect.hpp>
#include <mezzo/io.hpp>

#include "commands.hpp"
#include "input.hpp"
#include "json.hpp"
#include "overwrite.hpp"
#include "plot.hpp"
#include "refuse.hpp"
#include "terminal.hpp"

namespace mezzo::cli {
namespace {

struct findings {
  detail::model_inspection model;
  std::vector<tensor_info> skipped = {};
  std::map<std::string, std::string> metadata = {};
  std::string reading = {};  ///< As `read_options::reading` gives it.

  [[nodiscard]] bool is_model() const { return model.tensors.size() != 1 || !skipped.empty(); }
};

findings inspect_set(const tensor_set& set, bool picked, progress_bar& bar) {
  detail::model_survey survey(set.tensors, picked);
  std::vector<tensor_info> skipped;
  double total = 1;
  for (const tensor_info& info : set.tensors) total += static_cast<double>(detail::bytes_in(info));
  double done = 0;
  for (std::size_t i = 0; i < set.tensors.size(); ++i) {
    const tensor_info& info = set.tensors[i];
    if (!info.fault.empty() && set.tensors.size() > 1) {
      skipped.push_back(info);
      continue;
    }
    const auto own = static_cast<double>(detail::bytes_in(info));
    survey.add(i, set.load(i), [&](double share) { bar.show((done + (share * own)) / total); });
    done += own;
  }
  return {std::move(survey).finish(), std::move(skipped), set.metadata};
}

findings inspect_file(const inspect_arguments& arguments) {
  std::string reading;
  const file_content content =
      read_input(arguments.input, parse_read_options(arguments.reading), reading);
  progress_bar bar("inspecting");
  if (const auto* set = std::get_if<tensor_set>(&content)) {
    if (std::ranges::any_of(set->tensors, &tensor_info::extended)) {
      warn(extended_warning(arguments.input));
    }
    return inspect_set(*set, split_input(arguments.input).tensor.has_value(), bar);
  }
  const inspection report = with_error_context(arguments.input, [&] {
    const auto* triples = std::get_if<coo_matrix>(&content);
    return triples != nullptr ? inspect(*triples, bar.reporter())
                              : inspect(std::get<sparse_matrix>(content), bar.reporter());
  });
  return {.model = {.tensors = {{"", report}},
                    .narrowable = {report},
                    .bytes = report.bytes,
                    .recommendation = recommend({&report, 1})},
          .reading = reading};
}

// JSON has no infinity or NaN, and the library writes null for them.

json to_json(const storage_cost& cost) {
  return {
      {"bytes", cost.bytes},           {"overflows", cost.overflows},
      {"subnormals", cost.subnormals}, {"underflows", cost.underflows},
      {"error", cost.error},           {"degraded", cost.degraded ? json(*cost.degraded) : json()}};
}

json to_json(const recommendation& advice) {
  return {{"dtype", advice.dtype ? json(name(*advice.dtype)) : json()},
          {"scaled", advice.scaled},
          {"sentence", advice.sentence}};
}

json to_json(const sparse_structure& sparse) {
  return {{"nnz", sparse.nnz},
          {"empty_rows", sparse.empty_rows},
          {"shortest_row", sparse.shortest_row},
          {"median_row", sparse.median_row},
          {"longest_row", sparse.longest_row},
          {"mean_row", sparse.mean_row}};
}

json to_json(const named_inspection& tensor) {
  const inspection& report = tensor.report;
  const value_range& values = report.values;
  json formats = json::object();
  for (const format_fit& fit : report.formats) {
    formats[std::string(name(fit.dtype))] = {{"plain", to_json(fit.plain)},
                                             {"scaled", fit.scaled ? to_json(*fit.scaled) : json()},
                                             {"scale_exponent", fit.scale_exponent}};
  }
  json schemes = json::object();
  for (const scheme_fit& fit : report.schemes) {
    schemes[std::string(name(fit.scheme))] = {{"bytes", fit.bytes}, {"error", fit.error}};
  }
  return {{"name", tensor.name},
          {"shape", report.shape},
          {"dtype", name(report.dtype)},
          {"bytes", report.bytes},
          {"values",
           {{"count", values.count},
            {"zeros", values.zeros},
            {"infinities", values.infinities},
            {"nans", values.nans},
            {"min", values.min},
            {"max", values.max},
            {"smallest", values.smallest},
            {"largest", values.largest}}},
          {"sparse", report.sparse ? to_json(*report.sparse) : json()},
          {"formats", formats},
          {"schemes", schemes},
          {"recommendation", to_json(report.recommendation)}};
}

void print_as_json(const std::string& file, const findings& found) {
  json report{{"file", file},
              {"reading", text_or_null(found.reading)},
              {"tensors", json::array()},
              {"skipped", json::array()},
              {"metadata", nlohmann::json(found.metadata)},
              {"bytes", found.model.bytes},
              {"schemes", json::object()},
              {"recommendation", to_json(found.model.recommendation)}};
  for (const named_inspection& each : found.model.tensors)
    report["tensors"].push_back(to_json(each));
  for (const detail::model_scheme& each : found.model.schemes) {
    report["schemes"][std::string(name(each.scheme))] = {{"weights", each.weights},
                                                         {"bytes", each.bytes},
                                                         {"error", each.error},
                                                         {"worst", each.worst}};
  }
  for (const tensor_info& each : found.skipped) {
    report["skipped"].push_back({{"name", each.name}, {"reason", each.fault}});
  }
  print_json(report);
}

void print_as_text(const std::string& file, findings found) {
  if (!found.is_model()) {
    const std::string& tensor = found.model.tensors[0].name;
    const std::string title = tensor.empty() ? file : split_input(file).path + ":" + tensor;
    fmt::print("{}{}{}\n{}\n", printable(title), found.reading.empty() ? "" : ": read as ",
               found.reading, to_string(found.model.tensors[0].report));
    return;
  }
  for (named_inspection& each : found.model.tensors) each.name = printable(each.name);
  fmt::print("{}: {}\n", printable(file), detail::model_text(found.model));
}

}  // namespace

void run_inspect(const inspect_arguments& arguments) {
  if (arguments.plot && std::filesystem::path(*arguments.plot).extension() != ".svg") {
    refuse("--plot is {} but must end in .svg", *arguments.plot);
  }
  if (arguments.plot) {
    overwrite_guard(arguments.input, *arguments.plot, arguments.force)
        .refuse_to("replace it with the plot");
  }
  findings found = inspect_file(arguments);
  if (arguments.plot) {
    detail::write_text(*arguments.plot,
                       plot(arguments.input, found.model.narrowable, found.model.recommendation));
  }
  for (const tensor_info& each : found.skipped) {
    warn(fmt::format("{}:{} was skipped: {}", arguments.input, each.name, each.fault));
  }
  if (arguments.json) return print_as_json(arguments.input, found);
  print_as_text(arguments.input, std::move(found));
}

}  // namespace mezzo::cli
