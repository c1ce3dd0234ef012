#include "model/target.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <mezzo/detail/models.hpp>

#include "refuse.hpp"

namespace mezzo::cli {
namespace {

struct layout_rule {
  std::string_view name;
  std::optional<scheme> only;
};

/// In the order of the enumerators.
constexpr std::array<layout_rule, 4> layout_rules{{{"compressed-tensors", std::nullopt},
                                                   {"deepseek", scheme::fp8_scaled},
                                                   {"modelopt", scheme::nvfp4},
                                                   {"gpt-oss", scheme::mxfp4}}};

/// A head that is tied to the embedding is in no checkpoint, so nothing else tells a loader that it
/// is not quantised. These are the names that transformers gives one.
constexpr auto tied_heads = std::to_array(
    {"lm_head", "lm_head.decoder", "cls.predictions.decoder", "predictions.decoder", "decoder",
     "vocab_projector", "proj_out", "output_projection", "generator_lm_head", "embed_out"});

layout parse_layout(const std::string& text, scheme kind) {
  const auto* rule = std::ranges::find(layout_rules, text, &layout_rule::name);
  if (rule == layout_rules.end()) {
    refuse("--layout is '{}' but must be compressed-tensors, deepseek, modelopt or gpt-oss", text);
  }
  if (rule->only && *rule->only != kind) {
    refuse("--layout {} holds {}, not {}", text, name(*rule->only), name(kind));
  }
  return static_cast<layout>(rule - layout_rules.begin());
}

block_shape parse_block(const std::string& text) {
  if (text == "row") return per_row;
  if (text == "tensor") return per_tensor;
  std::array<std::int32_t, 2> sizes{};
  const char* const last = text.data() + text.size();
  const char* end = std::from_chars(text.data(), last, sizes[0]).ptr;
  if (end != last && *end == 'x') end = std::from_chars(end + 1, last, sizes[1]).ptr;
  if (end != last || sizes[0] <= 0 || sizes[1] <= 0) {
    refuse("--block is '{}' but must be row, tensor, or rows and columns as in 128x128", text);
  }
  return {sizes[0], sizes[1]};
}

bool has_choice_of_block(scheme kind) {
  return kind == scheme::fp8_scaled || kind == scheme::int8_scaled;
}

std::string_view compressed_format(scheme kind) {
  switch (kind) {
    case scheme::mxfp8: return "mxfp8-quantized";
    case scheme::mxfp6: return "mxfp6-pack-quantized";
    case scheme::mxfp4: return "mxfp4-pack-quantized";
    case scheme::nvfp4: return "nvfp4-pack-quantized";
    case scheme::fp8_scaled: return "float-quantized";
    default: return "pack-quantized";  // vLLM runs no other int8 with wide activations.
  }
}

json compressed_weights(const target& to) {
  const bool is_fp4 = to.scheme == scheme::mxfp4 || to.scheme == scheme::nvfp4;
  json weights{{"num_bits", is_fp4 ? 4 : (to.scheme == scheme::mxfp6 ? 6 : 8)},
               {"type", to.scheme == scheme::int8_scaled ? "int" : "float"},
               {"symmetric", true},
               {"dynamic", false}};
  if (to.block.columns == block_shape::whole) {
    weights["strategy"] = to.block == per_row ? "channel" : "tensor";
  } else if (to.block.rows == 1) {
    weights["strategy"] = to.scheme == scheme::nvfp4 ? "tensor_group" : "group";
    weights["group_size"] = to.block.columns;
  } else {
    weights["strategy"] = "block";
    weights["block_structure"] = {to.block.rows, to.block.columns};
  }
  if (!has_choice_of_block(to.scheme)) {
    weights["scale_dtype"] = to.scheme == scheme::nvfp4 ? "torch.float8_e4m3fn" : "torch.uint8";
  }
  return weights;
}

}  // namespace

std::string_view name(layout kind) { return layout_rules[static_cast<std::size_t>(kind)].name; }

std::optional<target> parse_target(const convert_arguments& arguments, bool has_experts) {
  const std::string text = arguments.scheme.value_or("none");
  if (text == "none") {
    if (arguments.block || arguments.layout) refuse("--scheme none takes no --block or --layout");
    return std::nullopt;
  }
  const scheme kind = with_error_context("--scheme", [&] { return parse_scheme(text); });
  target to{kind, per_row, layout::compressed_tensors};
  if (has_experts && kind == scheme::mxfp4) to.layout = layout::gpt_oss;
  if (arguments.layout) to.layout = parse_layout(*arguments.layout, kind);
  if (!has_choice_of_block(kind)) {
    if (arguments.block) refuse("--block is only for fp8_scaled and int8_scaled, not {}", text);
    to.block = {1, detail::column_multiple(kind)};
  } else if (arguments.block) {
    to.block = parse_block(*arguments.block);
  } else if (to.layout == layout::deepseek) {
    to.block = {128, 128};
  }
  if (to.layout == layout::deepseek && to.block.columns == block_shape::whole) {
    refuse("--layout deepseek needs a --block of rows and columns, as in 128x128");
  }
  return to;
}

json quantization_config(const target& to, const std::vector<std::string>& kept, bool has_conv1d) {
  json ignored = kept;
  for (const char* head : tied_heads) {
    // Loaders other than compressed-tensors' take a name to cover the modules within it too.
    const bool safe = to.layout == layout::compressed_tensors || head == tied_heads[0];
    if (safe && std::ranges::count(kept, head) == 0) ignored.push_back(head);
  }
  json group{{"targets", json::array({has_conv1d ? "Conv1D" : "Linear"})},
             {"weights", compressed_weights(to)}};
  switch (to.layout) {
    case layout::gpt_oss: return {{"quant_method", "mxfp4"}, {"modules_to_not_convert", ignored}};
    case layout::deepseek:
      return {{"quant_method", "fp8"},
              {"fmt", "e4m3"},
              {"activation_scheme", "dynamic"},
              {"weight_block_size", {to.block.rows, to.block.columns}},
              {"modules_to_not_convert", ignored}};
    case layout::modelopt:
      group["weights"] = {
          {"dynamic", false}, {"num_bits", 4}, {"type", "float"}, {"group_size", 16}};
      return {{"quant_method", "modelopt"},
              {"quant_algo", "W4A16_NVFP4"},
              {"group_size", 16},
              {"config_groups", {{"group_0", group}}},
              {"ignore", ignored}};
    case layout::compressed_tensors: break;
  }
  group["format"] = compressed_format(to.scheme);
  json config{{"quant_method", "compressed-tensors"},
              {"format", group["format"]},
              {"quantization_status", "compressed"},
              {"config_groups", {{"group_0", group}}},
              {"ignore", ignored}};
  // transformers has no quantised Conv1D. Without this, it would load one and drop its scales.
  if (has_conv1d) config["dequantize"] = true;
  return config;
}

json modelopt_side_file(const json& config) {
  return {{"quantization",
           {{"quant_algo", config["quant_algo"]},
            {"kv_cache_quant_algo", nullptr},
            {"group_size", config["group_size"]},
            {"exclude_modules", config["ignore"]}}}};
}

}  // namespace mezzo::cli
