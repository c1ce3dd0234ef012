// NumPy's .npz format: a zip archive of .npy files.
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/npy.hpp"
#include "io/printable.hpp"
#include "io/tensor_sets.hpp"
#include "io/zip_writer.hpp"

namespace mezzo::io {
namespace {

constexpr std::string_view suffix = ".npy";

class archive {
 public:
  explicit archive(const regular_file& file) : size_(file.size) {
    const int descriptor = fcntl(fileno(file.handle.get()), F_DUPFD_CLOEXEC, 0);
    int code = 0;
    zip_.reset(zip_fdopen(descriptor, 0, &code));
    if (zip_) return;
    close(descriptor);
    zip_error_t fault;
    zip_error_init_with_code(&fault, code);
    const std::string cause = zip_error_strerror(&fault);
    zip_error_fini(&fault);
    core::fail("the zip archive is cut short or damaged: ", cause);
  }

  [[nodiscard]] zip_t* get() const { return zip_.get(); }
  [[nodiscard]] std::int64_t size() const { return size_; }

  [[nodiscard]] zip_stat_t status(zip_uint64_t index) const {
    zip_stat_t found;
    if (zip_stat_index(get(), index, 0, &found) != 0) refuse();
    return found;
  }

  [[noreturn]] void refuse() const { core::fail("cannot unzip it: ", zip_strerror(get())); }

 private:
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::int64_t size_;
};

class member final : public byte_source {
 public:
  member(const archive& zip, zip_uint64_t index)
      : file_(zip_fopen_index(zip.get(), index, 0), zip_fclose) {
    if (!file_) zip.refuse();
    const zip_stat_t status = zip.status(index);
    if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE) {
      core::fail("it has zip compression method ", status.comp_method, ", which NumPy never uses");
    }
    const std::uint64_t most = std::min<std::uint64_t>(status.comp_size, zip.size()) *
                               (status.comp_method == ZIP_CM_STORE ? 1 : max_deflate_ratio);
    if (status.size > most) {
      core::fail("it declares ", status.size, " bytes, but the archive has room for at most ",
                 most);
    }
    left_ = static_cast<std::int64_t>(status.size);
  }

  std::size_t read(std::span<std::byte> to) override {
    const zip_int64_t count = zip_fread(file_.get(), to.data(), to.size());
    if (count < 0 || zip_error_code_zip(zip_file_get_error(file_.get())) != ZIP_ER_OK) {
      core::fail("cannot unzip it: ", zip_file_strerror(file_.get()));
    }
    left_ = std::max<std::int64_t>(left_ - count, 0);
    return static_cast<std::size_t>(count);
  }

  [[nodiscard]] std::int64_t most_left() const override { return left_; }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  std::int64_t left_ = 0;
};

/// Reads a member's header. Listing and loading both do, so they refuse the same members.
std::pair<npy_header, tensor_info> open_array(member& source, std::optional<dtype> raw_dtype) {
  const npy_header header = read_npy_header(source);
  const tensor_info info = describe(header, raw_dtype);
  check_npy_size(header, info, source.most_left(), true);
  return {header, info};
}

/// A member that cannot be loaded does not stop the others from being.
tensor_info describe_member(const archive& zip, zip_uint64_t index,
                            std::optional<dtype> raw_dtype) {
  try {
    member source(zip, index);
    return open_array(source, raw_dtype).second;
  } catch (const error& e) {
    return {.name = "", .shape = {}, .fault = e.what()};
  }
}

/// SciPy names its format in a string of three bytes, or of three 32-bit characters.
std::optional<std::string> read_format(const archive& zip, zip_uint64_t index) {
  member source(zip, index);
  const npy_header header = read_npy_header(source);
  if (header.code() != "S3" && header.code() != "U3") return std::nullopt;
  std::string text(3 * sizeof(char32_t), '\0');
  source.read(std::as_writable_bytes(std::span(text)));
  std::erase(text, '\0');
  return text;
}

/// What is added when a folder is zipped, and is no part of its content.
bool is_clutter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

void refuse_other_archives(const std::vector<std::string>& names) {
  const auto any_ends_with = [&](std::string_view end) {
    return std::ranges::any_of(names, [&](const auto& name) { return name.ends_with(end); });
  };
  if (names.empty() || any_ends_with(suffix)) return;
  if (any_ends_with(".pkl")) {
    core::fail<error_kind::type>("it holds pickles, as a PyTorch checkpoint does; those could run ",
                                 "any code, and are never loaded. Save it as safetensors");
  }
  core::fail("it is a zip archive of ", excerpt(names[0]), names.size() > 1 ? " and more" : "",
             ", not a .npz file; unzip it first");
}

}  // namespace

npz_content read_npz(const regular_file& file, std::optional<dtype> raw_dtype) {
  const auto zip = std::make_shared<const archive>(file);
  std::vector<zip_uint64_t> indices;
  std::vector<std::string> names;
  for (zip_int64_t index = 0; index < zip_get_num_entries(zip->get(), 0); ++index) {
    const std::string_view name = zip->status(index).name;
    if (is_clutter(name)) continue;
    indices.push_back(index);
    names.emplace_back(name);
  }
  refuse_other_archives(names);

  npz_content content;
  std::vector<tensor_info>& tensors = content.arrays.tensors;
  for (std::size_t i = 0; i < names.size(); ++i) {
    tensors.push_back(describe_member(*zip, indices[i], raw_dtype));
    tensors[i].name = names[i].substr(0, names[i].size() - (names[i].ends_with(suffix) ? 4 : 0));
  }
  check_names_differ(tensors);
  if (const auto format = find_tensor(content.arrays, "format");
      format && find_tensor(content.arrays, "shape") && find_tensor(content.arrays, "data")) {
    content.sparse_format = read_format(*zip, indices[*format]);
  }
  load_with(content.arrays, [=](std::size_t position, const std::optional<slice>& part) {
    member source(*zip, indices.at(position));
    const auto [header, info] = open_array(source, raw_dtype);
    return read_npy_data(source, header, info, part);
  });
  return content;
}

void write_npz(output_file& file, const tensor_set& set, std::string_view sparse_format) {
  zip_writer zip(file);
  if (!sparse_format.empty()) {
    const std::string text = core::concat(format_npy_header("|S3", {}), sparse_format);
    zip.add(core::concat("format", suffix), text, {});
  }
  for (std::size_t i = 0; const tensor_info& info : set.tensors) {
    zip.add(core::concat(info.name, suffix), format_npy_header(npy_descr(info.dtype), info.shape),
            set.load(i++));
  }
  zip.finish();
}

}  // namespace mezzo::io
