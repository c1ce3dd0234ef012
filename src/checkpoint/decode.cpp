// A layout is known by its names, types and shapes. docs/checkpoints.md lists them, with the source
// that each was checked against. All pack their values from the lowest bit up, as Mezzo does, and
// every scale multiplies but compressed-tensors' weight_global_scale.
#include "checkpoint/decode.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/detail/models.hpp>

#include "checkpoint/blocks.hpp"
#include "checkpoint/own_layout.hpp"
#include "checkpoint/refuse.hpp"

namespace mezzo::checkpoint {
namespace {

using sizes = std::vector<std::int64_t>;

constexpr auto activation_scales =
    std::to_array({"input_scale", "input_global_scale", "input_zero_point", "activation_scale",
                   "output_scale", "output_zero_point", "k_scale", "v_scale"});

bool is_fp8(dtype type) { return type == dtype::f8e4m3fn || type == dtype::f8e5m2; }
bool is_wide(dtype type) { return type == dtype::f32 || type == dtype::bf16 || type == dtype::f16; }
bool is_single(const tensor_info& info) { return detail::bytes_in(info) == size_of(info.dtype); }

class decoder {
 public:
  decoder(const model_tensors& tensors, const declared_quantization& declared)
      : declared_(declared), roles_(detail::roles_of(infos_of(tensors))), first_(tensors.data()) {
    for (const model_tensor& each : tensors) unread_[each.info.name] = &each;
  }

  [[nodiscard]] bool is_unread(const std::string& name) const { return unread_.contains(name); }

  [[nodiscard]] bool scales_activations(const std::string& name) const {
    return activation_scales_.contains(name);
  }

  /// If the tensor holds a quantised weight's values, returns the weight and marks its parts as
  /// read.
  std::optional<stored_weight> read(const model_tensor& values) {
    const tensor_info& info = values.info;
    if (!info.fault.empty() || detail::bytes_in(info) == 0) return std::nullopt;
    const std::string member = info.name.substr(module_prefix(info.name).size());
    std::optional<stored_weight> weight;
    if (member == "weight_packed") {
      weight = read_packed(values);
    } else if (info.dtype == dtype::u8 && member.ends_with("blocks")) {
      weight = read_gpt_oss(values);
    } else if (info.dtype == dtype::u8 && member == "weight") {
      weight = read_modelopt(values);
    } else if (is_fp8(info.dtype) || info.dtype == dtype::i8) {
      weight = read_bytes(values);
    }
    if (!weight) return std::nullopt;
    unread_.erase(info.name);
    if (is_unread(weight->name)) refuse("the model also has '{}'", weight->name);
    return weight;
  }

  /// Notes the weight's scales of activations. Throws if it has any other part.
  void finish_module(const std::string& weight) {
    const bool is_module = weight == module_prefix(weight) + "weight";
    const std::string stem = is_module ? module_prefix(weight) : weight + "_";
    for (const char* each : activation_scales) {
      if (take(stem + each)) activation_scales_.insert(stem + each);
    }
    for (auto other = unread_.lower_bound(stem);
         other != unread_.end() && other->first.starts_with(stem); ++other) {
      const std::string& name = other->first;
      const bool is_inner = name.find('.', stem.size()) != std::string::npos;
      if (is_inner ? role_of(*other->second).is_companion : !name.ends_with("bias")) {
        refuse("it comes with '{}', which Mezzo cannot apply", name);
      }
    }
  }

