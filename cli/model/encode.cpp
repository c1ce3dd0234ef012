#include "model/encode.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include <mezzo/convert.hpp>
#include <mezzo/detail/models.hpp>

#include "checkpoint/blocks.hpp"
#include "losses.hpp"
#include "refuse.hpp"
#include "terminal.hpp"

namespace mezzo::cli {
namespace {

using detail::weight_kind;
using sizes = std::vector<std::int64_t>;

/// Servers fuse each of these sets of layers into one product, and then use only one of their
/// tensor scales. Each pair maps a layer to the layer that names its set.
constexpr auto fused_layers = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"k_proj", "q_proj"},
    {"v_proj", "q_proj"},
    {"up_proj", "gate_proj"},
    {"w3", "w1"},
    {"wk", "wq"},
    {"wv", "wq"},
    {"key", "query"},
    {"value", "query"},
    {"kv_a_proj_with_mqa", "q_a_proj"},
    {"in_proj_z", "in_proj_qkv"},
    {"in_proj_a", "in_proj_b"},
});

std::string module_of(const std::string& weight) { return weight.substr(0, weight.rfind('.')); }

std::string fused_set_of(const std::string& weight) {
  std::string module = module_of(weight);
  const std::string parent = checkpoint::module_prefix(module);
  for (const auto& [layer, first] : fused_layers) {
    if (module.substr(parent.size()) == layer) return parent + std::string(first);
  }
  return module;
}

/// The weights that share an nvfp4 tensor scale.
class fused_set {
 public:
  void add(const model_tensor& weight) { weights_.push_back(weight); }

  /// The set's largest magnitude. One beyond f32 is ignored here, and refused when its weight is
  /// quantised.
  float largest() {
    for (const model_tensor& each : std::exchange(weights_, {})) {
      const double own = tally_of(each.load()).largest;
      if (own <= std::numeric_limits<float>::max()) {
        largest_ = std::max(largest_, static_cast<float>(own));
      }
    }
    return largest_;
  }

 private:
  model_tensors weights_;
  float largest_ = 0;
};

struct weight_parts {
  shared_array values;
  shared_array scales;
};

/// A file has its widest types first, so a weight's parts may be far apart in it. Caching only the
/// last weight bounds the memory, at the cost of quantising a weight with f32 scales twice.
struct last_weight {
  std::string name;
  std::optional<weight_parts> parts;
};

weight_parts quantise_matrix(const const_view& w, const target& to, fused_set& fused) {
  quantized_array q = to.scheme == scheme::nvfp4 ? detail::quantize_nvfp4(w, fused.largest())
                                                 : quantize(w, {to.scheme, to.block});
  if (to.scheme == scheme::int8_scaled) {
    for (std::int8_t& each : q.values.elements<std::int8_t>()) {
      each = static_cast<std::int8_t>(each + 128);
    }
  }
  return {std::move(q.values), std::move(q.scales)};
}

weight_parts quantise_experts(const const_view& stack) {
  const dims& shape = stack.shape();
  array values(dtype::u8, {shape[0], shape[1], shape[2] / 2});
  array scales(dtype::u8, {shape[0], shape[1], shape[2] / 32});
  for (std::int64_t i = 0; i < shape[0]; ++i) {
    const quantized_array q = quantize(detail::matrix_at(stack, i), scheme::mxfp4);
    convert(q.values, detail::matrix_at(values.view(), i));
    convert(const_view(q.scales.data(), dtype::u8, q.scales.shape()),
            detail::matrix_at(scales.view(), i));
  }
  return {std::move(values), std::move(scales)};
}

class encoder {
 public:
  encoder(const target& to, std::string source) : to_(to), source_(std::move(source)) {}

  void add(const model_tensor& weight, weight_kind kind, model_tensors& out) {
    std::shared_ptr<fused_set>& fused = fused_[fused_set_of(weight.info.name)];
    if (!fused) fused = std::make_shared<fused_set>();
    fused->add(weight);
    const auto quantised = [weight, kind, fused, to = to_, last = last_, source = source_] {
      if (!last->parts || last->name != weight.info.name) {
        *last = {weight.info.name, std::nullopt};
        const shared_array w = weight.load();
        last->parts = with_error_context(source + ":" + last->name, [&] {
          if (kind == weight_kind::linear) return quantise_matrix(w, to, *fused);
          return quantise_experts(kind == weight_kind::experts ? w.view() : transposed(w.view()));
        });
      }
      return *last->parts;
    };
    const auto add_part = [&](const tensor_info& info, shared_array weight_parts::* part) {
      out.push_back({info, weight.shard, [=] {
                       const auto bytes = std::make_shared<shared_array>(quantised().*part);
                       return shared_array(
                           {bytes->view().data(), info.dtype, checkpoint::dims_of(info.shape)},
                           bytes);
                     }});
    };
    const auto [values, scales] =
        kind == weight_kind::linear ? matrix_infos(weight.info) : expert_infos(weight.info, kind);
    add_part(values, &weight_parts::values);
    add_part(scales, &weight_parts::scales);
    if (to_.scheme == scheme::nvfp4) out.push_back(tensor_scale_of(weight, fused));
    if (to_.scheme == scheme::int8_scaled) out.push_back(shape_of(weight));
  }

