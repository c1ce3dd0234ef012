// Picks a file's writer by its name, and refuses what the format cannot hold.
#include <mezzo/detail/io_support.hpp>
#include <mezzo/io.hpp>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "io/file_name.hpp"
#include "io/formats.hpp"
#include "io/limits.hpp"
#include "io/npy_header.hpp"
#include "io/printable.hpp"
#include "io/safetensors_header.hpp"
#include "io/tensor_sets.hpp"
#include "io/triples.hpp"

namespace mezzo {
namespace {

namespace fs = std::filesystem;

struct extension {
  std::string_view text;
  file_format format;
};

/// A format's first extension is the one that messages suggest.
constexpr auto extensions = std::to_array<extension>({
    {".safetensors", file_format::safetensors},
    {".npy", file_format::npy},
    {".npz", file_format::npz},
    {".mtx", file_format::matrix_market},
    {".edges", file_format::edge_list},
    {".tsv", file_format::edge_list},
    {".txt", file_format::edge_list},
});

std::string_view title_of(file_format format, tensor_kind kind) {
  switch (format) {
    case file_format::matrix_market: return "a Matrix Market file";
    case file_format::edge_list: return "an edge list";
    case file_format::npy: return "a .npy file";
    case file_format::npz:
      return kind == tensor_kind::sparse ? "SciPy's sparse .npz" : "a .npz file";
    default: return "a safetensors file";
  }
}

void check_foreign(const fs::path& path, file_format format, const tensor_info& info) {
  if (format != file_format::safetensors) {
    core::fail<error_kind::type>(path.native(), ": ", title_of(format, tensor_kind::dense),
                                 " cannot hold ", io::excerpt(info.name), ", whose type is ",
                                 io::excerpt(info.foreign_type), "; write .safetensors");
  }
  if (!info.load_bytes || info.load_bytes().view().dtype() != dtype::u8) {
    core::fail("write: ", io::excerpt(info.name),
               " has a foreign_type, so it needs a load_bytes that gives u8");
  }
}

void check_tensors(const fs::path& path, file_format format, const tensor_set& set) {
  const bool has_names = format == file_format::npz || format == file_format::safetensors;
  if (!has_names && set.tensors.size() != 1) {
    core::fail(path.native(), ": ", title_of(format, tensor_kind::dense), " holds one tensor, not ",
               set.tensors.size(), "; write .safetensors or .npz, or pick one of ",
               io::list_names(set));
  }
  io::with_error_context(path.native(), [&] { io::check_names_differ(set.tensors); });
  for (std::size_t i = 0; i < set.tensors.size(); ++i) {
    const tensor_info& each = set.tensors[i];
    if (!each.foreign_type.empty()) {
      check_foreign(path, format, each);
    } else {
      if (!each.fault.empty()) set.load(i);  // Throws, naming the source file.
      detail::check_holds(path, each.dtype, tensor_kind::dense);
    }
    if (format == file_format::matrix_market && each.shape.size() > 2) {
      core::fail(path.native(), ": a Matrix Market file holds a matrix or a vector, not ",
                 each.shape.size(), " axes; write .npy, .npz or .safetensors");
    }
    if (has_names && !io::json_string(each.name)) {
      core::fail(path.native(), ": the name ", io::excerpt(each.name), " is not UTF-8");
    }
  }
}

/// The set, with a name for a lone tensor that lacks one, and a check on each that is loaded.
tensor_set prepared(const fs::path& path, const tensor_set& set) {
  tensor_set result{
      set.tensors,
      [&](std::size_t position) {
        const tensor_info& info = set.tensors[position];
        const bool foreign = !info.foreign_type.empty();
        shared_array values = foreign ? info.load_bytes() : set.load(position);
        const const_view& got = values.view();
        if (!foreign && (got.dtype() != info.dtype || got.shape() != io::view_shape(info.shape))) {
          core::fail("write: tensor ", position, " is ", got.shape(), " ", got.dtype(),
                     " but was declared as ", io::view_shape(info.shape), " ", info.dtype);
        }
        if (!got.device().is_host()) {
          core::fail("write: the data is on ", name(got.device()),
                     "; bring it to the host with mezzo::to");
        }
        if (got.data() == nullptr && got.size() > 0) {
          core::fail("write: the data is ", got.shape(), " but has a null pointer");
        }
        return values;
      },
      set.metadata};
  if (set.tensors.size() == 1 && set.tensors[0].name.empty()) {
    result.tensors[0].name = printable(io::without_gz(path).stem().native());
  }
  return result;
}

bool has_kept_repeats(const sparse_matrix& matrix) {
  return matrix.repeats() == repeats::keep && !matrix.is_coalesced() &&
         to_csr(to_coo(matrix)).values.size() < matrix.nnz();
}

}  // namespace

file_format format_of(const fs::path& path) {
  const std::string text = io::without_gz(path).extension().native();
  if (text.empty()) return file_format::npy;
  const auto* found = std::ranges::find_if(
      extensions, [&](const extension& each) { return io::matches(text, each.text); });
  if (found != extensions.end()) return found->format;
  std::string known;
  for (const extension& each : extensions) known += core::concat(each.text, ", ");
  core::fail(path.native(), ": its extension names no format; use ", known,
             "and add .gz to compress it");
}

bool can_hold(file_format format, dtype type, tensor_kind kind) {
  const bool sparse = kind == tensor_kind::sparse;
  switch (format) {
    case file_format::matrix_market: return true;
    case file_format::edge_list: return sparse && !is_complex(type);
    case file_format::npy: return io::npy_can_name(type);
    case file_format::npz: return io::npy_can_name(type) && (!sparse || type != dtype::f16);
    case file_format::safetensors:
      return io::safetensors_can_name(sparse && is_product_type(type) ? part_type(type) : type);
  }
  return false;
}

void detail::check_holds(const fs::path& path, dtype type, tensor_kind kind) {
  const file_format format = format_of(path);
  if (can_hold(format, type, kind)) return;
  if (format == file_format::edge_list && kind == tensor_kind::dense) {
    core::fail(path.native(), ": an edge list holds a sparse matrix, not a dense array; write ",
               ".npy, .npz, .safetensors or .mtx");
  }
  std::string advice;
  const dtype wide = is_complex(type) ? dtype::cf32 : dtype::f32;
  if (can_hold(format, wide, kind)) {
    advice = core::concat("convert it to ", wide, type == dtype::cf64 ? "" : ", which is exact",
                          ", or ");
  }
  const file_format other = can_hold(file_format::safetensors, type, kind)
                                ? file_format::safetensors
                            : can_hold(file_format::npz, type, kind) ? file_format::npz
                                                                     : file_format::matrix_market;
  core::fail<error_kind::type>(path.native(), ": ", title_of(format, kind), " cannot hold ", type,
                               "; ", advice, "write ",
                               std::ranges::find(extensions, other, &extension::format)->text);
}

void write(const fs::path& path, const const_view& values, const progress_function& progress) {
  write(path, io::one_tensor({values, nullptr}), progress);
}

void write(const fs::path& path, const tensor_set& set, const progress_function& progress) {
  const file_format format = format_of(path);
  check_tensors(path, format, set);
  const tensor_set checked = prepared(path, set);
  std::int64_t elements = 0;
  for (const tensor_info& each : set.tensors) elements += io::element_count(each.shape);
  io::output_file file(path, progress, elements);
  switch (format) {
    case file_format::npz: io::write_npz(file, checked); break;
    case file_format::safetensors: io::write_safetensors(file, checked); break;
    case file_format::npy: io::write_npy(file, checked.tensors[0], checked.load(0)); break;
    default: io::write_matrix_market(file, checked.load(0).view());
  }
  file.commit();
}

void write(const fs::path& path, const coo_view& triples, const progress_function& progress) {
  const file_format format = format_of(path);
  detail::check_holds(path, triples.values.dtype(), tensor_kind::sparse);
  io::with_error_context(path.native(), [&] { io::check_triples(triples); });
  if (format == file_format::npy) {
    return write(path, io::with_error_context(path.native(), [&] { return io::to_dense(triples); }),
                 progress);
  }
  if (format == file_format::npz || format == file_format::safetensors) {
    const csr_matrix matrix =
        io::with_error_context(path.native(), [&] { return to_csr(triples); });
    io::output_file file(path, progress, (2 * matrix.values.size()) + matrix.row_offsets.size());
    if (format == file_format::npz) {
      io::write_scipy_sparse(file, matrix);
    } else {
      io::write_sparse_layout(file, matrix);
    }
    return file.commit();
  }
  io::output_file file(path, progress, triples.values.size());
  (format == file_format::edge_list ? io::write_edge_list : io::write_matrix_market_triples)(
      file, triples);
  file.commit();
}

void write(const fs::path& path, const sparse_matrix& matrix, const progress_function& progress) {
  const file_format format = format_of(path);
  if (format != file_format::safetensors) {
    if (has_kept_repeats(matrix)) {
      core::fail(path.native(), ": ", title_of(format, tensor_kind::sparse),
                 " cannot keep repeated entries apart; write .safetensors, or sum them with ",
                 "coalesce()");
    }
    return write(path, to_coo(to_csr(coalesce(matrix))), progress);
  }
  const std::int64_t entries = matrix.num_entries();
  io::output_file file(path, progress,
                       (2 * entries) + (matrix.is_coalesced() ? matrix.rows() + 1 : entries) +
                           (matrix.scaled() ? matrix.rows() + matrix.columns() : 0));
  io::write_sparse_layout(file, matrix);
  file.commit();
}

void detail::write_text(const fs::path& path, std::string_view text) {
  io::output_file file(path, nullptr, 0);
  file.write(text);
  file.commit();
}

}  // namespace mezzo