  /// Throws if a tensor that was not read is a part of some quantised weight.
  void check_plain(const model_tensor& tensor, bool others_are_quantised) const {
    const tensor_info& info = tensor.info;
    if (const auto& companion = role_of(tensor).companion) {
      refuse("it is {} with '{}', which is no layout that Mezzo reads", describe(info), *companion);
    }
    const bool is_scale = info.name.find("weight_scale") != std::string::npos ||
                          info.name.ends_with("weight_global_scale") ||
                          info.name.ends_with("_proj_scales") ||
                          info.name.ends_with("_weight.scales");
    if (is_scale)
      refuse("it is a scale with no quantised weight; for a shard, give the model's folder");
    const bool is_packed = info.name.ends_with("weight_packed") || info.name.ends_with("blocks");
    if (detail::holds_codes(info) && info.shape.size() >= 2 &&
        (is_packed ||
         (info.name.ends_with("weight") && (others_are_quantised || !is_float(info.dtype))))) {
      refuse("it is {} and has no scale; for a shard, give the model's folder", describe(info));
    }
  }

 private:
  [[nodiscard]] const detail::tensor_role& role_of(const model_tensor& tensor) const {
    return roles_[&tensor - first_];
  }

  std::optional<model_tensor> take(const std::string& name) {
    const auto found = unread_.extract(name);
    if (found.empty()) return std::nullopt;
    const tensor_info& info = found.mapped()->info;
    if (!info.fault.empty()) refuse("'{}' cannot be read: {}", name, info.fault);
    return *found.mapped();
  }

  /// compressed-tensors' values of 4 and 6 bits, and its int8.
  std::optional<stored_weight> read_packed(const model_tensor& values) {
    const std::string module = module_prefix(values.info.name);
    const auto scales = take(module + "weight_scale");
    if (!scales) return std::nullopt;
    stored_weight weight{module + "weight", values, *scales};
    if (values.info.dtype == dtype::i32) {
      read_packed_int8(weight, take(module + "weight_shape"));
      return weight;
    }
    weight.tensor_scale = take(module + "weight_global_scale");
    weight.tensor_scale_divides = true;
    choose_packed_scheme(weight);
    return weight;
  }

  void read_packed_int8(stored_weight& weight, const std::optional<model_tensor>& shape) const {
    const sizes& packed = weight.values.info.shape;
    if (!shape || !is_integer(shape->info.dtype) || packed.size() != 2) weight.refuse_shapes();
    weight.matrix = {packed[0], 4 * packed[1]};
    if (declared_.has_other_integers || shape->info.shape != sizes{2} ||
        !std::ranges::equal(convert(shape->load(), dtype::i64).elements<std::int64_t>(),
                            weight.matrix)) {
      refuse("its packed integers do not have 8 bits, and Mezzo reads no others");
    }
    weight.offset_by_128 = true;
    choose_blocks(weight, dtype::i8);
  }

  /// With no second scale, the same names are Quark's, whose order of nibbles is a setting.
  std::optional<stored_weight> read_modelopt(const model_tensor& values) {
    const std::string& name = values.info.name;
    if (!is_unread(name + "_scale_2")) return std::nullopt;
    const auto scales = take(name + "_scale");
    if (!scales) return std::nullopt;
    stored_weight weight{name, values, *scales};
    weight.tensor_scale = take(name + "_scale_2");
    choose_packed_scheme(weight);
    return weight;
  }

  static void choose_packed_scheme(stored_weight& weight) {
    const tensor_info& values = weight.values.info;
    const tensor_info& scales = weight.scales.info;
    if (values.dtype != dtype::u8 || values.shape.size() != 2 || scales.shape.size() != 2 ||
        scales.shape[0] != values.shape[0]) {
      weight.refuse_shapes();
    }
    const auto has_blocks_of = [&](int bytes) {
      return values.shape[1] == bytes * scales.shape[1];
    };
    if (const auto& whole = weight.tensor_scale) {
      if (!is_wide(whole->info.dtype) || !is_single(whole->info)) {
        refuse("'{}' is {}, but must be one float", whole->info.name, describe(whole->info));
      }
      if (scales.dtype != dtype::f8e4m3fn || !has_blocks_of(8)) weight.refuse_shapes();
      weight.format = {scheme::nvfp4};
    } else if (is_e8m0(scales.dtype) && (has_blocks_of(16) || has_blocks_of(24))) {
      weight.format = {has_blocks_of(16) ? scheme::mxfp4 : scheme::mxfp6};
    } else {
      weight.refuse_shapes();
    }
    weight.matrix = {values.shape[0],
                     scales.shape[1] * detail::column_multiple(weight.format.scheme)};
  }