 private:
  [[nodiscard]] std::pair<tensor_info, tensor_info> matrix_infos(const tensor_info& wide) const {
    const dims grid = checkpoint::grid_of(checkpoint::dims_of(wide.shape), to_.block);
    tensor_info values{wide.name, wide.shape, dtype::f8e4m3fn};
    tensor_info scales{wide.name + "_scale", {grid[0], grid[1]}, dtype::u8};
    if (to_.block == per_tensor) scales.shape = {1};
    if (to_.layout == layout::deepseek) scales.name += "_inv";
    const auto pack = [&](dtype type, int bits) {
      if (to_.layout != layout::modelopt) values.name += "_packed";
      values.dtype = type;
      values.shape[1] = wide.shape[1] * bits / (8 * size_of(type));
    };
    if (to_.scheme == scheme::mxfp6) pack(dtype::u8, 6);
    if (to_.scheme == scheme::mxfp4 || to_.scheme == scheme::nvfp4) pack(dtype::u8, 4);
    if (to_.scheme == scheme::int8_scaled) pack(dtype::i32, 8);
    if (to_.scheme == scheme::nvfp4) scales.dtype = dtype::f8e4m3fn;
    if (to_.scheme == scheme::fp8_scaled || to_.scheme == scheme::int8_scaled) {
      scales.dtype = dtype::f32;
    }
    return {values, scales};
  }

  static std::pair<tensor_info, tensor_info> expert_infos(const tensor_info& wide,
                                                          weight_kind kind) {
    const bool flips = kind == weight_kind::transposed_experts;
    const std::string stem = wide.name + (flips ? "_" : ".");
    const sizes grid{wide.shape[0], wide.shape[flips ? 2 : 1], detail::columns_of(wide, kind) / 32};
    return {{stem + "blocks", {grid[0], grid[1], grid[2], 16}, dtype::u8},
            {stem + "scales", grid, dtype::u8}};
  }

  [[nodiscard]] model_tensor tensor_scale_of(const model_tensor& weight,
                                             const std::shared_ptr<fused_set>& fused) const {
    const bool divides = to_.layout == layout::compressed_tensors;
    const tensor_info info{weight.info.name + (divides ? "_global_scale" : "_scale_2"),
                           divides ? sizes{1} : sizes{}};
    return {info, weight.shard, [=] {
              const float largest = fused->largest();
              const quantized_array alike = quantize(const_view(&largest, {1, 1}), scheme::nvfp4);
              const auto scale = alike.view().tensor_scale().value().at<float>({});
              array stored(dtype::f32, checkpoint::dims_of(info.shape));
              stored.elements<float>()[0] = divides ? 1 / scale : scale;
              return stored;
            }};
  }

  static model_tensor shape_of(const model_tensor& weight) {
    return {{weight.info.name + "_shape", {2}, dtype::i64},
            weight.shard,
            [shape = weight.info.shape] { return convert(shape, dtype::i64); }};
  }

  target to_;
  std::string source_;
  std::map<std::string, std::shared_ptr<fused_set>> fused_;
  std::shared_ptr<last_weight> last_ = std::make_shared<last_weight>();
};

/// Why the layout cannot hold this weight, or an empty string if it can.
std::string obstacle_to(const target& to, const tensor_info& info, weight_kind kind) {
  const std::int64_t columns = detail::columns_of(info, kind);
  const bool grouped = to.block.rows == 1 && to.block.columns != block_shape::whole;
  for (const auto multiple : {detail::column_multiple(to.scheme), grouped ? to.block.columns : 1}) {
    if (columns % multiple != 0)
      return fmt::format("rows that are not a multiple of {} long", multiple);
  }
  if (to.layout == layout::deepseek &&
      checkpoint::divides_otherwise(checkpoint::dims_of(info.shape), to.block)) {
    return "a shape from which some loaders infer other blocks";
  }
  return "";
}

/// The names of the weights that stay wide, keyed by the obstacle.
using unfit_weights = std::map<std::string, std::vector<std::string>>;

std::string why_none(const target& to, const unfit_weights& unfit) {
  if (!unfit.empty()) {
    return fmt::format("{} would stay wide, having {}", first_of(unfit.begin()->second),
                       unfit.begin()->first);
  }
  if (to.layout == layout::gpt_oss) return "that layout is for gpt-oss's stacked experts";
  return "those are matrices named MODULE.weight, but for embeddings, heads, routers and what "
         "--skip matches";
}

}  // namespace

encoded_model encode_weights(conversion& job, const model_tensors& tensors, const target& to) {
  const std::string& source = job.arguments.input;
  const std::vector<weight_kind> kinds = detail::kinds_of(checkpoint::infos_of(tensors));
  const bool for_experts = to.layout == layout::gpt_oss;
  encoder writer(to, source);
  encoded_model model;
  unfit_weights unfit;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const tensor_info& info = tensors[i].info;
    const bool chosen = for_experts ? is_experts(kinds[i]) : kinds[i] == weight_kind::linear;
    std::string obstacle = chosen ? obstacle_to(to, info, kinds[i]) : "";
    const bool is_stack = info.shape.size() == 3 && info.name.find("experts.") != std::string::npos;
    if (!chosen && (is_stack || is_experts(kinds[i]))) obstacle = "stacked experts";
    const bool skipped = is_skipped(job, info.name);
    if (chosen && obstacle.empty() && !skipped) {
      writer.add(tensors[i], kinds[i], model.tensors);
      ++model.weights;
      continue;
    }
    if (chosen && for_experts) {
      refuse("{}:{}: it would stay wide, but gpt-oss's loaders need all of its experts in mxfp4",
             source, info.name);
    }
    if (!obstacle.empty() && !skipped) unfit[obstacle].push_back(info.name);
    model.tensors.push_back(tensors[i]);
    if (kinds[i] != weight_kind::other || !obstacle.empty())
      model.kept.push_back(module_of(info.name));
  }
  if (model.weights == 0)
    refuse("{}: it has no weights to quantise: {}", source, why_none(to, unfit));
  for (const auto& [obstacle, names] : unfit) {
    job.warnings.push_back(
        fmt::format("{}: {} stayed wide, having {}", source, first_of(names), obstacle));
  }
  return model;
}

}  // namespace mezzo::cli
