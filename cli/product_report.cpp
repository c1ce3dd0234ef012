#include "product_report.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

#include "input.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace mezzo::cli {
namespace {

std::int64_t elements_in(const dims& shape) { return const_view(nullptr, dtype::u8, shape).size(); }

json describe(const json& file, const dims& shape, dtype type, std::int64_t bytes) {
  return {{"file", file},
          {"shape", std::vector(shape.begin(), shape.end())},
          {"dtype", name(type)},
          {"bytes", bytes}};
}

json describe(const operand_facts& in) {
  json part = describe(in.file, in.shape, in.type, in.bytes);
  part["transposed"] = in.transposed;
  part["conjugated"] = in.conjugated;
  if (in.sparse) {
    part["nnz"] = in.entries;
    part["scaled"] = in.scaled;
    part["reading"] = text_or_null(in.reading);
  }
  return part;
}

std::vector<std::string> find_warnings(const operand_facts& a, const operand_facts& b,
                                       const product_outcome& result) {
  std::vector<std::string> warnings;
  for (const operand_facts* in : {&a, &b}) {
    if (in->degraded > 0) {
      warnings.push_back(fmt::format(
          "{}: {} of its rows and columns lose accuracy to values that are too small for {}",
          in->file, in->degraded, name(in->type)));
    }
    if (in->extended) warnings.push_back(extended_warning(in->file));
    if (in->zeroed == 0) continue;
    warnings.push_back(fmt::format("{}: {} of its values became zero, being too small for {}",
                                   in->file, in->zeroed, name(in->type)));
  }
  if (result.not_finite > 0) {
    const bool inherited = a.values.not_finite > 0 || b.values.not_finite > 0;
    warnings.push_back(
        fmt::format("the result is infinite or NaN in {} of its {} elements, since {}",
                    result.not_finite, elements_in(result.shape),
                    inherited ? "an operand has such values"
                              : fmt::format("it overflows {}", name(result.type))));
  }
  return warnings;
}

void print_text(const json& report) {
  for (const auto* key : {"a", "b", "result"}) {
    const json& part = report[key];
    const auto shape = part["shape"].get<std::vector<std::int64_t>>();
    const bool is_sparse = part.contains("nnz");
    fmt::print("{:8}{} {}{}, {}{} bytes{}{}\n", key,
               shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x")),
               part["dtype"].get<std::string>(), part.value("scaled", false) ? ", scaled" : "",
               is_sparse ? fmt::format("{} entries, ", part["nnz"].get<std::int64_t>()) : "",
               part["bytes"].get<std::int64_t>(),
               part.value("conjugated", false)   ? ", conjugate-transposed"
               : part.value("transposed", false) ? ", transposed"
                                                 : "",
               part["file"].is_null()
                   ? " (not written: add -o FILE)"
                   : fmt::format(" ({})", printable(part["file"].get<std::string>())));
    if (is_sparse && !part["reading"].is_null()) {
      fmt::print("{:8}read as {}\n", "", part["reading"].get<std::string>());
    }
  }
  const int threads = report["threads"];
  const double planning = report["planning_seconds"];
  fmt::print("kernel  {}, on {}\ntime    {:.3f} ms{}\n", report["kernel"].get<std::string>(),
             report["device"] == "cpu"
                 ? fmt::format("{} thread{}", threads, threads == 1 ? "" : "s")
                 : report["device"].get<std::string>(),
             1e3 * report["seconds"].get<double>(),
             planning > 0 ? fmt::format(", after {:.3f} ms of planning", 1e3 * planning) : "");
  if (!report.contains("ranks")) return;
  fmt::print("ranks   {}, which sent {} bytes\n", report["ranks"].get<int>(),
             report["bytes_sent"].get<std::int64_t>());
}

}  // namespace

void print_report(const product_request& request, const operand_facts& a, const operand_facts& b,
                  const product_outcome& outcome) {
  const std::optional<std::string>& output = request.arguments.output;
  const std::vector<std::string> warnings = find_warnings(a, b, outcome);
  json report{{"a", describe(a)},
              {"b", describe(b)},
              {"result", describe(output ? json(*output) : json(), outcome.shape, outcome.type,
                                  elements_in(outcome.shape) * size_of(outcome.type))},
              {"device", name(request.storage.device.value_or(device{}))},
              {"kernel", outcome.ran.kernel},
              {"threads", outcome.ran.threads},
              {"planning_seconds", outcome.planning_seconds},
              {"seconds", outcome.seconds},
              {"warnings", warnings}};
  if (outcome.exchange) {
    report["ranks"] = outcome.exchange->ranks;
    report["bytes_sent"] = outcome.exchange->bytes_sent;
  }
  for (const std::string& warning : warnings) warn(warning);
  if (request.arguments.json) {
    print_json(report);
  } else {
    print_text(report);
  }
}

}  // namespace mezzo::cli