  /// NAME.blocks in OpenAI's own files, and NAME_blocks in those for transformers, which transposes
  /// the experts as it widens them.
  std::optional<stored_weight> read_gpt_oss(const model_tensor& values) {
    const std::string stem = values.info.name.substr(0, values.info.name.rfind("blocks"));
    if (!stem.ends_with('.') && !stem.ends_with('_')) return std::nullopt;
    const auto scales = take(stem + "scales");
    if (!scales) return std::nullopt;
    stored_weight weight{stem.substr(0, stem.size() - 1), values, *scales, {scheme::mxfp4}};
    sizes shape = values.info.shape;
    if (shape.size() < 3 || shape.size() > 4 || shape.back() != 16) weight.refuse_shapes();
    shape.pop_back();
    if (shape != scales->info.shape || !is_e8m0(scales->info.dtype)) weight.refuse_shapes();
    if (shape.size() == 3) weight.stacked = shape[0];
    weight.matrix = {shape[shape.size() - 2], 32 * shape.back()};
    weight.transposed = stem.ends_with('_');
    if (weight.transposed && !(weight.stacked && (stem.ends_with("experts.gate_up_proj_") ||
                                                  stem.ends_with("experts.down_proj_")))) {
      refuse("it is not one of gpt-oss's experts, so its name does not tell if it is transposed");
    }
    return weight;
  }

  /// Reads fp8 and int8 weights. DeepSeek's names are not accepted with i8, which there means pairs
  /// of 4-bit floats.
  std::optional<stored_weight> read_bytes(const model_tensor& values) {
    const tensor_info& info = values.info;
    auto scales = take(info.name + "_scale");
    if (!scales && is_fp8(info.dtype)) scales = take(info.name + "_scale_inv");
    if (!scales && is_fp8(info.dtype) && declared_.method == "fp8" &&
        info.name.ends_with(".weight")) {
      scales = take(module_prefix(info.name) + "scale");
    }
    if (!scales) return std::nullopt;
    stored_weight weight{info.name, values, *scales};
    if (info.shape.size() != 2 && info.shape.size() != 3) weight.refuse_shapes();
    if (info.shape.size() == 3) weight.stacked = info.shape[0];
    weight.matrix = {info.shape[info.shape.size() - 2], info.shape.back()};
    choose_blocks(weight, info.dtype);
    return weight;
  }

  void choose_blocks(stored_weight& weight, dtype type) const {
    const tensor_info& scales = weight.scales.info;
    if (!is_wide(scales.dtype) && !(is_fp8(type) && is_e8m0(scales.dtype))) weight.refuse_shapes();
    sizes grid = scales.shape;
    if (weight.stacked) {
      // With fewer axes, a stack's scales could be for its rows or for its columns.
      if ((grid.size() != 3 && grid.size() != 1) || grid[0] != *weight.stacked)
        weight.refuse_shapes();
      grid = grid.size() == 3 ? sizes{grid[1], grid[2]} : sizes{1, 1};
    } else if (is_single(scales)) {
      grid = {1, 1};
    } else if (grid == sizes{weight.matrix[0]}) {
      grid.push_back(1);
    } else if (grid.size() == 4 && grid[1] == 1 && grid[3] == 1) {
      grid = {grid[0], grid[2]};  // ModelOpt's four-axis grid.
    }
    if (grid.size() != 2) weight.refuse_shapes();
    const auto block = block_of(weight.matrix, dims_of(grid), declared_.blocks);
    if (!block) {
      refuse(
          "it is {} with {} scales, which do not tell the size of its blocks; give a folder whose "
          "config.json has that in its quantization_config",
          describe(weight.values.info), describe(scales));
    }
    weight.format = {type == dtype::i8 ? scheme::int8_scaled : scheme::fp8_scaled, block, type};
    const dims mx_grid = grid_of(weight.matrix, {1, 32});
    if (is_e8m0(scales.dtype) && dims_of(grid) == mx_grid &&
        (block->columns == 32 || mx_grid[1] == 1)) {
      weight.format = {scheme::mxfp8, std::nullopt, type};
    }
  }

