// Files.
#include <iterator>
#include <variant>
#include <vector>

#include <mezzo/convert.hpp>
#include <mezzo/io.hpp>
#include <mezzo/transfer.hpp>

#include "bridge.hpp"

using namespace mezzo;
using namespace mezzo::c;

struct mezzo_file {
  file_content held;
  std::optional<coo_matrix> scales_applied = std::nullopt;
  mezzo_entries entries = {};
};

namespace {

read_options options_from(const mezzo_read_options* given) {
  const auto from = options_or(given, mezzo_read_options MEZZO_READ_OPTIONS);
  if (from.reserved != 0) throw misuse("the options set a member that this version of Mezzo lacks");
  read_options options{.raw_dtype = dtype_or_default(from.raw_dtype),
                       .progress = progress_from(from.progress),
                       .symmetric = from.symmetric != 0};
  if (from.index_base != MEZZO_DEFAULT) options.index_base = from.index_base;
  if (from.features != MEZZO_DEFAULT) options.features = from.features;
  if (from.name != nullptr) options.name = from.name;
  for (std::size_t at = 0; at < std::size(from.columns); ++at) {
    if (from.columns[at] == nullptr) continue;
    if (options.columns.size() != at)
      throw misuse("the options' columns have a null before a name");
    options.columns.emplace_back(from.columns[at]);
  }
  return options;
}

/// Null if the file is dense.
const coo_matrix* triples_in(mezzo_file& file) {
  const auto* saved = std::get_if<sparse_matrix>(&file.held);
  if (saved == nullptr) return std::get_if<coo_matrix>(&file.held);
  if (!file.scales_applied) file.scales_applied = to_coo(*saved);
  return &*file.scales_applied;
}

/// Rebuilds a sparse_matrix that was saved with its state, applying any options that differ.
sparse_matrix restored(const sparse_matrix& saved, sparse_options wanted) {
  wanted.dtype = wanted.dtype.value_or(saved.dtype());
  wanted.repeats = wanted.repeats.value_or(saved.repeats());
  const bool same_scales = wanted.dtype == saved.dtype() && !wanted.scaling && !wanted.row_scales &&
                           !wanted.column_scales;
  if (same_scales && wanted.repeats == saved.repeats() && !wanted.layout) {
    return to(saved, wanted.device.value_or(device{}));
  }
  const array row_scales = saved.row_scales();
  const array column_scales = saved.column_scales();
  if (same_scales && saved.scaled()) {
    wanted.row_scales = row_scales.view();
    wanted.column_scales = column_scales.view();
  }
  return sparse_matrix(to_coo(saved), wanted);
}

const tensor_set& tensors_in(const mezzo_file& file) {
  static const tensor_set none;
  const auto* set = std::get_if<tensor_set>(&file.held);
  return set != nullptr ? *set : none;
}

void write_entries(const char* path, const coo_view& triples, const progress_function& progress) {
  write(path, triples, progress);
}

void write_entries(const char* path, const csr_view& given, const progress_function& progress) {
  const auto copy = [](const const_view& x) { return convert(x, x.dtype()); };
  write(path,
        to_coo(
            {given.shape, copy(given.values), copy(given.column_indices), copy(given.row_offsets)}),
        progress);
}

}  // namespace

mezzo_status mezzo_read_dense(const char* path, const mezzo_read_options* options,
                              mezzo_array** made) {
  return return_handle(made, [&] { return read_dense(&MEZZO_AT(path), options_from(options)); });
}

mezzo_status mezzo_read(const char* path, const mezzo_read_options* options, mezzo_file** made) {
  return return_handle(made, [&] { return read(&MEZZO_AT(path), options_from(options)); });
}

void mezzo_file_free(mezzo_file* file) { delete file; }

mezzo_status mezzo_file_entries(mezzo_file* file, const mezzo_entries** entries) {
  return return_value(entries, [&]() -> const mezzo_entries* {
    const coo_matrix* m = triples_in(MEZZO_AT(file));
    if (m == nullptr) return nullptr;
    file->entries = {{m->shape[0], m->shape[1]},
                     false,
                     to_c(m->values),
                     to_c(m->row_indices),
                     to_c(m->column_indices)};
    return &file->entries;
  });
}

