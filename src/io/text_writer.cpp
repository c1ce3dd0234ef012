// Writes Matrix Market files and edge lists. A float is written as the shortest decimal that reads
// back, in f64, as exactly its value.
#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <mezzo/convert.hpp>
#include <mezzo/detail/batches.hpp>
#include <mezzo/runtime.hpp>

#include "core/parallel.hpp"
#include "io/formats.hpp"

namespace mezzo::io {
namespace {

/// The type in which values are printed, and Matrix Market's word for it.
std::pair<dtype, std::string_view> field_for(dtype type) {
  if (is_complex(type)) return {dtype::cf64, "complex"};
  if (is_float(type)) return {dtype::f64, "real"};
  if (type == dtype::u64) return {dtype::u64, "unsigned-integer"};
  return {dtype::i64, "integer"};
}

bool is_pattern(const const_view& values) {
  bool all_true = values.dtype() == dtype::boolean;
  if (!all_true) return false;
  for_each_run(values, [&](std::string_view run) {
    all_true = all_true && run.find('\0') == std::string_view::npos;
  });
  return all_true;
}

/// Some lines' numbers, column by column.
struct table {
  std::span<const array> indices;
  const array* values;
  std::int64_t first_index;
  char separator;

  /// Two indices, two parts and their separators fit in this.
  static constexpr std::int64_t longest_line = 80;

  [[nodiscard]] char* print(std::int64_t line, char* to) const {
    char* const limit = to + longest_line;
    const auto put = [&](auto number) {
      to = std::to_chars(to, limit, number).ptr;
      *to++ = separator;
    };
    for (const array& axis : indices) {
      put(static_cast<const std::int64_t*>(axis.data())[line] + first_index);
    }
    const void* numbers = values == nullptr ? nullptr : values->data();
    switch (values == nullptr ? dtype::boolean : values->dtype()) {
      case dtype::i64: put(static_cast<const std::int64_t*>(numbers)[line]); break;
      case dtype::u64: put(static_cast<const std::uint64_t*>(numbers)[line]); break;
      case dtype::f64: put(static_cast<const double*>(numbers)[line]); break;
      case dtype::cf64:
        put(static_cast<const double*>(numbers)[2 * line]);
        put(static_cast<const double*>(numbers)[(2 * line) + 1]);
        break;
      default: break;
    }
    to[-1] = '\n';
    return to;
  }
};

class line_writer {
 public:
  explicit line_writer(output_file& file) : file_(file) {}

  /// The most lines that one call of `write` should have.
  [[nodiscard]] std::int64_t capacity() const { return lines_each * threads_; }

  void write(const table& numbers, std::int64_t lines) {
    const auto shares = static_cast<int>((lines + lines_each - 1) / lines_each);
    text_.resize(lines * table::longest_line);
    std::vector<std::string_view> printed(shares);
    core::parallel_for(shares, shares, [&](std::int64_t share, int) {
      const std::int64_t first = share * lines_each;
      char* const start = &text_[first * table::longest_line];
      char* end = start;
      for (std::int64_t line = first; line < std::min(first + lines_each, lines); ++line) {
        end = numbers.print(line, end);
      }
      printed[share] = {start, end};
    });
    for (const std::string_view text : printed) file_.write(text);
    file_.advance(lines);
  }

 private:
  static constexpr std::int64_t lines_each = 1 << 15;

  output_file& file_;
  int threads_ = num_threads();
  std::string text_;
};

array indices_from(const const_view& all, std::int64_t first, std::int64_t count) {
  const std::int64_t offset = first * all.strides()[0] * size_of(all.dtype());
  return convert(
      {static_cast<const std::byte*>(all.data()) + offset, all.dtype(), {count}, all.strides()},
      dtype::i64);
}

void write_triples(output_file& file, const coo_view& triples, bool as_pattern,
                   std::int64_t first_index, char separator) {
  line_writer lines(file);
  detail::for_each_part(
      triples.values, lines.capacity(), [&](const const_view& part, std::int64_t first) {
        const std::array indices{indices_from(triples.row_indices, first, part.size()),
                                 indices_from(triples.column_indices, first, part.size())};
        const array values = convert(part, field_for(part.dtype()).first);
        lines.write({indices, as_pattern ? nullptr : &values, first_index, separator}, part.size());
      });
}

/// An edge list's weights are read as f64.
template <class Integer>
void check_exact_in_f64(const output_file& file, const const_view& values) {
  detail::for_each_part(values, 1 << 16, [&](const const_view& part, std::int64_t) {
    const array copy = convert(part, part.dtype());
    for (const Integer value : copy.elements<Integer>()) {
      const auto bits = static_cast<std::uint64_t>(value);
      const std::uint64_t size = std::cmp_less(value, 0) ? -bits : bits;
      if (std::countl_zero(size) + std::countr_zero(size) >=
          64 - std::numeric_limits<double>::digits)
        continue;
      file.refuse("an edge list's weights are read as f64, which cannot hold ", value,
                  "; write .mtx, .npz or .safetensors");
    }
  });
}

}  // namespace

// SciPy cannot read the format's vectors, so a vector is written as a matrix of one column.
void write_matrix_market(output_file& file, const const_view& values) {
  const auto field = field_for(values.dtype());
  file.write(core::concat("%%MatrixMarket matrix array ", field.second, " general\n",
                          values.rank() > 0 ? values.shape()[0] : 1, " ",
                          values.rank() > 1 ? values.shape()[1] : 1, "\n"));
  line_writer lines(file);
  detail::for_each_part(transposed(values), lines.capacity(),
                        [&](const const_view& part, std::int64_t) {
                          const array wide = convert(part, field.first);
                          lines.write({{}, &wide, 0, ' '}, part.size());
                        });
}

void write_matrix_market_triples(output_file& file, const coo_view& triples) {
  const bool as_pattern = is_pattern(triples.values);
  file.write(core::concat("%%MatrixMarket matrix coordinate ",
                          as_pattern ? "pattern" : field_for(triples.values.dtype()).second,
                          " general\n", triples.shape[0], " ", triples.shape[1], " ",
                          triples.values.size(), "\n"));
  write_triples(file, triples, as_pattern, 1, ' ');
}

void write_edge_list(output_file& file, const coo_view& triples) {
  if (triples.shape[0] != triples.shape[1]) {
    file.refuse("an edge list holds a square matrix, not ", triples.shape, "; write .mtx or .npz");
  }
  if (triples.values.dtype() == dtype::i64) check_exact_in_f64<std::int64_t>(file, triples.values);
  if (triples.values.dtype() == dtype::u64) check_exact_in_f64<std::uint64_t>(file, triples.values);
  file.write(core::concat("# Nodes: ", triples.shape[0], " Edges: ", triples.values.size(), "\n"));
  write_triples(file, triples, is_pattern(triples.values), 0, '\t');
}

}  // namespace mezzo::io
