#include "input.hpp"

#include <filesystem>
#include <system_error>
#include <variant>

#include <mezzo/detail/io_support.hpp>

#include "refuse.hpp"
#include "terminal.hpp"

namespace mezzo::cli {

std::optional<dtype> parse_type_option(std::string_view option,
                                       const std::optional<std::string>& text) {
  if (!text) return std::nullopt;
  return with_error_context(option, [&] { return parse_dtype(*text); });
}

read_options parse_read_options(const read_arguments& given) {
  return {.raw_dtype = parse_type_option("--raw-dtype", given.raw_dtype),
          .columns = given.columns,
          .symmetric = given.symmetric,
          .index_base = given.index_base,
          .features = given.features};
}

file_content read_input(const std::string& argument, read_options options, std::string& reading) {
  const input_name source = split_input(argument);
  progress_bar bar("reading");
  options.name = source.tensor;
  if (options.share.index == 0) options.progress = bar.reporter();
  options.reading = &reading;
  file_content content = read(source.path, options);
  if (!options.columns.empty() && !reading.starts_with("an edge list") &&
      !std::holds_alternative<tensor_set>(content)) {
    refuse("{}: it is not an edge list, so it has no --columns to pick", argument);
  }
  if (const auto* triples = std::get_if<coo_matrix>(&content)) {
    // Merging, planning and scaling hold several copies of the entries at once.
    const double each = is_complex(triples->values.dtype()) ? 104 : 64;
    detail::require_memory(
        fmt::format("{}: working on its {} entries", argument, triples->values.size()),
        each * static_cast<double>(triples->values.size()));
  }
  return content;
}

std::vector<tensor_info> tensors_beside(const std::string& argument, const tensor_info& picked) {
  const input_name source = split_input(argument);
  std::error_code unknown;
  if (!source.tensor || std::filesystem::is_other(source.path, unknown)) return {};
  read_options options;
  if (const std::string& name = *source.tensor; name != picked.name) {
    // NAME starts with the name of an archive's member.
    if (picked.name.empty() || !name.ends_with(":" + picked.name)) return {};
    options.name = name.substr(0, name.size() - picked.name.size() - 1);
  }
  const file_content content = read(source.path, options);
  const auto* set = std::get_if<tensor_set>(&content);
  return set != nullptr ? set->tensors : std::vector<tensor_info>();
}

void require_one_tensor(const std::string& argument, const tensor_set& set) {
  if (set.tensors.empty()) refuse("{}: it holds no tensors", argument);
  if (set.tensors.size() == 1) return;
  refuse("{0}: it holds {1} tensors; pick one, as in {0}:{2}. 'mezzo inspect' lists them", argument,
         set.tensors.size(), printable(set.tensors[0].name));
}

std::string extended_warning(std::string_view source) {
  return fmt::format("{}: its long doubles were first rounded to f64", source);
}

}  // namespace mezzo::cli