mezzo_status mezzo_file_tensor_name(const mezzo_file* file, size_t position, const char** name) {
  return return_value(name, [&] {
    const std::vector<tensor_info>& all = tensors_in(MEZZO_AT(file)).tensors;
    return position < all.size() ? all[position].name.c_str() : nullptr;
  });
}

mezzo_status mezzo_file_metadata(const mezzo_file* file, size_t position, const char** key,
                                 const char** value) {
  return return_value(key, [&]() -> const char* {
    const auto& all = tensors_in(MEZZO_AT(file)).metadata;
    if (position >= all.size()) return MEZZO_AT(value) = nullptr;
    const auto found = std::next(all.begin(), static_cast<std::ptrdiff_t>(position));
    MEZZO_AT(value) = found->second.c_str();
    return found->first.c_str();
  });
}

mezzo_status mezzo_file_tensor(mezzo_file* file, size_t position, mezzo_array** made) {
  return return_handle(made, [&] {
    const tensor_set& set = tensors_in(MEZZO_AT(file));
    if (!set.load) throw misuse("the file holds a sparse matrix, not tensors");
    return set.load(position).take();
  });
}

mezzo_status mezzo_file_sparse(mezzo_file* file, const mezzo_sparse_options* options,
                               mezzo_sparse** made) {
  return return_handle(made, [&] {
    const auto* saved = std::get_if<sparse_matrix>(&MEZZO_AT(file).held);
    const sparse_options wanted = sparse_options_from(options);
    if (saved != nullptr) return restored(*saved, wanted);
    const coo_matrix* triples = triples_in(*file);
    if (triples == nullptr) throw misuse("the file holds dense arrays, not a sparse matrix");
    return sparse_matrix(*triples, wanted);
  });
}

mezzo_status mezzo_write(const char* path, const mezzo_view* x, const mezzo_progress* progress) {
  return guarded(
      [&] { write(&MEZZO_AT(path), const_view(MEZZO_VIEW(x)), progress_from(progress)); });
}

mezzo_status mezzo_write_tensors(const char* path, const mezzo_tensor* tensors, size_t count,
                                 const char* const* metadata, const mezzo_progress* progress) {
  return guarded([&] {
    tensor_set set{{}, [&](std::size_t position) {
                     return shared_array(view_of(*tensors[position].values), nullptr);
                   }};
    for (const auto& [name, values] : list_of(tensors, count, "tensors")) {
      const view x = MEZZO_VIEW(values);
      set.tensors.push_back({&MEZZO_AT(name), {x.shape().begin(), x.shape().end()}, x.dtype()});
    }
    for (const char* const* pair = metadata; pair != nullptr && pair[0] != nullptr; pair += 2) {
      set.metadata[pair[0]] = &at(pair[1], "a value of the metadata");
    }
    write(&MEZZO_AT(path), set, progress_from(progress));
  });
}

mezzo_status mezzo_write_entries(const char* path, const mezzo_entries* entries,
                                 const mezzo_progress* progress) {
  return guarded([&] {
    with_entries(MEZZO_AT(entries), [&](const auto& given) {
      write_entries(&MEZZO_AT(path), given, progress_from(progress));
    });
  });
}

mezzo_status mezzo_write_sparse(const char* path, const mezzo_sparse* a,
                                const mezzo_progress* progress) {
  return guarded([&] { write(&MEZZO_AT(path), MEZZO_AT(a).held, progress_from(progress)); });
}

mezzo_status mezzo_can_hold(const char* path, mezzo_dtype type, bool sparse, bool* holds) {
  return return_value(holds, [&] {
    return can_hold(format_of(&MEZZO_AT(path)), dtype_from(type),
                    sparse ? tensor_kind::sparse : tensor_kind::dense);
  });
}
