// What mezzo.save writes.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <mezzo/detail/model_folder.hpp>
#include <mezzo/detail/models.hpp>
#include <mezzo/io.hpp>

#include "arrays.hpp"
#include "checkpoint/own_layout.hpp"
#include "checkpoint/refuse.hpp"
#include "files.hpp"
#include "quantized.hpp"
#include "storage.hpp"

namespace mezzo::python {
namespace {

namespace fs = std::filesystem;
using metadata = std::map<std::string, std::string>;

/// Gathers tensors, and holds their memory.
class tensor_writer {
 public:
  tensor_writer() = default;
  tensor_writer(const tensor_writer&) = delete;
  tensor_writer& operator=(const tensor_writer&) = delete;
  ~tensor_writer() = default;

  /// If the shape has more axes than a view can, `x` has the leading ones merged.
  void add(const std::string& name, const typed& x, const std::vector<std::int64_t>& shape) {
    const const_view& values = arrays_.emplace_back(x, "save: x");
    add_entry(
        {{{{name, shape, values.dtype()}, 0, [values] { return shared_array(values, nullptr); }}}});
  }

  void add_quantized(const std::string& name,
                     const std::vector<std::pair<nb::object, bool>>& matrices, bool stacked) {
    std::vector<quantized_view> views;
    views.reserve(matrices.size());
    for (const auto& [matrix, is_transposed] : matrices) {
      views.push_back(view_of_quantized(quantized_.emplace_back(matrix), is_transposed));
    }
    checkpoint::own_weight weight = checkpoint::with_error_context(
        "save: " + name, [&] { return checkpoint::as_own_weight(name, views, stacked); });
    add_entry({std::move(weight.parts),
               {{std::string(checkpoint::own_key_prefix) + name, weight.record}}});
  }

  void write_file(const fs::path& path, const metadata& given) const {
    unlocked([&] { write(path, set_of(entries_, given), allow_interrupts); });
  }

  /// A weight stays in one shard with its scales. Only a shard with one entry can exceed the limit.
  void write_shards(const fs::path& folder, const metadata& given, std::int64_t most_bytes) const {
    std::vector<std::vector<entry>> groups(1);
    std::int64_t used = 0;
    for (const entry& each : entries_) {
      std::int64_t bytes = 0;
      for (const checkpoint::model_tensor& part : each.parts) bytes += detail::bytes_in(part.info);
      if (used + bytes > most_bytes && !groups.back().empty()) {
        groups.emplace_back();
        used = 0;
      }
      groups.back().push_back(each);
      used += bytes;
    }
    detail::model_folder model{folder, {}, "model.safetensors.index.json", "{}"};
    for (const std::vector<entry>& each : groups) {
      model.shards.push_back(
          {fmt::format("model-{:05}-of-{:05}.safetensors", model.shards.size() + 1, groups.size()),
           set_of(each, given)});
    }
    if (groups.size() == 1) model = {folder, {{"model.safetensors", model.shards[0].set}}};
    unlocked([&] { detail::write_model(model, {}, allow_interrupts); });
  }

 private:
  struct entry {
    checkpoint::model_tensors parts;
    metadata records = {};
  };

  void add_entry(entry added) {
    for (const checkpoint::model_tensor& part : added.parts) {
      if (names_.insert(part.info.name).second) continue;
      checkpoint::refuse("save: '{}' names both a tensor and a quantised weight's scales",
                         part.info.name);
    }
    entries_.push_back(std::move(added));
  }

  static tensor_set set_of(std::span<const entry> entries, metadata all) {
    checkpoint::model_tensors parts;
    for (const entry& each : entries) {
      parts.insert(parts.end(), each.parts.begin(), each.parts.end());
      for (const auto& [key, record] : each.records) all[key] = record;
    }
    return {checkpoint::infos_of(parts), [parts](std::size_t at) { return parts[at].load(); }, all};
  }

  std::deque<input> arrays_;
  std::vector<nb::object> quantized_;
  std::vector<entry> entries_;
  std::set<std::string> names_;
};

}  // namespace

void define_saving(nb::module_& m) {
  nb::class_<tensor_writer>(m, "TensorWriter")
      .def(nb::init<>())
      .def("add", &tensor_writer::add)
      .def("add_quantized", &tensor_writer::add_quantized)
      .def("write", &tensor_writer::write_file)
      .def("write_shards", &tensor_writer::write_shards);
  m.def("is_safetensors",
        [](const fs::path& path) { return format_of(path) == file_format::safetensors; });
  m.def("write_matrix", [](const fs::path& path, const sparse_matrix& a) {
    unlocked([&] { write(path, a, allow_interrupts); });
  });
  m.def("write_triples", [](const fs::path& path, shape_pair shape, const typed& values,
                            const typed& rows, const typed& columns) {
    const sparse_input<coo_view> triples(shape, values, rows, columns);
    unlocked([&] { write(path, triples.get(), allow_interrupts); });
  });
}

}  // namespace mezzo::python
