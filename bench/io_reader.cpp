// Mezzo's file reader, for the Python benchmark to load. The Python package does not have it.
#include <cstdint>
#include <cstdio>
#include <exception>
#include <variant>

#include <mezzo/export.hpp>
#include <mezzo/io.hpp>

/// Reads a file and returns the bytes of what it holds, or -1. If `copy` is not null, what was read
/// is written there to be checked.
extern "C" MEZZO_API std::int64_t mezzo_read(const char* path, const char* copy) {
  try {
    const mezzo::file_content content = mezzo::read(path);
    if (const auto* triples = std::get_if<mezzo::coo_matrix>(&content)) {
      if (copy != nullptr) mezzo::write(copy, *triples);
      return triples->values.nbytes() + triples->row_indices.nbytes() +
             triples->column_indices.nbytes();
    }
    const mezzo::shared_array values = std::get<mezzo::tensor_set>(content).load(0);
    if (copy != nullptr) mezzo::write(copy, values.view());
    return values.view().size() * size_of(values.view().dtype());
  } catch (const std::exception& e) {
    std::fprintf(stderr, "%s\n", e.what());
    return -1;
  }
}
