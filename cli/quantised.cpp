// Checkpoints link a scale to its weight by name alone. The names here are those that vLLM,
// compressed-tensors, ModelOpt, Quark, DeepSeek, Mistral, GPTQ, MLX, bitsandbytes, quanto and
// ComfyUI write.
#include "quantised.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "input.hpp"
#include "refuse.hpp"

namespace mezzo::cli {
namespace {

/// These are companions even where their weight is in another shard.
constexpr auto certain_names = std::to_array(
    {"*weight_scale*", "*input_scale*", "output_scale", "act_scale",     "activation_scale",
     "[qkv]_scale",    "kv_scale",      "prob_scale",   "*global_scale", "pre_quant_scale",
     "*scale_inv",     "scale_weight",  "scale_input",  "scaled_fp8",    "qscale_*",
     "scales",         "*_scales",      "_scale",       "*absmax",       "_amax",
     "*quant_map",     "SCB",           "qzeros",       "*zero_point",   "_zeropoint"});

/// Models also give these names to ordinary parameters, such as `norm.scale` and `logit_scale`, so
/// they count only beside a weight.
constexpr auto possible_names = std::to_array({"scale", "*_scale", "*_scale_*", "scale_[0-9]",
                                               "biases", "zero", "zeros", "_shift", "*_offset"});

/// "layers.0.weight_scale" is the member "weight_scale" of the module "layers.0.".
struct tensor_name {
  explicit tensor_name(const std::string& whole) {
    const std::size_t start = whole.find_last_of("./") + 1;  // With neither, this wraps to zero.
    module = whole.substr(0, start);
    member = whole.substr(start);
    in_quantiser = module.ends_with("_quantizer.");
    if (in_quantiser) module.erase(module.find_last_of('.', module.size() - 2) + 1);
  }

  [[nodiscard]] bool matches(std::span<const char* const> patterns) const {
    return std::ranges::any_of(
        patterns, [&](const char* pattern) { return fnmatch(pattern, member.c_str(), 0) == 0; });
  }

  /// The weight that a companion is named after: "w" for "w_scale_inv" and for "w.absmax".
  [[nodiscard]] std::string namesake() const {
    const std::size_t suffix = member.rfind("_scale");
    if (suffix != std::string::npos && suffix > 0) return module + member.substr(0, suffix);
    return module.substr(0, module.size() - 1);
  }

  std::string module;
  std::string member;
  bool in_quantiser = false;
};

/// Wider integers are codes only when a weight is packed into them. Otherwise they are indices.
bool holds_codes(const tensor_info& info) {
  if (!info.fault.empty()) return true;
  if (size_of(info.dtype) == 1) return info.dtype != dtype::boolean;
  return is_integer(info.dtype) &&
         tensor_name(info.name).member.find("weight") != std::string::npos;
}

}  // namespace

std::vector<tensor_role> roles_of(const std::vector<tensor_info>& tensors) {
  std::unordered_map<std::string_view, std::size_t> positions;
  std::unordered_map<std::string, std::vector<std::size_t>> codes_in;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    positions[tensors[i].name] = i;
    const tensor_name name(tensors[i].name);
    if (holds_codes(tensors[i]) && !name.matches(certain_names) && !name.matches(possible_names)) {
      codes_in[name.module].push_back(i);
    }
  }
  std::vector<tensor_role> roles(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const tensor_name name(tensors[i].name);
    const bool certain = name.in_quantiser || name.matches(certain_names);
    if (!certain && !name.matches(possible_names)) continue;
    const auto namesake = positions.find(name.namesake());
    const auto codes = codes_in.find(name.module);
    roles[i].is_companion = certain || namesake != positions.end() || codes != codes_in.end();
    if (namesake != positions.end()) {
      if (holds_codes(tensors[namesake->second]))
        roles[namesake->second].companion = tensors[i].name;
    } else if (codes != codes_in.end()) {
      // Emptying the list keeps a module of many scales and many weights linear in time.
      for (const std::size_t weight : std::exchange(codes->second, {})) {
        if (!roles[weight].companion) roles[weight].companion = tensors[i].name;
      }
    }
  }
  return roles;
}

void require_unscaled(const std::string& argument, const tensor_info& picked) {
  if (!holds_codes(picked)) return;
  const std::vector<tensor_info> all = tensors_beside(argument);
  const auto own = std::ranges::find(all, picked.name, &tensor_info::name);
  if (own == all.end()) return;
  if (const auto companion = roles_of(all)[own - all.begin()].companion) {
    refuse(
        "{0}: it is quantised, and its values mean nothing without '{1}', which Mezzo does not "
        "apply; to use them unscaled, first run 'mezzo convert {0} FILE.safetensors'",
        argument, printable(*companion));
  }
}

}  // namespace mezzo::cli