  const declared_quantization& declared_;
  std::vector<detail::tensor_role> roles_;
  const model_tensor* first_;
  std::map<std::string, const model_tensor*> unread_;
  std::set<std::string> activation_scales_;
};

/// Moves the weights in Mezzo's own layout to `weights`, and returns the other tensors.
model_tensors without_own_weights(const model_tensors& tensors,
                                  const declared_quantization& declared, const std::string& source,
                                  std::map<std::string, stored_weight>& weights) {
  std::map<std::string, const model_tensor*> left;
  for (const model_tensor& each : tensors) left[each.info.name] = &each;
  for (const auto& record : declared.own_records) {
    // A tensor that was picked from a file keeps all of that file's metadata.
    if (!left.contains(record.first)) continue;
    weights.emplace(record.first, with_error_context(source + ":" + record.first, [&] {
                      return read_own_weight(record.first, record.second, left);
                    }));
  }
  model_tensors others;
  std::ranges::copy_if(tensors, std::back_inserter(others),
                       [&](const model_tensor& each) { return left.contains(each.info.name); });
  return others;
}

}  // namespace

std::vector<model_entry> find_weights(const model_tensors& tensors,
                                      const declared_quantization& declared,
                                      const std::string& source) {
  const auto about = [&](const std::string& name) { return source + ":" + name; };
  std::map<std::string, stored_weight> weights;  // By the name of their values.
  const model_tensors others = without_own_weights(tensors, declared, source, weights);
  decoder reader(others, declared);
  std::vector<const stored_weight*> published;
  for (const model_tensor& each : others) {
    if (!reader.is_unread(each.info.name)) continue;
    if (auto weight =
            with_error_context(about(each.info.name), [&] { return reader.read(each); })) {
      if (weights.contains(weight->name)) refuse("{}: it is there twice", about(weight->name));
      published.push_back(&weights.emplace(each.info.name, std::move(*weight)).first->second);
    }
  }
  for (const stored_weight* each : published) {
    with_error_context(about(each->values.info.name), [&] { reader.finish_module(each->name); });
  }
  const bool quantised = !published.empty() || !declared.method.empty();
  for (const model_tensor& each : others) {
    if (!reader.is_unread(each.info.name)) continue;
    with_error_context(about(each.info.name), [&] { reader.check_plain(each, quantised); });
  }
  std::vector<model_entry> entries;
  for (const model_tensor& each : tensors) {
    const std::string& name = each.info.name;
    if (const auto found = weights.find(name); found != weights.end()) {
      entries.push_back({each, found->second});
    } else if (reader.is_unread(name) || reader.scales_activations(name)) {
      entries.push_back({each, std::nullopt, reader.scales_activations(name)});
    }
  }
  return entries;
}

decoded_model decode_weights(const model_tensors& tensors, const declared_quantization& declared,
                             const std::string& source) {
  decoded_model model;
  for (const model_entry& each : find_weights(tensors, declared, source)) {
    if (each.weight) {
      ++model.weights;
      model.tensors.push_back(
          {each.weight->wide_info(), each.tensor.shard,
           [weight = *each.weight, name = source + ":" + each.tensor.info.name] {
             return with_error_context(name, [&] { return load_wide(weight); });
           }});
    } else if (each.scales_activations) {
      ++model.activation_scales;
    } else {
      model.tensors.push_back(each.tensor);
    }
  }
  return model;
}

}  // namespace mezzo::checkpoint
