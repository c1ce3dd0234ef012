// Finds a model's shards, from its folder or from the index that huggingface_hub writes.
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>
#include <set>
#include <system_error>
#include <utility>
#include <variant>

#include <mezzo/detail/model_folder.hpp>

#include "core/fail.hpp"
#include "io/printable.hpp"
#include "io/tensor_sets.hpp"

namespace mezzo::detail {
namespace {

namespace fs = std::filesystem;
using io::excerpt;
using nlohmann::json;

constexpr std::string_view shard_ending = ".safetensors";
constexpr std::string_view index_ending = ".safetensors.index.json";

/// The same limit as for a safetensors header.
constexpr std::uintmax_t max_json_bytes = 100'000'000;

/// Hidden files, such as the ._NAME that macOS leaves, do not count.
std::set<std::string> names_ending_in(const fs::path& folder, std::string_view ending) {
  std::set<std::string> names;
  std::error_code fault;
  for (const fs::directory_entry& each : fs::directory_iterator(folder, fault)) {
    const std::string name = each.path().filename();
    if (name.ends_with(ending) && !name.starts_with('.')) names.insert(name);
  }
  if (fault) core::fail<error_kind::system>("cannot list it: ", fault.message());
  return names;
}

/// The name of the index, or of the only shard.
std::string find_model_in(const fs::path& folder) {
  for (const std::string_view ending : {index_ending, shard_ending}) {
    const std::set<std::string> names = names_ending_in(folder, ending);
    if (std::string usual = core::concat("model", ending); names.contains(usual)) return usual;
    if (names.size() > 1) {
      core::fail("it has ", excerpt(*names.begin()), " and ", excerpt(*std::next(names.begin())),
                 ", and no model", index_ending, " to join them; name one file");
    }
    if (names.empty()) continue;
    if (names.begin()->find("-of-0") != std::string::npos) {
      core::fail("it has the shard ", excerpt(*names.begin()), " but no model", index_ending);
    }
    return *names.begin();
  }
  core::fail<error_kind::system>("it is a folder with no .safetensors file");
}

/// Only the name is checked. The file may be a symlink to anywhere, as in Hugging Face's cache.
void check_shard_name(const std::string& file) {
  if (file.find_first_of(std::string_view("/\\\0", 3)) != std::string::npos) {
    core::fail("it names ", excerpt(file),
               ", but a shard must be a file in the index's own folder");
  }
  if (!file.ends_with(shard_ending)) {
    core::fail("it names ", excerpt(file), ", but only .safetensors shards can be read");
  }
}

struct model_index {
  std::map<std::string, std::set<std::string>> tensors_in;  ///< By shard.
  std::string metadata;
};

model_index parse_index(const std::string& text) {
  json whole;
  try {
    whole = json::parse(text, [](int depth, json::parse_event_t, const json&) {
      if (depth > 32) core::fail("its JSON is nested too deeply");
      return true;
    });
  } catch (const json::exception& fault) {
    const std::string_view cause = fault.what();
    core::fail("it is not valid JSON:", printable(cause.substr(cause.find(']') + 1, 200)));
  }
  const auto map = whole.find("weight_map");
  if (map == whole.end() || !map->is_object() || map->empty()) {
    core::fail("it has no weight_map from tensors to shards");
  }
  const json& metadata = whole["metadata"];
  model_index index{{}, metadata.is_object() ? metadata.dump() : "{}"};
  for (const auto& [tensor, file] : map->items()) {
    if (!file.is_string()) core::fail("its weight_map gives ", excerpt(tensor), " no file's name");
    index.tensors_in[file.get<std::string>()].insert(tensor);
  }
  for (const auto& [file, tensors] : index.tensors_in) check_shard_name(file);
  return index;
}

tensor_set read_shard(const fs::path& path) {
  std::error_code unknown;
  if (fs::exists(path, unknown) && !fs::is_regular_file(path, unknown)) {
    core::fail(path.native(), ": a shard must be a regular file");
  }
  file_content content = read(path);
  auto* set = std::get_if<tensor_set>(&content);
  if (set == nullptr) core::fail(path.native(), ": it holds a sparse matrix, not a model");
  return std::move(*set);
}

/// A tensor that the index leaves out is still read, as transformers reads it.
void read_shards(model_folder& model, const std::string& text) {
  model_index index = parse_index(text);
  model.index_metadata = std::move(index.metadata);
  std::map<std::string, std::string> shard_of;
  for (auto& [file, missing] : index.tensors_in) {
    model.shards.push_back({file, read_shard(model.folder / file)});
    for (const tensor_info& each : model.shards.back().set.tensors) {
      if (const auto [first, fresh] = shard_of.emplace(each.name, file); !fresh) {
        core::fail(excerpt(each.name), " is in both ", excerpt(first->second), " and ",
                   excerpt(file));
      }
      missing.erase(each.name);
    }
    if (!missing.empty()) {
      core::fail("it puts ", excerpt(*missing.begin()), " in ", excerpt(file), ", which lacks it");
    }
  }
}

}  // namespace

bool is_model(const fs::path& path) {
  std::error_code unknown;
  return fs::is_directory(path, unknown) || path.native().ends_with(".index.json");
}

std::string read_json_text(const fs::path& path) {
  std::error_code fault;
  const std::uintmax_t size = fs::file_size(path, fault);
  if (fault) core::fail<error_kind::system>(path.native(), ": cannot read it: ", fault.message());
  if (size > max_json_bytes) core::fail(path.native(), ": it has over ", max_json_bytes, " bytes");
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    core::fail<error_kind::system>(path.native(), ": cannot read it");
  }
  return text;
}

model_folder read_model(const fs::path& path) {
  std::error_code unknown;
  const bool is_folder = fs::is_directory(path, unknown);
  const fs::path chosen =
      is_folder ? path / io::with_error_context(path.native(), [&] { return find_model_in(path); })
                : path;
  model_folder model{chosen.has_parent_path() ? chosen.parent_path() : ".", {}};
  if (chosen.native().ends_with(shard_ending)) {
    model.shards.push_back({chosen.filename(), read_shard(chosen)});
    return model;
  }
  model.index = chosen.filename();
  const std::string text = read_json_text(chosen);
  io::with_error_context(chosen.native(), [&] { read_shards(model, text); });
  // With both a single file and an index, transformers would load the file and vLLM the shards.
  const std::string whole = model.index.substr(0, model.index.rfind(".index.json"));
  if (is_folder && fs::exists(path / whole, unknown) &&
      std::ranges::count(model.shards, whole, &shard::file) == 0) {
    core::fail(path.native(), ": it has both ", excerpt(whole), " and ", excerpt(model.index),
               ", which may be different models; name one of them");
  }
  return model;
}

tensor_set joined(const model_folder& model) {
  tensor_set all;
  std::vector<io::loader> loaders;
  std::vector<std::pair<std::size_t, std::size_t>> locations;
  for (const auto& [file, set] : model.shards) {
    for (std::size_t i = 0; i < set.tensors.size(); ++i) locations.emplace_back(loaders.size(), i);
    loaders.push_back(io::loader_of(set));
    all.tensors.insert(all.tensors.end(), set.tensors.begin(), set.tensors.end());
    all.metadata.insert(set.metadata.begin(), set.metadata.end());
  }
  io::load_with(all, [loaders, locations](std::size_t position, const auto& part) {
    if (position >= locations.size()) {
      core::fail("load: the position is ", position, " but there are ", locations.size(),
                 " tensors");
    }
    return loaders[locations[position].first](locations[position].second, part);
  });
  return all;
}

}  // namespace mezzo::detail
