// What mezzo.load reads: the library's files, with FILE:NAME and quantised weights as the command
// understands them.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <mezzo/detail/io_support.hpp>
#include <mezzo/detail/model_folder.hpp>
#include <mezzo/detail/models.hpp>
#include <mezzo/io.hpp>

#include "arrays.hpp"
#include "checkpoint/decode.hpp"
#include "checkpoint/input_name.hpp"
#include "checkpoint/refuse.hpp"
#include "files.hpp"
#include "options.hpp"
#include "storage.hpp"

namespace mezzo::python {
namespace {

namespace fs = std::filesystem;
using checkpoint::model_entry;
using entries = std::vector<model_entry>;

struct opened_file {
  std::variant<entries, coo_matrix, sparse_matrix> content;
  std::map<std::string, std::string> metadata = {};
  bool picked = false;  ///< The content is the one tensor or weight that FILE:NAME names.
};

/// Each tensor's loader keeps the set alive.
checkpoint::model_tensors tensors_of(tensor_set given) {
  const auto set = std::make_shared<tensor_set>(std::move(given));
  checkpoint::model_tensors tensors;
  for (std::size_t i = 0; i < set->tensors.size(); ++i) {
    tensors.push_back({set->tensors[i], 0, [set, i] { return set->load(i); }});
  }
  return tensors;
}

opened_file as_stored(tensor_set set) {
  opened_file file{.content = {}, .metadata = set.metadata};
  for (checkpoint::model_tensor& each : tensors_of(std::move(set))) {
    std::get<entries>(file.content).push_back({std::move(each)});
  }
  return file;
}

opened_file with_weights(tensor_set set, const fs::path& path) {
  const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
  const checkpoint::model_config config =
      detail::is_model(path) ? checkpoint::model_config(folder / checkpoint::config_file)
                             : checkpoint::model_config();
  opened_file file{.content = {}, .metadata = set.metadata};
  try {
    const auto declared = checkpoint::with_error_context(
        path.native(), [&] { return config.declared(file.metadata); });
    if (config.has_conv1d() && declared.method == "modelopt") {
      checkpoint::refuse("{}: its layers are Conv1D, which ModelOpt transposes", path.native());
    }
    file.content = checkpoint::find_weights(tensors_of(std::move(set)), declared, path);
  } catch (const error& fault) {
    checkpoint::refuse("{}. To load the tensors as they are stored, pass quantized=False",
                       fault.what());
  }
  checkpoint::forget_quantization(file.metadata);
  return file;
}

/// The tensors of a file or of an archive's member, if it can be read whole and has some.
std::optional<tensor_set> tensors_in(const fs::path& path, std::optional<std::string> member) {
  try {
    file_content whole = read(path, {.name = std::move(member)});
    if (auto* set = std::get_if<tensor_set>(&whole)) return std::move(*set);
    return std::nullopt;
  } catch (const error&) {
    return std::nullopt;
  }
}

/// The quantised weight that FILE:NAME or FILE:MEMBER:NAME picks. Finding it needs all the file's
/// tensors.
std::optional<opened_file> picked_weight(const fs::path& path, const std::string& name) {
  if (fs::is_other(path)) return std::nullopt;
  std::size_t start = 0;
  do {
    auto set =
        tensors_in(path, start == 0 ? std::nullopt : std::optional(name.substr(0, start - 1)));
    if (!set) continue;
    opened_file file = with_weights(std::move(*set), path);
    auto& all = std::get<entries>(file.content);
    std::erase_if(all, [own = name.substr(start)](const model_entry& each) {
      return !each.weight || each.weight->name != own;
    });
    file.picked = true;
    if (!all.empty()) return file;
  } while ((start = name.find(':', start) + 1) != 0);  // After the last colon, npos + 1 is zero.
  return std::nullopt;
}

opened_file open_file(const fs::path& argument, read_options options, bool quantized) {
  const checkpoint::input_name source = checkpoint::split_input(argument);
  std::string reading;
  options.name = source.tensor;
  options.reading = &reading;
  options.progress = allow_interrupts;
  const auto weight = [&] {
    return quantized && source.tensor ? picked_weight(source.path, *source.tensor) : std::nullopt;
  };
  file_content content;
  try {
    content = read(source.path, options);
  } catch (const error&) {  // A packed weight's tensors may have other names than the weight.
    if (auto found = weight()) return std::move(*found);
    throw;
  }
  if (!options.columns.empty() && !reading.starts_with("an edge list")) {
    checkpoint::refuse("{}: it is not an edge list, so it has no columns to pick",
                       argument.native());
  }
  if (auto* triples = std::get_if<coo_matrix>(&content)) return {std::move(*triples)};
  if (const auto* matrix = std::get_if<sparse_matrix>(&content)) return {*matrix};
  auto& set = std::get<tensor_set>(content);
  const bool picked = source.tensor && set.tensors.size() == 1 &&
                      (":" + *source.tensor).ends_with(":" + set.tensors[0].name);
  if (picked && detail::holds_codes(set.tensors[0])) {
    if (auto found = weight()) return std::move(*found);
  }
  if (quantized && !picked) return with_weights(std::move(set), source.path);
  opened_file file = as_stored(std::move(set));
  file.picked = picked;
  return file;
}

/// Without `copy` the array is read-only, since it may be in a mapped file.
new_array array_of(shared_array values, bool copy) {
  if (copy) return to_python(unlocked([&] { return std::move(values).take(); }), true);
  const const_view elements = values.view();
  auto held = std::make_unique<shared_array>(std::move(values));
  const nb::capsule owner(held.get(),
                          [](void* p) noexcept { delete static_cast<shared_array*>(p); });
  std::ignore = held.release();
  const std::vector<std::size_t> shape(elements.shape().begin(), elements.shape().end());
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(code_for(elements.dtype(), true)),
                               static_cast<std::uint8_t>(8 * size_of(elements.dtype())), 1};
  return {nb::ndarray<nb::numpy, nb::ro>(elements.data(), shape.size(), shape.data(), owner,
                                         as_list(elements.strides()).data(), type)
              .cast(),
          name(elements.dtype())};
}

/// Call at most once per entry. Loading the last entry frees the set, so that one needs no copy.
new_array load_tensor(model_entry& entry, bool copy) {
  return array_of(unlocked([&] { return std::exchange(entry.tensor.load, nullptr)(); }), copy);
}

nb::tuple load_weight(const model_entry& entry, bool copy) {
  if (!entry.weight) checkpoint::refuse("'{}' is not quantised", entry.tensor.info.name);
  const checkpoint::stored_weight& weight = *entry.weight;
  const checkpoint::loaded_weight parts = unlocked([&] {
    return checkpoint::with_error_context(weight.name,
                                          [&] { return checkpoint::load_parts(weight); });
  });
  const block_shape block = parts.format.block.value_or(per_row);
  nb::list arrays;
  arrays.append(array_of(parts.values, copy));
  arrays.append(array_of(parts.scales, copy));
  if (parts.tensor_scales) arrays.append(array_of(*parts.tensor_scales, copy));
  return nb::make_tuple(name(parts.format.scheme), std::pair(block.rows, block.columns),
                        name(parts.format.dtype.value_or(dtype::i8)), as_list(weight.matrix),
                        weight.transposed, weight.stacked.has_value(), arrays);
}

nb::object content_of(coo_matrix triples) {
  return nb::make_tuple(std::pair(triples.shape[0], triples.shape[1]),
                        to_python(std::move(triples.values), true),
                        to_python(std::move(triples.row_indices), true),
                        to_python(std::move(triples.column_indices), true));
}

template <class Content>
nb::object content_of(Content content) {
  return nb::cast(std::move(content));
}

/// The members of `ReadOptions` in _reading.py.
using given_read_options = std::tuple<optional_name, std::vector<std::string>, bool,
                                      std::optional<int>, std::optional<std::int64_t>>;

nb::tuple read_file(const fs::path& argument, const given_read_options& given, bool quantized) {
  const auto& [raw_dtype, columns, symmetric, index_base, features] = given;
  const read_options options{.raw_dtype = parse(raw_dtype),
                             .columns = columns,
                             .symmetric = symmetric,
                             .index_base = index_base,
                             .features = features};
  opened_file file = unlocked([&] { return open_file(argument, options, quantized); });
  return nb::make_tuple(
      std::visit([](auto& each) { return content_of(std::move(each)); }, file.content),
      file.metadata, file.picked);
}

/// A file may hold a type that is not a product type. f32 holds all such types exactly.
sparse_matrix from_saved_triples(shape_pair shape, const typed& values, const typed& rows,
                                 const typed& columns) {
  const sparse_input<coo_view> triples(shape, values, rows, columns);
  const dtype own = default_float_type(triples.get().values.dtype());
  return unlocked([&] {
    return sparse_matrix(triples.get(), {.dtype = is_product_type(own) ? own : dtype::f32});
  });
}

/// A name in a .npz need not be UTF-8.
nb::object text_of(const std::string& bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "surrogateescape");
}

}  // namespace

void define_loading(nb::module_& m) {
  using entry = const model_entry&;
  nb::class_<model_entry>(m, "Entry")
      .def_prop_ro("name",
                   [](entry e) { return text_of(e.weight ? e.weight->name : e.tensor.info.name); })
      .def_prop_ro("shape", [](entry e) { return e.tensor.info.shape; })
      .def_prop_ro("dtype", [](entry e) { return name(e.tensor.info.dtype); })
      .def_prop_ro("nbytes", [](entry e) { return detail::bytes_in(e.tensor.info); })
      .def_prop_ro("fault", [](entry e) { return text_of(e.tensor.info.fault); })
      .def_prop_ro("extended", [](entry e) { return e.tensor.info.extended; })
      .def_prop_ro("quantized", [](entry e) { return e.weight.has_value(); })
      .def("load", load_tensor)
      .def("load_weight", load_weight);
  m.def("read", read_file);
  m.def("file_in",
        [](const fs::path& argument) { return fs::path(checkpoint::split_input(argument).path); });
  m.def("from_saved_triples", from_saved_triples);
  m.def("memory_limit", detail::memory_limit);
}

}  // namespace mezzo::python
