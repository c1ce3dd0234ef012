#include "checkpoint/config.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <system_error>

#include <mezzo/detail/model_folder.hpp>

#include "checkpoint/own_layout.hpp"
#include "checkpoint/refuse.hpp"

namespace mezzo::checkpoint {
namespace {

using namespace std::string_view_literals;

/// Python writes these where JSON has no number, as in Mamba's time_step_limit. While the config is
/// parsed, each is a string that starts with a NUL.
constexpr std::array python_numbers{"-Infinity"sv, "Infinity"sv, "NaN"sv};

std::string disguised(std::string_view number) { return fmt::format(R"("\u0000{}")", number); }

json parse_config(std::string_view text) {
  std::string strict;
  for (bool in_string = false; !text.empty();) {
    const auto* number = std::ranges::find_if(
        python_numbers, [&](auto each) { return !in_string && text.starts_with(each); });
    const bool found = number != python_numbers.end();
    const std::string_view piece = found ? *number : text.substr(0, text[0] == '\\' ? 2 : 1);
    strict += found ? disguised(piece) : piece;
    in_string = in_string != (piece == "\"");
    text.remove_prefix(piece.size());
  }
  try {
    json parsed = json::parse(strict, [](int depth, json::parse_event_t, const json&) {
      if (depth > 32) refuse("its JSON is nested too deeply");
      return true;
    });
    if (!parsed.is_object()) refuse("it is not a JSON object");
    return parsed;
  } catch (const json::exception& fault) {
    const std::string_view cause = fault.what();
    refuse("it is not valid JSON:{}", cause.substr(cause.find(']') + 1, 200));
  }
}

/// The member, or JSON null if it is absent or `object` is not an object.
const json& member(const json& object, const char* key) {
  static const json absent;
  return object.contains(key) ? object[key] : absent;
}

void add_block(declared_quantization& found, const json& sizes) {
  const auto is_size = [](const json& each) { return each.is_number_integer() && each > 0; };
  if (sizes.is_array() && sizes.size() == 2 && is_size(sizes[0]) && is_size(sizes[1])) {
    found.blocks.push_back({sizes[0].get<std::int64_t>(), sizes[1].get<std::int64_t>()});
  }
}

declared_quantization understand(const json& config) {
  constexpr std::array known{"compressed-tensors"sv, "fp8"sv, "modelopt"sv, "mxfp4"sv};
  const json& method = member(config, "quant_method");
  declared_quantization found;
  found.method = method.is_string() ? method.get<std::string>() : "";
  if (method.is_null() && config.contains("quant_algo")) found.method = "modelopt";
  if (std::ranges::count(known, found.method) == 0) {
    refuse("its quant_method is {}, but only compressed-tensors, fp8, modelopt and mxfp4 are read",
           method.dump());
  }
  if (!member(config, "transform_config").empty()) {
    refuse("it has a transform_config, so its weights are rotated as well as scaled");
  }
  if (const json& format = member(member(config, "sparsity_config"), "format");
      !format.is_null() && format != "dense") {
    refuse("its weights are packed as {}, which Mezzo does not read", format.dump());
  }
  add_block(found, member(config, "weight_block_size"));
  for (const json& group : member(config, "config_groups")) {
    const json& weights = member(group, "weights");
    add_block(found, member(weights, "block_structure"));
    add_block(found, json::array({1, member(weights, "group_size")}));
    if (member(weights, "type") == "int" && member(weights, "num_bits") != 8) {
      found.has_other_integers = true;
    }
  }
  return found;
}

}  // namespace

void forget_quantization(std::map<std::string, std::string>& metadata) {
  std::erase_if(metadata, [](const auto& each) {
    return each.first == quantization_key || each.first.starts_with(own_key_prefix);
  });
}

model_config::model_config(const std::filesystem::path& path) {
  if (std::error_code unknown; !std::filesystem::exists(path, unknown)) return;
  const std::string text = detail::read_json_text(path);
  whole_ = with_error_context(path.native(), [&] { return parse_config(text); });
}

bool model_config::has_conv1d() const {
  const json& type = member(whole_, "model_type");
  return type == "gpt2" || type == "openai-gpt" || type == "imagegpt";
}

declared_quantization model_config::declared(
    const std::map<std::string, std::string>& metadata) const {
  declared_quantization found = with_error_context(quantization_key, [&] {
    if (const json own = quantization(); !own.is_null()) return understand(own);
    const auto stored = metadata.find(quantization_key);
    return stored == metadata.end() ? declared_quantization{}
                                    : understand(parse_config(stored->second));
  });
  for (const auto& [key, record] : metadata) {
    if (key.starts_with(own_key_prefix))
      found.own_records[key.substr(own_key_prefix.size())] = record;
  }
  return found;
}

json model_config::quantization() const {
  for (const json* holder : {&whole_, &member(whole_, "text_config")}) {
    const json& config = member(*holder, quantization_key);
    if (!config.empty()) return config;
  }
  return nullptr;
}

void model_config::set_quantization(const json& config) {
  whole_.erase(quantization_key);
  if (member(whole_, "text_config").is_object()) whole_["text_config"].erase(quantization_key);
  if (!config.is_null()) whole_[quantization_key] = config;
}

void model_config::set_dtype(dtype type) {
  if (!is_float(type) || size_of(type) == 1) return;
  for (const char* key : {"dtype", "torch_dtype"}) {
    if (whole_.contains(key)) {
      whole_[key] = detail::dtype_spellings[static_cast<std::size_t>(type)].in_numpy;
    }
  }
}

std::string model_config::text() const {
  std::string text = whole_.dump(2) + "\n";
  for (const std::string_view number : python_numbers) {
    const std::string stand_in = disguised(number);
    for (std::size_t at = text.find(stand_in); at != std::string::npos;
         at = text.find(stand_in, at)) {
      text.replace(at, stand_in.size(), number);
    }
  }
  return text;
}

}  // namespace mezzo::checkpoint
