// mezzo convert, for a model that is quantised, dequantised, joined or written as a folder.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <mezzo/detail/model_folder.hpp>
#include <mezzo/detail/models.hpp>

#include "checkpoint/config.hpp"
#include "checkpoint/decode.hpp"
#include "conversion.hpp"
#include "input.hpp"
#include "model/encode.hpp"
#include "model/side_files.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

using checkpoint::model_config;

constexpr const char* modelopt_file = "hf_quant_config.json";

detail::model_folder read_whole(conversion& job) {
  const std::string& input = job.arguments.input;
  if (split_input(input).tensor) refuse("{}: --scheme takes a whole model, not one tensor", input);
  if (detail::is_model(input)) return detail::read_model(input);
  file_content content = read_input(input, parse_read_options(job.arguments.reading), job.reading);
  auto* set = std::get_if<tensor_set>(&content);
  if (set == nullptr) refuse("{}: it holds a sparse matrix, and --scheme is for models", input);
  return {{}, {{"", std::move(*set)}}};
}

model_tensors tensors_of(const detail::model_folder& model) {
  model_tensors tensors;
  for (std::size_t shard = 0; shard < model.shards.size(); ++shard) {
    const tensor_set& set = model.shards[shard].set;
    for (std::size_t i = 0; i < set.tensors.size(); ++i) {
      tensors.push_back({set.tensors[i], shard, [&set, i] { return set.load(i); }});
    }
  }
  return tensors;
}

struct requantised {
  model_tensors tensors;
  json config = nullptr;  ///< Its quantization_config.
  std::string description = {};
};

requantised apply_scheme(conversion& job, const model_tensors& tensors, const model_config& config,
                         const checkpoint::declared_quantization& declared) {
  const std::string& source = job.arguments.input;
  checkpoint::decoded_model wide = checkpoint::decode_weights(tensors, declared, source);
  if (wide.activation_scales > 0) {
    job.warnings.push_back(
        fmt::format("{}: {} scales of activations were left out", source, wide.activation_scales));
  }
  const std::optional<target> to = parse_target(
      job.arguments, std::ranges::any_of(detail::kinds_of(checkpoint::infos_of(wide.tensors)),
                                         detail::is_experts));
  if (to || wide.weights > 0) job.guard.refuse_to("replace its weights");
  if (config.has_conv1d() &&
      (declared.method == "modelopt" || (to && to->layout != layout::compressed_tensors))) {
    refuse("{}: its layers are Conv1D, which only the compressed-tensors layout holds untransposed",
           source);
  }
  if (!to) {
    return {std::move(wide.tensors), nullptr,
            fmt::format("{} weights dequantised; ", wide.weights)};
  }
  if (job.format != file_format::safetensors) {
    refuse("{}: a quantised model needs a .safetensors file or a folder", job.arguments.output);
  }
  if (job.type && size_of(*job.type) == 1) {
    refuse("--dtype {} would look like weights without scales; with a --scheme, it needs 16 bits",
           name(*job.type));
  }
  if (wide.weights > 0) {
    job.warnings.push_back(
        fmt::format("{}: it was already quantised, so the errors add up", source));
  }
  encoded_model narrow = encode_weights(job, wide.tensors, *to);
  return {std::move(narrow.tensors), quantization_config(*to, narrow.kept, config.has_conv1d()),
          fmt::format("{} weights as {}, in the {} layout; ", narrow.weights, name(to->scheme),
                      name(to->layout))};
}

void record(std::map<std::string, std::string>& metadata, const json& quantization) {
  checkpoint::forget_quantization(metadata);
  if (!quantization.is_null()) metadata[checkpoint::quantization_key] = quantization.dump();
}

/// Puts each tensor of `set` in the shard that it came from.
detail::model_folder resharded(detail::model_folder model, const model_tensors& tensors,
                               const tensor_set& set) {
  std::vector<std::vector<std::size_t>> positions(model.shards.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) positions[tensors[i].shard].push_back(i);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    tensor_set& part = model.shards[i].set;
    part.tensors.clear();
    for (const std::size_t position : positions[i]) part.tensors.push_back(set.tensors[position]);
    part.load = [&set, own = positions[i]](std::size_t at) { return set.load(own[at]); };
  }
  if (!model.index.empty()) {
    std::erase_if(model.shards, [](const auto& each) { return each.set.tensors.empty(); });
  }
  return model;
}

void save_folder(conversion& job, detail::model_folder model, detail::side_files others,
                 model_config config, const json& quantization) {
  if (job.arguments.scheme) {
    others.copies.erase(modelopt_file);
    if (quantization.contains("quant_algo")) {
      others.texts[modelopt_file] = modelopt_side_file(quantization).dump(2) + "\n";
    }
    for (detail::shard& each : model.shards) record(each.set.metadata, quantization);
    if (config.exists()) config.set_quantization(quantization);
  }
  if (config.exists() && (job.arguments.scheme || job.type)) {
    // A loader casts every tensor to the config's type, which would undo --skip.
    if (job.type && job.arguments.skip.empty()) config.set_dtype(*job.type);
    others.copies.erase(checkpoint::config_file);
    others.texts[checkpoint::config_file] = config.text();
  }
  model.folder = job.arguments.output;
  progress_bar bar("writing");
  detail::write_model(model, others, bar.reporter());
}

}  // namespace

std::string convert_model(conversion& job) {
  const detail::model_folder model = read_whole(job);
  const model_config config =
      model.folder.empty() ? model_config() : model_config(model.folder / checkpoint::config_file);
  tensor_set set{{}, nullptr, detail::joined(model).metadata};
  requantised result{tensors_of(model)};
  if (job.arguments.scheme) {
    const checkpoint::declared_quantization declared =
        with_error_context(job.arguments.input, [&] { return config.declared(set.metadata); });
    result = apply_scheme(job, result.tensors, config, declared);
    record(set.metadata, result.config);
  } else if (const json quantization = config.quantization(); !quantization.is_null()) {
    set.metadata[checkpoint::quantization_key] = quantization.dump();
  }
  set.tensors = checkpoint::infos_of(result.tensors);
  set.load = [&](std::size_t position) { return result.tensors[position].load(); };
  const rounded_set rounded = round_tensors(job, set);
  if (job.to_folder) {
    save_folder(job, resharded(model, result.tensors, rounded.set),
                files_beside(model, job.warnings), config, result.config);
  } else {
    job.save(rounded.set);
  }
  return result.description + rounded.description;
}

}  // namespace mezzo::cli
