// Picks a file's reader by its content, and puts the file's name on its errors.
#include <mezzo/detail/model_folder.hpp>
#include <mezzo/io.hpp>

#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "core/fail.hpp"
#include "io/archive.hpp"
#include "io/compression.hpp"
#include "io/foreign_files.hpp"
#include "io/formats.hpp"
#include "io/members.hpp"
#include "io/npy_header.hpp"
#include "io/printable.hpp"
#include "io/safetensors_header.hpp"
#include "io/tensor_sets.hpp"
#include "io/words.hpp"

namespace mezzo {
namespace {

namespace fs = std::filesystem;

/// Whether the name, less any .gz or the like, has this extension.
bool is_named(const fs::path& path, std::string_view extension) {
  const bool packed = io::is_among(path.extension().native(), {".gz", ".bz2", ".xz", ".zst"});
  return io::matches((packed ? path.stem() : path).extension().native(), extension);
}

/// Appends to `options.reading`.
void report(const read_options& options, const auto&... parts) {
  if (options.reading == nullptr) return;
  *options.reading += core::concat(options.reading->empty() ? "" : ", in ", parts...);
}

/// A dense file ignores these options, since the command gives both operands the same ones.
void refuse_unused(const read_options& options, bool is_edge_list, bool is_libsvm) {
  if (options.symmetric && !is_edge_list) {
    core::fail("it is not an edge list, so it cannot be mirrored as --symmetric asks");
  }
  if ((options.index_base || options.features) && !is_libsvm) {
    core::fail("it is not a LIBSVM file, so it takes no --index-base or --features");
  }
}

tensor_set pick(const tensor_set& set, const std::string& name) {
  const std::optional<std::size_t> position = io::find_tensor(set, name);
  if (!position) {
    core::fail("it has no tensor ", io::excerpt(name), "; it has ", io::list_names(set));
  }
  tensor_set one{{set.tensors[*position]}, nullptr, set.metadata};
  io::load_with(one, [load = io::loader_of(set), at = *position](std::size_t, const auto& part) {
    return load(at, part);
  });
  if (io::has_sparse_layout(set)) one.metadata.clear();
  return one;
}

/// Lists what the file holds besides the parts of its sparse matrix.
void list_left_out(const tensor_set& set, bool (*is_part)(std::string_view),
                   const read_options& options) {
  if (options.left_out == nullptr) return;
  for (const tensor_info& each : set.tensors) {
    if (!is_part(each.name)) options.left_out->push_back(each.name);
  }
  for (const auto& [key, value] : set.metadata) {
    if (!io::is_layout_key(key)) options.left_out->push_back(key);
  }
}

file_content read_numpy_archive(const std::shared_ptr<io::archive>& zip,
                                const read_options& options) {
  io::npz_content content = io::read_npz(zip, options);
  if (options.name && content.prefix.empty()) return pick(content.arrays, *options.name);
  if (!content.sparse_format) return std::move(content.arrays);
  refuse_unused(options, false, false);
  if (content.prefix.empty()) {
    list_left_out(content.arrays, io::is_scipy_part, options);
  } else {
    report(options, "a ", printable(*content.sparse_format), " matrix, from the arrays ",
           io::excerpt(content.prefix + "*"));
  }
  return io::read_scipy_sparse(content.arrays, *content.sparse_format, options.share);
}

file_content read_safetensors(io::input_file& file, const read_options& options) {
  tensor_set set = io::read_safetensors(std::move(file).into_regular_file());
  if (options.name) return pick(set, *options.name);
  if (!io::has_sparse_layout(set)) return set;
  refuse_unused(options, false, false);
  list_left_out(set, io::is_layout_part, options);
  return io::read_sparse_layout(set, options.share);
}

void refuse_name(const read_options& options) {
  if (!options.name) return;
  core::fail("it has no tensor ", io::excerpt(*options.name),
             "; only archives, .npz, safetensors and LIBSVM files have names");
}

/// Text that has no banner, and is not LIBSVM's, can only be an edge list.
file_content read_text(const std::shared_ptr<io::input_file>& file, const fs::path& path,
                       const read_options& options) {
  if ((options.columns.empty() || options.name) && io::starts_as_libsvm(*file)) {
    if (!options.name) refuse_unused(options, false, true);
    return io::read_libsvm(*file, options);
  }
  refuse_name(options);
  io::preamble head = io::read_preamble(*file, options.columns);
  if (head.banner.text.empty()) {
    refuse_unused(options, true, false);
    return io::read_edge_list(*file, std::move(head), options, is_named(path, ".mtx"));
  }
  file_content content = io::read_matrix_market(file, head.banner.split(), options);
  if (!std::holds_alternative<tensor_set>(content)) refuse_unused(options, false, false);
  return content;
}

/// `depth` counts the archives and compressions that the file came out of.
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
file_content read_content(const std::shared_ptr<io::input_file>& file, const fs::path& path,
                          const read_options& options, int depth) {
  constexpr int deepest = 4;
  if (depth > deepest) core::fail("it is packed more than ", deepest, " deep; unpack it first");
  const std::string head(file->peek(512));
  if (head.empty()) core::fail("the file is empty");
  if (head.starts_with(io::npy_magic)) {
    refuse_name(options);
    return io::read_npy(file, options);
  }
  // A safetensors file starts with a length, which may spell any shorter magic string. A tar
  // archive starts with a name, which may be short enough to pass for a length.
  const std::optional<io::archive_kind> kind = io::archive_kind_of(head);
  if (kind != io::archive_kind::tar && io::starts_as_safetensors(head)) {
    return read_safetensors(*file, options);
  }
  if (const std::shared_ptr<io::byte_source> source = io::decompressed(file)) {
    return read_content(std::make_shared<io::input_file>(source, *file), path, options, depth + 1);
  }
  if (kind) {
    const auto files = std::make_shared<io::archive>(std::move(*file), *kind);
    if (kind == io::archive_kind::zip && io::is_npz(*files, options.name)) {
      return read_numpy_archive(files, options);
    }
    const io::member_choice choice = io::choose_member(files->names(), options.name);
    const std::string& name = files->names()[choice.position];
    read_options inner = options;
    inner.name = choice.name;
    files->open(choice.position);
    const auto member = std::make_shared<io::input_file>(files, *file, files->most_left());
    // NOLINTNEXTLINE(misc-no-recursion)
    const auto read_member = [&] { return read_content(member, name, inner, depth + 1); };
    file_content content = io::with_error_context(printable(name), read_member);
    report(options, "its member ", io::excerpt(name));
    return content;
  }
  io::refuse_foreign_files(head, is_named(path, ".mat"));
  // The name only decides which reader explains what is wrong with a binary file.
  if (is_named(path, ".safetensors") && head.find('\0') != std::string::npos) {
    return read_safetensors(*file, options);
  }
  return read_text(file, path, options);
}

file_content read_any(const fs::path& path, const read_options& options) {
  const file_share share = options.share;
  if (share.index < 0 || share.index >= share.count) {
    core::fail("there is no share ", share.index, " of ", share.count, ", counted from 0");
  }
  if (std::error_code absent; share.count > 1 && fs::is_other(path, absent)) {
    core::fail("it is a pipe or a device, which ", share.count, " readers cannot each read");
  }
  const auto file = std::make_shared<io::input_file>(path, options.progress);
  file_content content = read_content(file, path, options, 0);
  file->forget_progress();  // The file may outlive the caller's progress function.
  return content;
}

}  // namespace

file_content read(const fs::path& path, const read_options& options) {
  if (options.reading != nullptr) options.reading->clear();
  if (detail::is_model(path)) {
    tensor_set set = detail::joined(detail::read_model(path));
    if (!options.name) return set;
    return io::with_error_context(path.native(), [&] { return pick(set, *options.name); });
  }
  file_content content =
      io::with_error_context(path.native(), [&] { return read_any(path, options); });
  if (auto* set = std::get_if<tensor_set>(&content)) {
    std::vector<std::string> sources;
    sources.reserve(set->tensors.size());
    for (const tensor_info& each : set->tensors) {
      sources.push_back(
          core::concat(path.native(), each.name.empty() ? "" : ":", printable(each.name)));
    }
    io::load_with(*set, [load = io::loader_of(*set), names = std::move(sources),
                         tensors = set->tensors](std::size_t position, const auto& part) {
      if (position >= names.size()) {
        core::fail("load: the position is ", position, " but there are ", names.size(), " tensors");
      }
      if (part && tensors[position].shape.size() > dims::max_rank) {
        core::fail(names[position], ": it has over ", dims::max_rank, " axes, too many to slice");
      }
      return io::with_error_context(names[position], [&] { return load(position, part); });
    });
  }
  return content;
}

coo_matrix read_sparse(const fs::path& path, const read_options& options) {
  file_content content = read(path, options);
  if (auto* triples = std::get_if<coo_matrix>(&content)) return std::move(*triples);
  if (const auto* saved = std::get_if<sparse_matrix>(&content)) return io::entries_of(*saved);
  core::fail(path.native(), ": it holds dense arrays, not a sparse matrix");
}

array read_dense(const fs::path& path, const read_options& options) {
  const auto load = [&] {
    const file_content content = read(path, options);
    const auto* set = std::get_if<tensor_set>(&content);
    if (set == nullptr) core::fail(path.native(), ": it holds a sparse matrix, not a dense array");
    if (set->tensors.size() != 1) {
      core::fail(path.native(), ": it holds ", set->tensors.size(),
                 " tensors, so name one of them: ", io::list_names(*set));
    }
    if (set->tensors[0].shape.size() > dims::max_rank) {
      core::fail(path.native(), ": it has ", set->tensors[0].shape.size(),
                 " axes, but an array has at most ", dims::max_rank);
    }
    return set->load(0);
  };
  // The set is destroyed inside `load`, so `take` can usually move the array instead of copying it.
  shared_array values = load();
  return io::with_error_context(path.native(), [&] { return std::move(values).take(); });
}

}  // namespace mezzo
